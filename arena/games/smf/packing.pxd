# C types for packing.py.
cimport cython
from .smf cimport SmfState
from .sides cimport Side, spelled

cdef list DISTINCT
cdef bytes KINDS, SIZE
cdef tuple _WORDS, _SEATS
cdef object Event

cdef Py_ssize_t _ROOM

@cython.final
cdef class Packer:
    cdef bytearray _data
    cdef Py_ssize_t _at

    @cython.locals(own=Side, other=Side, events=list, cards=tuple)
    cpdef add(self, SmfState state, Py_ssize_t seat)
    cdef inline int _byte(self, unsigned char byte) except -1
    cdef inline int _number(self, int number) except -1
    @cython.locals(index=int)
    cdef _word(self, word)
    cdef _text(self, str cards)

@cython.final
cdef class Unpacker:
    cdef object _view_type, _seat
    cdef bytes _data
    cdef Py_ssize_t _at

    @cython.locals(count=int)
    cdef _event(self)
    cdef inline int _byte(self) except -1
    @cython.locals(low=int, middle=int)
    cdef inline int _number(self) except -1
    cdef str _text(self, int size)
