# C types for sides.py.
cimport cython
from .objects cimport joined

cdef dict ONE, _HALF_OF
cdef list _LOW, _HIGH, _BARS
cdef bytes KINDS, SIZE
cdef str UNSEEN

@cython.locals(total=int)
cdef int bag(cards) except -1
cdef str spelled(unsigned int cards)
@cython.locals(low=int, high=int, cards=cython.uint)
cdef int merged(tuple bags) except -1

@cython.final
cdef class Side:
    cdef public int hand, may_hold, reserve, laid, unseen
    cdef public str table, shown
    cdef public tuple doubts

    @cython.locals(one=int)
    cpdef int show(self, str card) except -1
    cpdef lay_face_up(self, str card)
    @cython.locals(one=int)
    cpdef lay_face_down(self, str card)
    cpdef int clear_table(self)
    cpdef pick_up(self)
    cpdef show_stakes(self)
    @cython.locals(hand=int)
    cdef _rule_out(self, int one)
    cdef _narrow_to(self, tuple hands)

@cython.locals(part=int)
cdef tuple _pickups(int cards, tuple pools, int stakes)

@cython.locals(own=Side)
cpdef own_side(view, int stakes, open_wars)
cpdef guessed_side(view, rng)
