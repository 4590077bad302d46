# C types for chance.py.
from .objects cimport popped

cpdef list drawn(list left, tuple words)
