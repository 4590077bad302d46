# C types for the module of this name.
cimport cython

cdef object monotonic

cdef class OneCore:
    cdef public object cores
    cdef public Py_ssize_t messages_left

    cpdef change_over(self)

cdef class Supervisor:
    cdef public object process, _ask, _cores
    cdef public OneCore _core
    cdef public bint starting, _is_paused_between
    cdef public double waited, slowest, _tick, _since_look, _next_look
    cdef public long long _exchanges

    @cython.locals(began=double, took=double, is_due=bint, core=OneCore)
    cpdef exchange(self, message, games, is_whole)
    cdef _note(self, double took, games)
