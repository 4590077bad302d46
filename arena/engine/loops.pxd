# C types for the module of this name.
cimport cython
from .core cimport GameState
from .objects cimport empty, holds, prefetch
from .packing cimport Packer
from .seats cimport LiveGame

@cython.locals(
    live=list, going=list, asking=list, questions=dict, game=LiveGame, question=_Question,
    is_answered=bint, seat=Py_ssize_t, by_table=dict, step=list, unanswered=list, at=Py_ssize_t,
)
cpdef _play_in_step(games, seats, Py_ssize_t most, finish, ask)
@cython.locals(game=LiveGame)
cdef _prefetch(list games)
@cython.locals(question=_Question)
cpdef _ask_each(list questions)
@cython.locals(seat=Py_ssize_t, question=_Question)
cdef bint _put(LiveGame game) except -1
cdef _end(LiveGame game, finish)

@cython.final
cdef class _Question:
    cdef object player, put, amend
    cdef Packer packer
    cdef list games, new, numbers, views, legal, asked, offered, answers
    cdef dict causes
    cdef Py_ssize_t given

    cdef prepare(self, LiveGame game)
    cdef ask(self)
    @cython.locals(position=Py_ssize_t, moves=list)
    cdef bint give_answer(self, LiveGame game, Py_ssize_t seat, list step, list lost) except -1
    cdef check_view(self, game, failure)

@cython.locals(
    seat=Py_ssize_t, moves=list, choosers=list, seats=list, amends=list, made=list, built=GameState,
)
cpdef _play_out(LiveGame game, list step, list unanswered)
