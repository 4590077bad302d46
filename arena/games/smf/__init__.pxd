# C types for the rules of Sporadic Missile Fire.
cimport cython
from .cards cimport State
from .objects cimport joined, letters, made_of_6, made_of_13
from .sides cimport Side, kinds_of, size_of, spelled

cdef list DISTINCT
cdef object Event, SmfView, UNSEEN

cdef class SmfState(State):
    cdef public tuple sides
    cdef public dict flips

    cdef start_round(self)
    @cython.locals(first=Side, second=Side)
    cdef offer(self, decision)
    @cython.locals(side=Side)
    cdef _pick_up(self, Py_ssize_t seat)
    @cython.locals(first=Side, second=Side, taker=Side, cards=tuple)
    cdef play(self, moves)
    cdef _start_war(self)
    @cython.locals(first=Side, second=Side)
    cdef _stake(self, tuple cards)
    @cython.locals(winner=Side, loser=Side)
    cdef _take_war(self, Py_ssize_t seat)
    @cython.locals(own=Side, other=Side, events=list)
    cpdef view(self, seat)
    @cython.locals(first=Side, second=Side)
    cdef held(self)
