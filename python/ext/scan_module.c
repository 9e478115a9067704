#include "binding.h"

#include <opmark/scan.h>

/* NumPy's rule. */
static om_dtype default_dtype(om_dtype in) {
    if (in > OM_UINT64)
        return in;
    const bool is_unsigned =
        in == OM_UINT8 || in == OM_UINT16 || in == OM_UINT32 || in == OM_UINT64;
    return is_unsigned ? OM_UINT64 : OM_INT64;
}

static bool scan_into(const om_tensor *out, const om_tensor *in, om_dtype asked, int axis,
                      unsigned flags) {
    if (asked != OM_DTYPE_COUNT && asked != out->dtype) {
        PyErr_Format(PyExc_TypeError, "dtype is %s, but out holds %s", om_dtype_name(asked),
                     om_dtype_name(out->dtype));
        return false;
    }
    PyThreadState *thread = py_begin_call(om_tensor_elements(in));
    return py_end_call(thread, om_cumsum(out, in, axis, flags));
}

static PyObject *cumsum(PyObject *module, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    (void)module;
    enum { X, AXIS, EXCLUSIVE, REVERSE, DTYPE, OUT, PARAMETERS };
    static const py_signature signature = {
        "cumsum", 1, OUT, {"x", "axis", "exclusive", "reverse", "dtype", "out"}};
    PyObject *given[PARAMETERS];
    int axis = 0;
    bool exclusive = false, reverse = false;
    om_dtype asked = OM_DTYPE_COUNT;
    if (!py_parse_call(&signature, args, count, keywords, given))
        return NULL;
    if (given[AXIS] == Py_None) /* NumPy would flatten; taking it for 0 would mislead */
        return PyErr_Format(PyExc_TypeError, "axis must be an integer, not None");
    if (!py_parse_int(given[AXIS], "axis", &axis) ||
        !py_parse_flag(given[EXCLUSIVE], "exclusive", &exclusive) ||
        !py_parse_flag(given[REVERSE], "reverse", &reverse) ||
        !py_parse_dtype(given[DTYPE], &asked))
        return NULL;
    const unsigned flags = (exclusive ? OM_SCAN_EXCLUSIVE : 0) | (reverse ? OM_SCAN_REVERSE : 0);

    py_view x, out;
    x.owner = out.owner = NULL;
    PyObject *result = NULL;
    if (py_view_input(&x, given[X], "x")) {
        const om_dtype dtype = asked == OM_DTYPE_COUNT ? default_dtype(x.tensor.dtype) : asked;
        result =
            py_view_output(&out, given[OUT], x.tensor.device, dtype, x.tensor.rank, x.tensor.shape);
    }
    if (result && !scan_into(&out.tensor, &x.tensor, asked, axis, flags))
        Py_CLEAR(result);
    py_view_release(&x);
    py_view_release(&out);
    return result;
}

static PyMethodDef methods[] = {
    PY_FASTCALL("cumsum", cumsum,
                "cumsum(x, axis=0, exclusive=False, reverse=False, dtype=None, *, out=None)\n--\n\n"
                "Cumulative sums along an axis, accumulated in 64 bits.\n\n"
                "`exclusive` leaves each element out of its own sum; `reverse` sums from the end.\n"
                "The result has `dtype`, or else out's dtype, or else x's if that is a float, or\n"
                "else int64 (uint64 for unsigned x). `out` may be x itself."),
    {0},
};

PyMODINIT_FUNC PyInit__scan(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._scan", .m_size = -1,
                                     .m_methods = methods};
    return py_create_module(&definition);
}
