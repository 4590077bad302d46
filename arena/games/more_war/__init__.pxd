# C types for the rules of More War.
cimport cython
from .cards cimport State
from .core cimport GameState
from .heckadeck cimport number_beats

cdef object Event, _OMNIHEDRON
cdef dict NUMBERS
cdef tuple NAMES
cdef list _NOTHING_KNOWN, _PAIRS
cdef frozenset _FACES
cdef int _TIE, _UNKNOWN

cdef class MoreWarState(State):
    cdef public list piles, discards, tables, playing, contenders, gone
    cdef public tuple flip, no_choices
    cdef public bint low_travelers, usual_order, has_choices, is_plain

    cdef start_round(self)
    cdef _offer_flip(self, list seats)
    @cython.locals(place=Py_ssize_t, seat=Py_ssize_t)
    cdef play(self, moves)
    @cython.locals(
        seats=list, piles=list, discards=list, tied=list, pile=list, known=list, flip=tuple,
        winner=int, most=Py_ssize_t, ties=Py_ssize_t, own_cards=list, won=list,
    )
    cdef _play_plain_flips(self)
    @cython.locals(seat=Py_ssize_t, most=Py_ssize_t, cards=Py_ssize_t, pile=list)
    cdef Py_ssize_t _safe_flips(self) except -1
    cdef bint _is_watched(self) except -1
    @cython.locals(pile=list, discards=list)
    cdef _reshuffle(self, Py_ssize_t seat)
    @cython.locals(cards=tuple, seats=list, place=int)
    cdef _judge(self, named)
    cdef list _known(self, Py_ssize_t size)
    @cython.locals(known=list, ace_high=bint, winner=int, places=int, place=int, other=int)
    cdef int _winner(self, tuple numbers) except -1
    @cython.locals(ace_high=bint, places=int, other=int, best=list, group=list)
    cdef list _tied(self, tuple numbers)
    cdef int _beats(self, tuple numbers, Py_ssize_t place, Py_ssize_t other, bint ace_high) except -1
    cdef tuple _tossed(self, tuple numbers)
    cdef _close_flip(self, winner, named, note)
    @cython.locals(place=Py_ssize_t, cards=list)
    cdef tuple _flipped(self)
    cdef _break_tie(self, list tied)
    @cython.locals(won=list, table=list)
    cdef _take(self, taker, bint after_war)
    @cython.locals(seat=Py_ssize_t)
    cdef end_round(self)
    cdef knock_out(self, seats, why)
    cdef held(self)
