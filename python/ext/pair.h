/* For functions that can return two arrays. */
#ifndef PYTHON_PAIR_H
#define PYTHON_PAIR_H

#include "binding.h"

/* Splits `out`, which is null, None or a tuple of two. `names` is such as "values, indices". */
static inline bool py_parse_out_pair(PyObject *object, const char *names, PyObject *outs[2]) {
    outs[0] = outs[1] = NULL;
    if (!object || object == Py_None)
        return true;
    if (!PyTuple_Check(object) || PyTuple_Size(object) != 2) {
        PyErr_Format(PyExc_TypeError, "out must be a tuple (%s)", names);
        return false;
    }
    outs[0] = PyTuple_GetItem(object, 0);
    outs[1] = PyTuple_GetItem(object, 1);
    return true;
}

/* The result of a function: `first`, or both if there is a `second`, or null unless `ok`. It takes
 * over the references, of which either may be null. */
static inline PyObject *py_one_or_pair(bool ok, PyObject *first, PyObject *second) {
    PyObject *result = !ok ? NULL : second ? PyTuple_Pack(2, first, second) : Py_NewRef(first);
    Py_XDECREF(first);
    Py_XDECREF(second);
    return result;
}

#endif
