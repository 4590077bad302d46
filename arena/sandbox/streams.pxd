# C types for the module of this name.
cdef class Rng:
    pass
