# C types for the rules of Sporadic Missile Fire.
cimport cython
from .cards cimport State
from .sides cimport Side, spelled

cdef list DISTINCT
cdef bytes KINDS, SIZE
cdef object Event, SmfView

cdef class SmfState(State):
    cdef public tuple sides
    cdef public dict flips

    cdef start_round(self)
    cdef offer(self, decision)
    @cython.locals(side=Side)
    cdef _must_lay(self, Py_ssize_t seat)
    cdef play(self, moves)
    @cython.locals(first=Side, second=Side, taker=Side)
    cdef _flip(self, tuple cards, winner, note)
    cdef _start_war(self)
    @cython.locals(seat=Py_ssize_t, side=Side)
    cdef _stake(self, tuple cards)
    @cython.locals(winner=Side, loser=Side)
    cdef _take_war(self, Py_ssize_t seat)
    @cython.locals(own=Side, other=Side, events=list)
    cpdef view(self, seat)
    @cython.locals(first=Side, second=Side)
    cdef held(self)
