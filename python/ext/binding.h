/* What the extension modules share. Functions that return false or null have set an exception. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#include <Python.h>
#include <opmark/core.h>

/* A tensor, and the reference that keeps its memory alive. Start one with `view.owner = NULL`
 * (not `= {0}`, which clears half a kilobyte), and always end with py_view_release. */
typedef struct py_view {
    om_tensor tensor;
    PyObject *owner;
    /* Set together with `owner`. For an output, it may hold the call that reports a write to its
     * framework. */
    PyObject *watched, *on_write;
} py_view;

/* Views a NumPy array, a DLPack producer or a buffer, without a copy. Lists and scalars, and inputs
 * that are misaligned or byte-swapped, are converted. `name` is the argument's, for messages. */
bool py_view_input(py_view *view, PyObject *object, const char *name);
bool py_view_writable(py_view *view, PyObject *object, const char *name);

/* Views `out`. If that is null or None, it makes a new C-contiguous array of this dtype and shape:
 * a NumPy array, or an opmark.cuda.Array on a GPU. Returns a new reference to the array that it
 * viewed, which is the function's result. */
PyObject *py_view_output(py_view *view, PyObject *out, om_device device, om_dtype dtype, int rank,
                         const int64_t *shape);

/* A new reference to a NumPy array of a viewed tensor on the CPU. `source` is what was viewed. */
PyObject *py_view_as_array(const py_view *view, PyObject *source);

/* Tells an output's framework that it was written. py_view_release does so unless the call was
 * refused with a ValueError or a TypeError, which leaves outputs as they were. */
void py_view_note_write(const py_view *view);
void py_view_release(py_view *view);

/* Each parser leaves its result alone if `object` is null or None. */
bool py_parse_dtype(PyObject *object, om_dtype *dtype);
bool py_parse_int(PyObject *object, const char *name, int *value);
bool py_parse_double(PyObject *object, const char *name, double *value);
/* A sequence of at most OM_MAX_RANK integers, or a single one. */
bool py_parse_ints(PyObject *object, const char *name, int64_t *values, int *count);

/* True, False, 1 or 0, of Python or NumPy. Null leaves the result alone, but None is refused, as
 * other libraries take it for False where the default here is True. */
bool py_parse_flag(PyObject *object, const char *name, bool *value);

PyObject *py_tuple_of(const int64_t *values, int count);

typedef struct py_signature {
    const char *function;
    int required;          /* how many of the first parameters must be given */
    int positional;        /* how many may be given by position */
    const char *names[12]; /* ends with a null */
} py_signature;

/* Sorts a METH_FASTCALL | METH_KEYWORDS call into `values`: one per name, and null where it was
 * left out. */
bool py_parse_call(const py_signature *signature, PyObject *const *args, Py_ssize_t count,
                   PyObject *keywords, PyObject **values);

#define PY_FASTCALL(name, function, doc) \
    { name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS, doc }

/* Call these before and after a library call. They release the GIL if it has enough elements. */
PyThreadState *py_begin_call(int64_t elements);
bool py_end_call(PyThreadState *thread, om_status status);

/* Raises the exception that stands for a failed status. */
bool py_check(om_status status);

/* PyModule_Create, after loading NumPy. */
PyObject *py_create_module(PyModuleDef *definition);

#endif
