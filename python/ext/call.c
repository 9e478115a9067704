/* Arguments, the GIL and exceptions. */
#include "binding.h"

#include <limits.h>

/* Below this a call takes microseconds, and taking the GIL back could take milliseconds. */
enum { ELEMENTS_WORTH_RELEASING = 1 << 15 };

static bool absent(PyObject *object) {
    return !object || object == Py_None;
}

static bool refuse_type(PyObject *object, const char *name, const char *expected) {
    if (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_TypeError))
        PyErr_Format(PyExc_TypeError, "%s must be %s, not %R", name, expected, Py_TYPE(object));
    else if (PyErr_ExceptionMatches(PyExc_OverflowError))
        PyErr_Format(PyExc_ValueError, "%s is out of range", name);
    return false;
}

static bool parse_int64(PyObject *object, const char *name, const char *expected, int64_t *value) {
    *value = PyLong_AsLongLong(object);
    return *value != -1 || !PyErr_Occurred() || refuse_type(object, name, expected);
}

bool py_parse_int(PyObject *object, const char *name, int *value) {
    int64_t wide = *value;
    if (!absent(object) && !parse_int64(object, name, "an integer", &wide))
        return false;
    if (wide < INT_MIN || wide > INT_MAX) {
        PyErr_Format(PyExc_ValueError, "%s is out of range", name);
        return false;
    }
    *value = (int)wide;
    return true;
}

bool py_parse_double(PyObject *object, const char *name, double *value) {
    if (absent(object))
        return true;
    *value = PyFloat_AsDouble(object);
    return *value != -1 || !PyErr_Occurred() || refuse_type(object, name, "a real number");
}

bool py_parse_ints(PyObject *object, const char *name, int64_t *values, int *count) {
    if (absent(object))
        return true;
    if (!PySequence_Check(object)) {
        *count = 1;
        return parse_int64(object, name, "a sequence of integers", values);
    }
    const Py_ssize_t length = PySequence_Size(object);
    if (length > OM_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "%s has %zd entries; the limit is %d", name, length,
                     OM_MAX_RANK);
    bool ok = length >= 0 && length <= OM_MAX_RANK;
    for (Py_ssize_t k = 0; ok && k < length; k++) {
        PyObject *item = PySequence_GetItem(object, k);
        ok = item && parse_int64(item, name, "made of integers", &values[k]);
        Py_XDECREF(item);
    }
    *count = (int)length;
    return ok;
}

PyObject *py_tuple_of(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int k = 0; tuple && k < count; k++) {
        PyObject *item = PyLong_FromLongLong(values[k]);
        if (!item || PyTuple_SetItem(tuple, k, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static bool place_keyword(const py_signature *signature, PyObject *keyword, PyObject *value,
                          PyObject **values) {
    int slot = 0;
    while (signature->names[slot] &&
           PyUnicode_CompareWithASCIIString(keyword, signature->names[slot]) != 0)
        slot++;
    if (signature->names[slot] && !values[slot]) {
        values[slot] = value;
        return true;
    }
    PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", signature->function,
                 signature->names[slot] ? "multiple values for" : "an unexpected keyword", keyword);
    return false;
}

bool py_parse_call(const py_signature *signature, PyObject *const *args, Py_ssize_t count,
                   PyObject *keywords, PyObject **values) {
    if (count > signature->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                     signature->function, signature->positional, count);
        return false;
    }
    for (int slot = 0; signature->names[slot]; slot++)
        values[slot] = slot < count ? args[slot] : NULL;
    const Py_ssize_t named = keywords ? PyTuple_Size(keywords) : 0;
    for (Py_ssize_t k = 0; k < named; k++)
        if (!place_keyword(signature, PyTuple_GetItem(keywords, k), args[count + k], values))
            return false;
    for (int slot = 0; slot < signature->required; slot++) {
        if (!values[slot]) {
            PyErr_Format(PyExc_TypeError, "%s() is missing the argument '%s'", signature->function,
                         signature->names[slot]);
            return false;
        }
    }
    return true;
}

bool py_check(om_status status) {
    if (status == OM_OK)
        return true;
    PyErr_SetString(status == OM_ERROR_MEMORY  ? PyExc_MemoryError
                    : status == OM_ERROR_DTYPE ? PyExc_TypeError
                                               : PyExc_ValueError,
                    om_last_error());
    return false;
}

PyThreadState *py_begin_call(int64_t elements) {
    return elements >= ELEMENTS_WORTH_RELEASING ? PyEval_SaveThread() : NULL;
}

bool py_end_call(PyThreadState *thread, om_status status) {
    if (thread)
        PyEval_RestoreThread(thread);
    return py_check(status);
}
