# C types for chance.py.
cimport cython

@cython.locals(word=cython.ulong)
cpdef list drawn(list left, tuple words)
