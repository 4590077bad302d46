# C types for the module of this name.
cimport cython
from .objects cimport as_words, between, word_at, words_at

cdef object _encode, _USUAL_BYTES, os
cdef long long HEADER, _FIXED

@cython.locals(tail=bytes, size=cython.longlong)
cdef bytes message(turn, list numbers, bytes packed, rest)
@cython.locals(packed_at=cython.longlong, rest_at=cython.longlong)
cdef tuple parts_of(bytes data)
cdef long long lacking(bytes data) except? -1
cdef bytes read_message(stream, fd)
@cython.locals(size=cython.longlong)
cdef bytes _completed(bytes data, stream)
@cython.locals(sent=Py_ssize_t)
cdef write_message(fd, bytes data)
