# The C forms of what objects.py names. They give the same results.
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_DECREF, Py_INCREF, Py_XDECREF, Py_XINCREF, PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE, PyTuple_New, PyTuple_SET_ITEM
from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_New
from libc.string cimport memcpy

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object)
    Py_ssize_t PyUnicode_GET_LENGTH(object)
    Py_ssize_t Py_REFCNT(PyObject*)
    void Py_SET_SIZE(object, Py_ssize_t)
    object PyType_GenericAlloc(PyTypeObject*, Py_ssize_t)

cdef inline unsigned char* _letters(text) noexcept:
    return <unsigned char*>PyUnicode_1BYTE_DATA(text)

cdef inline bint _is_ascii(text) noexcept:
    return type(text) is str and PyUnicode_IS_COMPACT_ASCII(text)

cdef inline str read_text(const unsigned char* data, Py_ssize_t at, Py_ssize_t size):
    text = PyUnicode_New(size, 127)
    memcpy(_letters(text), data + at, size)
    return <str>text

cdef inline int write_masked(unsigned char* data, Py_ssize_t at, text) except -1:
    cdef const unsigned char* letters
    cdef Py_ssize_t index
    if not _is_ascii(text):
        raise ValueError(f"{text!r} is not ASCII")
    letters, data = _letters(text), data + at
    for index in range(PyUnicode_GET_LENGTH(text)):
        data[index] = letters[index] if letters[index] < b"a" else <unsigned char>b"?"
    return 0

cdef inline int letter(word) noexcept:
    return _letters(word)[0] if _is_ascii(word) and PyUnicode_GET_LENGTH(word) == 1 else 0

cdef inline str but_first(str text):
    return read_text(_letters(text), 1, len(text) - 1) if _is_ascii(text) and text else text[1:]

cdef inline str but_last(str text):
    return read_text(_letters(text), 0, len(text) - 1) if _is_ascii(text) and text else text[:-1]

cdef inline str joined(str a, str b):
    cdef Py_ssize_t first = len(a), second = len(b)
    if not (first and second and PyUnicode_IS_COMPACT_ASCII(a) and PyUnicode_IS_COMPACT_ASCII(b)):
        return a + b if first and second else a if first else b
    both = PyUnicode_New(first + second, 127)
    memcpy(PyUnicode_1BYTE_DATA(both), PyUnicode_1BYTE_DATA(a), first)
    memcpy(PyUnicode_1BYTE_DATA(both) + first, PyUnicode_1BYTE_DATA(b), second)
    return both

cdef inline tuple letters(str text):
    cdef tuple each = PyTuple_New(len(text))
    cdef Py_ssize_t index
    for index in range(len(text)):
        one = <object>text[index]
        Py_INCREF(one)
        PyTuple_SET_ITEM(each, index, one)
    return each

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

# It keeps its room for the next items.
cdef inline int empty(list items) except -1:
    while items:
        last = items[len(items) - 1]
        Py_SET_SIZE(items, len(items) - 1)
        Py_DECREF(last)
    return 0

cdef extern from *:
    """
    #ifndef __GNUC__
    #define __builtin_prefetch(at, to_write)
    #endif
    static inline void prefetch(PyObject *items) {
        for (Py_ssize_t index = 0; PyList_Check(items) && index < Py_SIZE(items); index++) {
            PyObject *item = PyList_GET_ITEM(items, index);
            if (PyList_CheckExact(item) && Py_SIZE(item))
                item = PyList_GET_ITEM(item, Py_SIZE(item) - 1);
            __builtin_prefetch(item, 1);
            __builtin_prefetch((char *)item + 64, 1);
        }
    }
    """
    void prefetch(object)

cdef inline list popped(list items, tuple words):
    cdef list taken = []
    for word in words:
        taken.append(items.pop(<Py_ssize_t>(<unsigned long>word % <unsigned long>len(items))))
    return taken

cdef inline int bit_length(Py_ssize_t number) noexcept:
    cdef int bits = 0
    while number >> bits:
        bits += 1
    return bits

cdef inline void set_number(numbers, Py_ssize_t index, unsigned int number) noexcept:
    (<unsigned int*>PyMemoryView_GET_BUFFER(numbers).buf)[index] = number

cdef inline void _put_word(char* to, unsigned int word) noexcept:
    to[0], to[1], to[2], to[3] = word & 255, word >> 8 & 255, word >> 16 & 255, word >> 24

cdef inline bytes as_words(unsigned a, unsigned b, unsigned c, unsigned d, list others, bytes tail):
    cdef bytes data = PyBytes_FromStringAndSize(NULL, 16 + 4 * len(others) + len(tail))
    cdef char* to = PyBytes_AS_STRING(data)
    cdef unsigned int[4] first = [a, b, c, d]
    cdef Py_ssize_t index
    for index in range(4 + len(others)):
        _put_word(to + 4 * index, first[index] if index < 4 else <unsigned int>others[index - 4])
    memcpy(to + 16 + 4 * len(others), PyBytes_AS_STRING(tail), len(tail))
    return data

