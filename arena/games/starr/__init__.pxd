# C types for Starr's rules.
cimport cython
from .objects cimport joined, made_of_6
from .piles cimport PileState, shown

cdef object Event, StarrView
cdef tuple _CHOICES, _ENDS, _MAY_DRAW_BOTTOM

cdef class StarrState(PileState):
    cdef public object may_draw_bottom

    cdef start_round(self)
    cdef _offer_draw(self)
    cdef int _has_bottom(self, Py_ssize_t seat) except -1
    cdef play(self, moves)
    @cython.locals(drawn=int)
    cdef _draw(self, ends)
    cdef _war(self, moves)
    @cython.locals(own=str, other=str, index=Py_ssize_t)
    cdef _take_war(self, Py_ssize_t taker)
    cpdef view(self, seat)
