# C types for the module of this name.
cdef class RemoteSeat:
    cdef public object _host, _supervisor, _open

    cpdef leave(self, game)
    cdef _introduce(self, host, game)
    cpdef ask(self, games, numbers, views)
    cdef _connected(self)
    cdef _is_crowding(self)
