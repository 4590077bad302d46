# C types for the module of this name.
from .objects cimport bit_length

cdef object _random_bits

cdef class Rng:
    pass
