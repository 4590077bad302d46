# C types for piles.py. A plugin's game extends the plain PileState, and only starr this one.
cimport cython
from .cards cimport State
from .objects cimport all_true, joined

cdef dict _FACES, _WORTH
cdef object Event, MASK, _SHOW

cdef str shown(str cards)
cdef str masked(str cards)

cdef class PileState(State):
    cdef public list piles, tables
    cdef public object _ace_high

    cdef tuple view_fields(self, seat)
    cdef held(self)
    cdef can_lay(self)
    @cython.locals(a=str, b=str, lead=int)
    cdef flip(self, ends=*)
    @cython.locals(pile=str, card=str)
    cdef _lay(self, Py_ssize_t seat, ends)
    cdef stake(self, int count)
    cdef take(self, Py_ssize_t seat, cards=*)
    cdef _tell_of(self, kind, seat, cards)
