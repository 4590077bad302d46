# C types for the rules of More War.
cimport cython
from .cards cimport State
from .core cimport GameState
from .heckadeck cimport number_beats

cdef object Event
cdef dict NUMBERS
cdef int FACES, RANKED

cdef class MoreWarState(State):
    cdef public list piles, discards, tables, flipped, numbers, playing, contenders, gone
    cdef public tuple no_choices
    cdef public bint ace_high, low_travelers, usual_order, has_choices

    cdef start_round(self)
    cpdef play_forced(self)
    @cython.locals(seat=Py_ssize_t)
    cdef end_round(self)
    cdef knock_out(self, seats, why)
    cdef _offer_flip(self, list seats)
    cdef bint _is_watched(self) except -1
    @cython.locals(seat=Py_ssize_t, pile=list)
    cdef play(self, moves)
    @cython.locals(pile=list)
    cdef list _reshuffle(self, Py_ssize_t seat)
    @cython.locals(seat=Py_ssize_t, number=int, unranked=bint)
    cdef _judge(self, named)
    @cython.locals(seat=Py_ssize_t, other=Py_ssize_t)
    cdef _winner(self)
    @cython.locals(best=list, group=list)
    cdef list _best_group(self)
    cdef int _beats(self, Py_ssize_t seat, Py_ssize_t other) except -1
    cdef _toss_coins(self)
    cdef _tell_flip(self, winner, named, note)
    cdef _break_tie(self, list tied)
    @cython.locals(seat=Py_ssize_t, before=Py_ssize_t, won=list, table=list)
    cdef _take(self, taker, bint after_war)
    cdef _move_flip(self, Py_ssize_t seat, list cards)
    cdef held(self)
