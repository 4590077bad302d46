# C types for Starr's rules.
from .piles cimport PileState, shown

cdef object Event, StarrView

cdef class StarrState(PileState):
    cdef public object may_draw_bottom

    cdef start_round(self)
    cdef _offer_draw(self)
    cdef tuple _ends(self, Py_ssize_t seat)
    cdef play(self, moves)
    cdef _draw(self, ends)
    cdef _war(self, moves)
    cdef _take_war(self, Py_ssize_t taker)
    cpdef view(self, seat)
