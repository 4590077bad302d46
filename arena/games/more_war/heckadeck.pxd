# C types for heckadeck.py.
cimport cython

cdef bytearray _VERDICTS
cdef int _UNKNOWN, RANKED

@cython.locals(key=int)
cdef int number_beats(int a, int b, bint low_travelers, bint ace_high) except -1
