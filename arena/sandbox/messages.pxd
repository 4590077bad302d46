# C types for the module of this name.
cimport cython

cdef object _encode, _pack_size
cdef Py_ssize_t HEADER

cdef bytes frame(message)
@cython.locals(data=bytes)
cdef write_frame(stream, message)
@cython.locals(header=bytes, body=bytes, size=Py_ssize_t)
cdef bytes read_frame(stream)
