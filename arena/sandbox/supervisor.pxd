# C types for the module of this name.
cimport cython

cdef object monotonic

cdef class Supervisor:
    cdef public object process, _core, _cores
    cdef public bint starting
    cdef public double waited, slowest, _tick, _since_look
    cdef public long long _exchanges

    @cython.locals(began=double, took=double)
    cpdef exchange(self, message, games, is_whole)
    cdef _note(self, double took, games)