cdef inline bytes between(const unsigned char* data, Py_ssize_t start, Py_ssize_t stop):
    return PyBytes_FromStringAndSize(<char*>data + start, stop - start)

cdef inline long long word_at(bytes data, Py_ssize_t at) except -1:
    if not 0 <= at <= len(data) - 4:
        raise IndexError(at)
    cdef const unsigned char* word = <unsigned char*>PyBytes_AS_STRING(data) + at
    return word[0] | word[1] << 8 | word[2] << 16 | <long long>word[3] << 24

cdef inline list words_at(bytes data, Py_ssize_t at, Py_ssize_t count):
    cdef list words = PyList_New(count)
    cdef Py_ssize_t index
    for index in range(count):
        word = <object>word_at(data, at + 4 * index)
        Py_INCREF(word)
        PyList_SET_ITEM(words, index, word)
    return words

# A Struct's fields are slots. Each module remembers where the last class of each size has them.
cdef extern from *:
    """
    #include <structmember.h>
    typedef struct { PyObject *kind, *recent[8]; Py_ssize_t offsets[13]; unsigned made; } Layout;
    static Layout layouts[14];
    #define OFFSET_OF(slot) (((PyMemberDescrObject *)(slot))->d_member->offset)
    #define IS_SLOT(slot) Py_IS_TYPE(slot, &PyMemberDescr_Type)
    """
    ctypedef struct Layout:
        PyObject* kind
        PyObject* recent[8]
        Py_ssize_t offsets[13]
        unsigned made
    Layout layouts[14]
    Py_ssize_t OFFSET_OF(object)
    bint IS_SLOT(object)

cdef inline int _learn(kind, int size) except -1:
    cdef Layout layout = layouts[size]
    cdef int place
    if len(kind.__struct_fields__) != size or kind.__struct_config__.gc:
        raise TypeError(f"{kind} is not a Struct of {size} fields with gc=False")
    for place in range(size):
        slot = getattr(kind, kind.__struct_fields__[place])
        if not IS_SLOT(slot):
            raise TypeError(f"{slot} is not a slot")
        layout.offsets[place] = OFFSET_OF(slot)
    Py_INCREF(kind)
    layout.kind = <PyObject*>kind
    layouts[size] = layout
    return 0

cdef inline PyObject** _slot(record, int size, int place) noexcept:
    return <PyObject**>(<char*><PyObject*>record + layouts[size].offsets[place])

cdef inline field_of_6(record, int place):
    if layouts[6].kind != <PyObject*>(<PyObject*>record).ob_type:
        _learn(type(record), 6)
    return <object>_slot(record, 6, place)[0]

# As `zip` does with its tuple, a recent record that nothing else holds is filled again.
cdef inline _blank(kind, int size, unsigned kept):
    layouts[size].made += 1
    cdef PyObject** recent = layouts[size].recent + layouts[size].made % kept
    cdef PyObject* old = recent[0]
    if old and Py_REFCNT(old) == 1 and <PyObject*>old.ob_type == <PyObject*>kind:
        return <object>old
    record = PyType_GenericAlloc(<PyTypeObject*>kind, 0)
    Py_INCREF(record)
    recent[0] = <PyObject*>record
    Py_XDECREF(old)
    return record

cdef inline _made(kind, int size, unsigned kept, PyObject** fields):
    cdef int place
    cdef PyObject* old
    if layouts[size].kind != <PyObject*>kind:
        _learn(kind, size)
    record = _blank(kind, size, kept)
    for place in range(size):
        old = _slot(record, size, place)[0]
        Py_XINCREF(fields[place])
        _slot(record, size, place)[0] = fields[place]
        Py_XDECREF(old)
    return record

ctypedef PyObject* P

cdef inline made_of_6(kind, a, b, c, d, e, f):
    return _made(kind, 6, 8, [<P>a, <P>b, <P>c, <P>d, <P>e, <P>f])

cdef inline made_of_11(kind, a, b, c, d, e, f, g, h, i, j, k):
    return _made(kind, 11, 2, [<P>a, <P>b, <P>c, <P>d, <P>e, <P>f, <P>g, <P>h, <P>i, <P>j, <P>k])

cdef inline made_of_13(kind, a, b, c, d, e, f, g, h, i, j, k, l, m):
    return _made(
        kind, 13, 2, [<P>a, <P>b, <P>c, <P>d, <P>e, <P>f, <P>g, <P>h, <P>i, <P>j, <P>k, <P>l, <P>m]
    )
