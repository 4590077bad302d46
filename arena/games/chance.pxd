# C types for chance.py.
cimport cython

@cython.locals(word=cython.ulong, size=Py_ssize_t)
cpdef list drawn(list left, tuple words)
