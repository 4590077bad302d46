# C types for the module of this name.
cimport cython
from .seats cimport LiveGame

@cython.locals(live=list, going=list, questions=dict, game=LiveGame, question=_Question)
cpdef _play_in_step(games, seats, Py_ssize_t most, finish)
@cython.locals(seat=Py_ssize_t, question=_Question)
cdef bint _put(dict questions, LiveGame game) except -1
cdef _end(LiveGame game, finish)

@cython.final
cdef class _Question:
    cdef object player, packer, new_packer
    cdef list games, numbers, views, legal
    cdef Py_ssize_t seat

    cdef clear(self)
    cdef add(self, LiveGame game, choices)
    cdef ask(self)
    @cython.locals(position=Py_ssize_t, game=LiveGame, moves=list)
    cdef give_answers(self, list answers, dict causes)
    cdef check_view(self, game, failure)

@cython.locals(
    seat=Py_ssize_t, step=list, moves=list, choosers=list, seats=list, unanswered=list
)
cpdef _play_out(LiveGame game)
