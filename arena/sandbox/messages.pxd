# C types for the module of this name.
cdef object _encode

cdef bytes frame(message)
cdef bytes read_frame(stream)
