# C types for the module of this name.
from .messages cimport frame

cdef object Request, _decode_reply
cdef Py_ssize_t HEADER, MAX_REPLY

cpdef bint _is_frame(bytes data) except -1

cdef class HostConnection:
    cdef public object supervisor, _turn
    cdef public list _seeds, _finished

    cpdef open(self, game, seed)
    cpdef close(self, game)
    cpdef ask(self, games, views)
    cdef _exchange(self, message, games)
