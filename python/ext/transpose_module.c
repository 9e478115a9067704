#include "binding.h"

#include <opmark/transpose.h>

/* Leaves `perm` null if `object` is, or is None. */
static bool parse_perm(PyObject *object, int rank, int *axes, const int **perm) {
    int64_t entries[OM_MAX_RANK];
    int count = -1;
    if (!py_parse_ints(object, "perm", entries, &count))
        return false;
    if (count < 0)
        return true;
    if (count != rank) {
        PyErr_Format(PyExc_ValueError, "perm has %d entries, but x has %d axes", count, rank);
        return false;
    }
    for (int k = 0; k < count; k++) {
        if (entries[k] < -rank || entries[k] >= rank) {
            PyErr_Format(PyExc_ValueError, "axis %lld is out of range for rank %d",
                         (long long)entries[k], rank);
            return false;
        }
        axes[k] = (int)entries[k];
    }
    *perm = axes;
    return true;
}

static PyObject *transpose(PyObject *module, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    (void)module;
    static const py_signature signature = {"transpose", 1, 2, {"x", "perm", "out"}};
    enum { X, PERM, OUT, PARAMETERS };
    PyObject *values[PARAMETERS], *result = NULL;
    py_view x, out;
    x.owner = out.owner = NULL;
    int axes[OM_MAX_RANK];
    const int *perm = NULL;
    int64_t shape[OM_MAX_RANK];
    if (py_parse_call(&signature, args, count, keywords, values) &&
        py_view_input(&x, values[X], "x") && parse_perm(values[PERM], x.tensor.rank, axes, &perm) &&
        py_check(om_transpose_shape(shape, &x.tensor, perm)))
        result = py_view_output(&out, values[OUT], x.tensor.device, x.tensor.dtype, x.tensor.rank,
                                shape);
    if (result) {
        PyThreadState *thread = py_begin_call(om_tensor_elements(&x.tensor));
        if (!py_end_call(thread, om_transpose(&out.tensor, &x.tensor, perm)))
            Py_CLEAR(result);
    }
    py_view_release(&x);
    py_view_release(&out);
    return result;
}

static PyMethodDef methods[] = {
    PY_FASTCALL("transpose", transpose,
                "transpose(x, perm=None, *, out=None)\n--\n\n"
                "Copy x so that axis k of the result is axis perm[k] of x.\n\n"
                "Without perm the axes are reversed. The result is a new C-contiguous array,\n"
                "or out, which may have any strides but must not overlap x."),
    {0},
};

PyMODINIT_FUNC PyInit__transpose(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._transpose",
                                     .m_size = -1, .m_methods = methods};
    return py_create_module(&definition);
}
