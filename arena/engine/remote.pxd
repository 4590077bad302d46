# C types for the module of this name.
cimport cython

cdef object _LARGE

cdef class RemoteSeat:
    cdef public object _host, _supervisor, _open
    cdef public bint one_by_one

    cpdef leave(self, game)
    cdef _introduce(self, host, game, seat)
    @cython.locals(causes=dict)
    cpdef ask(self, games, list new, numbers, views)
    cdef _connected(self)
    cdef _is_crowding(self)
