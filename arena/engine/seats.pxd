# C types for the module of this name.
cimport cython
from .core cimport GameState

@cython.final
cdef class LiveGame:
    cdef public object number, rules, seed, variant, deal, bots, start, state
    cdef public list moves, faults, failing, seats, questions
    cdef public GameState built
