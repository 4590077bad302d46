# C types for packing.py.
cimport cython
from .core cimport GameState
from .sides cimport Side, spelled
from .smf cimport SmfState
from .starr cimport StarrState

cdef list DISTINCT, _PAIRS
cdef bytes KINDS, SIZE, MASK
cdef tuple _WORDS, _SEATS
cdef object Event, SmfView, astuple

cdef Py_ssize_t _ROOM

@cython.final
cdef class Packer:
    cdef bytearray _data
    cdef Py_ssize_t _at

    @cython.locals(events=list)
    cpdef add(self, GameState state, Py_ssize_t seat)
    cpdef bytes packed(self)
    cdef _event(self, event)
    @cython.locals(own=Side, other=Side)
    cdef _smf(self, SmfState state, Py_ssize_t seat)
    cdef _starr(self, StarrState state, Py_ssize_t seat)
    cdef inline int _make_room(self, Py_ssize_t cards) except -1
    cdef inline int _byte(self, unsigned char byte) except -1
    cdef inline int _number(self, int number) except -1
    @cython.locals(index=int)
    cdef _word(self, str word)
    cdef _words(self, tuple words)
    cdef _cards(self, str cards)

@cython.final
cdef class Unpacker:
    cdef object _view_type, _seat
    cdef bytes _data
    cdef Py_ssize_t _at

    @cython.locals(count=int)
    cdef _event(self)
    @cython.locals(hand=int)
    cdef _smf(self, decision, round, events)
    cdef _starr(self, decision, round, events)
    cdef inline int _byte(self) except -1
    @cython.locals(number=int, shift=int, byte=int)
    cdef inline int _number(self) except -1
    @cython.locals(count=int, first=int, second=int)
    cdef _words(self)
    @cython.locals(size=int)
    cdef str _cards(self)
