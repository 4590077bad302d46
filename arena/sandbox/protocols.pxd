# C types for the module of this name.
cimport cython
from .messages cimport lacking, message, parts_of

cdef object Request, _decode_reply
cdef Py_ssize_t MAX_REPLY

cpdef bint _is_whole(bytes data) except -1

cdef class HostConnection:
    cdef public object supervisor, _supervised, _turn
    cdef public list _seeds, _finished

    cpdef open(self, game, seed)
    cpdef close(self, game)
    @cython.locals(listed=list, answers=list)
    cpdef ask(self, list games, views)
    cdef tuple _exchange(self, data, games)
