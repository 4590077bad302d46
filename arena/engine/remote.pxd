# C types for the module of this name.
cdef class RemoteSeat:
    cdef public object _connection, _kept
    cdef public list _arrivals

    cpdef ask(self, games, views)
    cdef _connected(self)
