# C types for sides.py.
cimport cython
from libc.string cimport memset
from .objects cimport joined, read_text

cdef dict ONE, _HALF_OF
cdef list _BARS
cdef str UNSEEN

@cython.locals(total=int)
cdef int bag(cards) except -1

# With no table and no branch, each of which would cost more than the rest.
cdef inline int size_of(unsigned int cards) noexcept:
    cdef unsigned carried = cards // 9u + cards // 81u + cards // 729u + cards // 6561u
    return cards - 8 * (carried + cards // 59049u)  # each carry took 8 off the sum of the digits

cdef inline int kinds_of(unsigned int cards) noexcept:
    cdef int rank, kinds = 0
    for rank in range(6):
        kinds |= (cards % 9u != 0) << rank
        cards //= 9u
    return kinds

cdef inline str spelled(unsigned int cards):
    cdef const unsigned char* ranks = b"9TJQKA"
    cdef unsigned char[56] text
    cdef int rank, size = 0
    for rank in range(6):
        memset(text + size, ranks[rank], 8)
        size += cards % 9u
        cards //= 9u
    return read_text(text, 0, size)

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
