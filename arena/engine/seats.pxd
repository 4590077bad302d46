# C types for the module of this name.
cimport cython
from .core cimport GameState

@cython.final
cdef class LiveGame:
    cdef public object number, rules, seed, variant, deal, bots, start, state
    cdef public list moves, step, faults, failing, seats, questions, unanswered
    cdef public GameState built
