# C types for the card layer. A plugin's game extends the plain State.
from .core cimport GameState
from .objects cimport all_true

cdef class State(GameState):
    cdef end_round(self)
    cdef _finish_at_limit(self)
