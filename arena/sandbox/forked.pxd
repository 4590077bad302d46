# C types for the module of this name.
cimport cython

cdef object os, PIPE_BYTES, _SMALL

cdef class ForkedProcess:
    cdef public object _input, _replies, _poll
    cdef public bytes _unsent

    cpdef ask(self, bytes data, double timeout)
    @cython.locals(sent=Py_ssize_t)
    cdef _send(self, bytes data)
    cpdef receive(self, double timeout)
    cdef _receive(self, double timeout, most)
