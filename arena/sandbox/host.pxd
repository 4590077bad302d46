# C types for the module of this name.
cimport cython
from .messages cimport frame, read_frame

cdef object Reply

@cython.final
cdef class Answerer:
    cdef object bot, rules, setup, generators, mark, prints, timekeeper, unpacker, match_memory
    cdef dict seeds, choosers

    @cython.locals(position=Py_ssize_t, index=Py_ssize_t, games=list, answers=list)
    cdef _answer(self, request)
    cdef _begin(self, game, seat)

@cython.locals(index=Py_ssize_t)
cdef Py_ssize_t _index(move, legal) except -2
