# C types for the module of this name.
cimport cython
from .messages cimport read_frame, write_frame
from .objects cimport holds, index_in

cdef object Reply

@cython.final
cdef class Answerer:
    cdef object bot, rules, setup, generators, mark, prints, timekeeper, unpacker, match_memory
    cdef dict seeds, choosers

    @cython.locals(position=Py_ssize_t, games=list, answers=list)
    cdef _answer(self, request)
    cdef _begin(self, game, seat)
