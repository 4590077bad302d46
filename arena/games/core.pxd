# C types for core.py. A plugin's game extends the plain class, and only shipped games this one.
cimport cython
from .objects cimport empty, holds, prefetch

cdef class GameState:
    cdef public object rules, chance, round, decision, places, end, final_points, story
    cdef public object _lowest_points, _is_walkover
    cdef public tuple choices, _absent
    cdef public list out_in, seen

    cdef start_round(self)
    cdef play(self, moves)
    cdef held(self)
    cpdef legal(self, seat)
    @cython.locals(clone=GameState)
    cpdef shallow_copy(self)
    @cython.locals(seat=Py_ssize_t, checked=list, legal=tuple)
    cpdef step(self, moves)
    @cython.locals(seat=Py_ssize_t, legal=tuple)
    cpdef advance(self, list moves)
    @cython.locals(legal=tuple)
    cpdef play_forced(self)
    cdef _prefetch(self)
    cpdef _go_to_first_choice(self)
    @cython.locals(events=list, seat=Py_ssize_t)
    cdef tell(self, event, seen=*)
    cdef end_round(self)
    cdef _finish_at_limit(self)
    cdef list still_in(self)
    cdef knock_out(self, seats, why)
    cdef _put_out(self, seats, why)
    cdef finish(self, end, points=*)
