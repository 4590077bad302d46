# C types for the module of this name.
cimport cython
from .seats cimport LiveGame

@cython.locals(live=list, going=list, game=LiveGame, question=_Question, earlier=_Question)
cpdef _play_in_step(games, seats)
@cython.locals(seat=Py_ssize_t, question=_Question)
cdef bint _put(list questions, LiveGame game) except -1

@cython.final
cdef class _Question:
    cdef object player, seat, packer
    cdef list games, views, legal, answers
    cdef dict causes
    cdef Py_ssize_t given

    cdef add(self, LiveGame game, choices)
    cdef bint ask(self) except -1
    @cython.locals(position=Py_ssize_t)
    cdef give_answer(self, LiveGame game)
    cdef check_view(self, game, failure)

@cython.locals(seat=Py_ssize_t, step=list, moves=list, choosers=list)
cpdef _play_out(LiveGame game, seats, Py_ssize_t first=*)
