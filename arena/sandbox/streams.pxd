# C types for the module of this name.
cdef object _random_bits

cdef class Rng:
    pass
