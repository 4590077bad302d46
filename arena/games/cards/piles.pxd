# C types for piles.py. A plugin's game extends the plain PileState, and only starr this one.
cimport cython
from .cards cimport State
from .objects cimport all_true, but_first, but_last, joined, letters, made_of_6, prefetch

cdef dict _FACES
cdef bytes _WORTH
cdef tuple _PAIRS
cdef object Event, _MASK, _SHOW

cdef str shown(str cards)
cdef str masked(str cards)

cdef class PileState(State):
    cdef public list piles, tables
    cdef public object _ace_high

    cdef tuple view_fields(self, seat)
    cdef _prefetch(self)
    cdef held(self)
    cdef can_lay(self)
    @cython.locals(a=Py_UCS4, b=Py_UCS4, first=int, second=int, moves=tuple, cards=tuple, tables=list)
    cdef flip(self, ends=*)
    @cython.locals(pile=str)
    cdef Py_UCS4 _take_card(self, Py_ssize_t seat, tuple ends) except? 0
    @cython.locals(seat=Py_ssize_t, pair=str)
    cdef stake(self, int count)
    cdef take(self, Py_ssize_t seat, cards=*)
    cdef _tell_of(self, kind, seat, cards)
