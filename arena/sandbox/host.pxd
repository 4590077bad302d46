# C types for the module of this name.
cimport cython
from .messages cimport message, parts_of, read_message, write_message
from .objects cimport index_in, set_number

@cython.final
cdef class Answerer:
    cdef object bot, rules, generators, has_drawn, mark, prints, timekeeper, unpack, match_memory
    cdef dict seeds, choosers
    cdef bint one_by_one

    cdef _take_in(self, request)
    cdef _unpacked(self, packed)
    @cython.locals(position=Py_ssize_t, answers=list, causes=dict)
    cdef tuple _answer(self, list games, views)
    @cython.locals(has_drawn=bint)
    cdef _reply(self, list games, dict causes)
    cdef _begin(self, game, seat)
