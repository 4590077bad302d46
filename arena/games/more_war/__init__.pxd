# C types for the rules of More War.
cimport cython
from .cards cimport State
from .core cimport GameState
from .heckadeck cimport number_beats

cdef object Event
cdef dict NUMBERS, _NOTHING_KNOWN
cdef tuple _ALONE, _PAIRS
cdef int FACES, RANKED

cdef class MoreWarState(State):
    cdef public list piles, discards, tables, playing, contenders, gone
    cdef public tuple flip, no_choices
    cdef public bint low_travelers, usual_order, has_choices

    cdef start_round(self)
    cdef _offer_flip(self, list seats)
    @cython.locals(seat=Py_ssize_t)
    cdef play(self, moves)
    @cython.locals(
        seats=list, piles=list, table=list, won=list, pile=list, known=dict, flip=tuple,
        best=tuple, seat=Py_ssize_t, most=Py_ssize_t, rounds=Py_ssize_t, ties=Py_ssize_t,
    )
    cdef bint _play_plain_flips(self) except -1
    cdef bint _is_watched(self) except -1
    @cython.locals(seat=Py_ssize_t, pile=list)
    cdef _reshuffle(self)
    @cython.locals(place=Py_ssize_t, seat=Py_ssize_t)
    cdef _lay(self, tuple flip)
    @cython.locals(cards=tuple, seats=list, best=tuple)
    cdef _judge(self, named)
    cdef dict _known(self, Py_ssize_t size)
    @cython.locals(known=dict, numbers=list, number=int, ace_high=bint)
    cdef tuple _best(self, tuple cards)
    @cython.locals(places=Py_ssize_t, place=Py_ssize_t, other=Py_ssize_t)
    cdef tuple _winner(self, list numbers, bint ace_high)
    @cython.locals(places=Py_ssize_t, place=Py_ssize_t, other=Py_ssize_t, best=list, group=list)
    cdef tuple _tied(self, list numbers, bint ace_high)
    cdef int _beats(self, list numbers, Py_ssize_t place, Py_ssize_t other, bint ace_high) except -1
    cdef _close_flip(self, winner, named, note)
    @cython.locals(place=Py_ssize_t, cards=list)
    cdef tuple _flipped(self)
    cdef _break_tie(self, list tied)
    @cython.locals(before=Py_ssize_t, won=list)
    cdef _take(self, taker, bint after_war)
    @cython.locals(table=list)
    cdef _gather(self, list won)
    @cython.locals(seat=Py_ssize_t)
    cdef end_round(self)
    cdef knock_out(self, seats, why)
    cdef held(self)
