/* The extension module beneath opmark.fft. That module handles SciPy's arguments in Python, and
 * then calls `transform`. */
#include "binding.h"

#include <opmark/fft.h>

static om_dtype result_dtype(om_dtype in, om_fft_kind kind) {
    const bool single = in == OM_FLOAT32 || in == OM_COMPLEX64;
    if (kind == OM_FFT_HALF_TO_REAL)
        return single ? OM_FLOAT32 : OM_FLOAT64;
    return single ? OM_COMPLEX64 : OM_COMPLEX128;
}

static bool parse_axes(PyObject *object, om_fft_spec *spec) {
    int64_t axes[OM_MAX_RANK];
    if (!py_parse_ints(object, "axes", axes, &spec->axis_count))
        return false;
    for (int i = 0; i < spec->axis_count; i++) {
        if (axes[i] < 0 || axes[i] >= OM_MAX_RANK) {
            PyErr_SetString(PyExc_ValueError, "an axis is out of range");
            return false;
        }
        spec->axes[i] = (int)axes[i];
    }
    return true;
}

static bool transform_into(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec,
                           int rank, const int64_t *shape) {
    for (int axis = 0; axis < rank && axis < out->rank; axis++) {
        if (out->shape[axis] != shape[axis]) {
            PyErr_Format(PyExc_ValueError, "out has length %lld on axis %d, but must have %lld",
                         (long long)out->shape[axis], axis, (long long)shape[axis]);
            return false;
        }
    }
    PyThreadState *thread = py_begin_call(4 * om_tensor_elements(in));
    return py_end_call(thread, om_fft(out, in, spec));
}

static PyObject *transform(PyObject *module, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    (void)module;
    enum { X, SHAPE, AXES, KIND, DIRECTION, NORM, THREADS, OUT, PARAMETERS };
    static const py_signature signature = {
        "transform",
        PARAMETERS,
        PARAMETERS,
        {"x", "shape", "axes", "kind", "direction", "norm", "threads", "out"}};
    PyObject *given[PARAMETERS];
    int64_t shape[OM_MAX_RANK];
    int rank = 0, kind = 0, direction = 0, norm = 0;
    om_fft_spec spec = {0};
    if (!py_parse_call(&signature, args, count, keywords, given) ||
        !py_parse_ints(given[SHAPE], "shape", shape, &rank) || !parse_axes(given[AXES], &spec) ||
        !py_parse_int(given[KIND], "kind", &kind) ||
        !py_parse_int(given[DIRECTION], "direction", &direction) ||
        !py_parse_int(given[NORM], "norm", &norm) ||
        !py_parse_int(given[THREADS], "workers", &spec.max_threads))
        return NULL;
    spec.kind = (om_fft_kind)kind;
    spec.direction = (om_fft_direction)direction;
    spec.norm = (om_fft_norm)norm;

    py_view x, out;
    x.owner = out.owner = NULL;
    PyObject *result = NULL;
    if (py_view_input(&x, given[X], "x"))
        result = py_view_output(&out, given[OUT], x.tensor.device,
                                result_dtype(x.tensor.dtype, spec.kind), rank, shape);
    if (result && !transform_into(&out.tensor, &x.tensor, &spec, rank, shape))
        Py_CLEAR(result);
    py_view_release(&x);
    py_view_release(&out);
    return result;
}

static PyObject *as_array(PyObject *module, PyObject *object) {
    (void)module;
    py_view x;
    x.owner = NULL;
    PyObject *array = py_view_input(&x, object, "x") ? py_view_as_array(&x, object) : NULL;
    py_view_release(&x);
    return array;
}

static PyObject *check_overwrite_x(PyObject *module, PyObject *object) {
    (void)module;
    bool unused;
    return py_parse_flag(object, "overwrite_x", &unused) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *clear_cache(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    om_fft_clear_cache();
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    PY_FASTCALL("transform", transform,
                "transform(x, shape, axes, kind, direction, norm, threads, out)\n--\n\n"
                "om_fft, into `out` or else a new array. `shape` is the result's."),
    {"as_array", as_array, METH_O,
     "as_array(x, /)\n--\n\nA NumPy view of an input on the CPU, checked as for any function."},
    {"check_overwrite_x", check_overwrite_x, METH_O,
     "check_overwrite_x(flag, /)\n--\n\nRaises an error unless the value is True or False."},
    {"clear_cache", clear_cache, METH_NOARGS,
     "clear_cache()\n--\n\nFrees the cached plans and scratch memory."},
    {0},
};

PyMODINIT_FUNC PyInit__fft(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._fft", .m_size = -1,
                                     .m_methods = methods};
    return py_create_module(&definition);
}
