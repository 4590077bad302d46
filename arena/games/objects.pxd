# The C forms of what objects.py names. They give the same results.
from cpython.ref cimport Py_DECREF, PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_New
from libc.string cimport memcpy

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object)
    void Py_SET_SIZE(object, Py_ssize_t)

cdef inline str joined(str a, str b):
    cdef Py_ssize_t first = len(a), second = len(b)
    if not (first and second and PyUnicode_IS_COMPACT_ASCII(a) and PyUnicode_IS_COMPACT_ASCII(b)):
        return a + b if first and second else a if first else b
    both = PyUnicode_New(first + second, 127)
    memcpy(PyUnicode_1BYTE_DATA(both), PyUnicode_1BYTE_DATA(a), first)
    memcpy(PyUnicode_1BYTE_DATA(both) + first, PyUnicode_1BYTE_DATA(b), second)
    return both

# A move is mostly taken from the legal ones, and is then found without comparing.
cdef inline Py_ssize_t _find(items, item) noexcept:
    cdef Py_ssize_t index
    for index in range(PyTuple_GET_SIZE(items) if type(items) is tuple else 0):
        if PyTuple_GET_ITEM(items, index) == <PyObject*>item:
            return index
    return -1

cdef inline bint holds(items, item) except -1:
    return _find(items, item) >= 0 or item in items

cdef inline Py_ssize_t index_in(items, item) except -1:
    cdef Py_ssize_t index = _find(items, item)
    return index if index >= 0 else items.index(item)

cdef inline bint all_true(items) except -1:
    for item in items:
        if not item:
            return False
    return True

# A list of one keeps its room for the next.
cdef inline int empty(list items) except -1:
    if len(items) == 1:
        only = items[0]
        Py_SET_SIZE(items, 0)
        Py_DECREF(only)
    else:
        del items[:]
    return 0

cdef inline int bit_length(Py_ssize_t number) noexcept:
    cdef int bits = 0
    while number >> bits:
        bits += 1
    return bits
