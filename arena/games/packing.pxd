# C types for packing.py.
cimport cython
from .core cimport GameState
from .objects cimport between, field_of_6, index_in, letter, read_text, write_masked
from .objects cimport made_of_6, made_of_11, made_of_13
from .sides cimport Side, kinds_of, size_of, spelled
from .smf cimport SmfState
from .starr cimport StarrState

cdef list DISTINCT
cdef tuple _WORDS, _ENDS, _SEATS
cdef object Event, SmfView, StarrView

cdef Py_ssize_t _ROOM

@cython.final
cdef class Packer:
    cdef bytearray _buffer
    cdef unsigned char* _data
    cdef Py_ssize_t _at, _size

    @cython.locals(events=list)
    cpdef add(self, GameState state, Py_ssize_t seat)
    cpdef bytes packed(self)
    cdef _event(self, event)
    @cython.locals(own=Side, other=Side)
    cdef _smf(self, SmfState state, Py_ssize_t seat)
    cdef _starr(self, StarrState state, Py_ssize_t seat)
    cdef inline int _count(self, Py_ssize_t count) except -1
    cdef _grow(self)
    cdef inline void _byte(self, unsigned char byte) noexcept
    @cython.locals(data=cython.p_uchar, at=Py_ssize_t)
    cdef inline void _number(self, int number) noexcept
    cdef inline int _word(self, word) except -1
    cdef inline int _words(self, tuple words) except -1
    cdef inline int _cards(self, str cards) except -1

@cython.final
cdef class Unpacker:
    cdef object _view_type, _seat
    cdef bytes _buffer
    cdef const unsigned char* _data
    cdef Py_ssize_t _at

    cdef _event(self)
    cdef _smf(self, decision, round, events)
    cdef _starr(self, decision, round, events)
    cdef inline int _byte(self) noexcept
    @cython.locals(low=int, middle=int, high=int)
    cdef inline int _number(self) noexcept
    cdef inline _word(self)
    @cython.locals(count=int, first=int, second=int)
    cdef _words(self)
    @cython.locals(size=int)
    cdef str _cards(self)
