#include "binding.h"

#include <float.h>
#include <opmark/norm.h>
#include <string.h>

static bool is_given(PyObject *object) {
    return object && object != Py_None;
}

static PyObject *view_output_like(py_view *out, PyObject *given, const om_tensor *x) {
    return py_view_output(out, given, x->device, x->dtype, x->rank, x->shape);
}

static PyObject *any_softmax(bool is_log, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    enum { X, DIM, AXIS, OUT, PARAMETERS };
    static const py_signature signatures[] = {
        {"softmax", 1, AXIS, {"x", "dim", "axis", "out"}},
        {"log_softmax", 1, AXIS, {"x", "dim", "axis", "out"}}};
    PyObject *given[PARAMETERS];
    int axis = -1;
    if (!py_parse_call(&signatures[is_log], args, count, keywords, given))
        return NULL;
    if (given[DIM] && given[AXIS])
        return PyErr_Format(PyExc_TypeError, "dim and axis mean the same; give only one");
    const int slot = given[AXIS] ? AXIS : DIM;
    const char *name = signatures[is_log].names[slot];
    if (given[slot] == Py_None) /* SciPy would take all axes, and PyTorch would guess one */
        return PyErr_Format(PyExc_TypeError, "%s must be an integer, not None", name);
    if (!py_parse_int(given[slot], name, &axis))
        return NULL;

    py_view x, out;
    x.owner = out.owner = NULL;
    PyObject *result =
        py_view_input(&x, given[X], "x") ? view_output_like(&out, given[OUT], &x.tensor) : NULL;
    if (result) {
        PyThreadState *thread = py_begin_call(om_tensor_elements(&x.tensor));
        const om_status status =
            (is_log ? om_log_softmax : om_softmax)(&out.tensor, &x.tensor, axis, NULL);
        if (!py_end_call(thread, status))
            Py_CLEAR(result);
    }
    py_view_release(&x);
    py_view_release(&out);
    return result;
}

static PyObject *softmax(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    (void)module;
    return any_softmax(false, args, count, keywords);
}

static PyObject *log_softmax(PyObject *module, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    (void)module;
    return any_softmax(true, args, count, keywords);
}

/* Checks that `normalized_shape` is how the shape of x ends, and counts its axes. */
static bool count_axes(PyObject *normalized_shape, const om_tensor *x, int *count) {
    int64_t shape[OM_MAX_RANK];
    *count = 0;
    if (!py_parse_ints(normalized_shape, "normalized_shape", shape, count))
        return false;
    if (*count > 0 && *count <= x->rank &&
        memcmp(shape, x->shape + x->rank - *count, (size_t)*count * sizeof *shape) == 0)
        return true;
    PyObject *whole = py_tuple_of(x->shape, x->rank);
    if (whole)
        PyErr_Format(PyExc_ValueError,
                     "normalized_shape is %R, but must be one or more of the last lengths of x, "
                     "which has shape %R",
                     normalized_shape, whole);
    Py_XDECREF(whole);
    return false;
}

typedef struct norm_arguments {
    bool is_rms;
    PyObject *x, *normalized_shape, *weight, *bias, *eps, *out;
} norm_arguments;

static PyObject *any_norm(norm_arguments given) {
    /* PyTorch's default for RMS norm is the epsilon of the type that it computes in. */
    double eps = given.is_rms ? FLT_EPSILON : 1e-5;
    om_norm_options options = {0};
    py_view x, weight, bias, out;
    x.owner = weight.owner = bias.owner = out.owner = NULL;
    PyObject *result = NULL;
    if (py_parse_double(given.eps, "eps", &eps) && py_view_input(&x, given.x, "x") &&
        count_axes(given.normalized_shape, &x.tensor, &options.axis_count) &&
        (!is_given(given.weight) || py_view_input(&weight, given.weight, "weight")) &&
        (!is_given(given.bias) || py_view_input(&bias, given.bias, "bias")))
        result = view_output_like(&out, given.out, &x.tensor);
    if (result) {
        const om_tensor *w = is_given(given.weight) ? &weight.tensor : NULL;
        const om_tensor *b = is_given(given.bias) ? &bias.tensor : NULL;
        PyThreadState *thread = py_begin_call(om_tensor_elements(&x.tensor));
        const om_status status =
            given.is_rms ? om_rms_norm(&out.tensor, NULL, &x.tensor, w, eps, &options)
                         : om_layer_norm(&out.tensor, NULL, NULL, &x.tensor, w, b, eps, &options);
        if (!py_end_call(thread, status))
            Py_CLEAR(result);
    }
    py_view_release(&x);
    py_view_release(&weight);
    py_view_release(&bias);
    py_view_release(&out);
    return result;
}

static PyObject *layer_norm(PyObject *module, PyObject *const *args, Py_ssize_t count,
                            PyObject *keywords) {
    (void)module;
    enum { X, SHAPE, WEIGHT, BIAS, EPS, OUT, PARAMETERS };
    static const py_signature signature = {
        "layer_norm", 2, OUT, {"x", "normalized_shape", "weight", "bias", "eps", "out"}};
    PyObject *given[PARAMETERS];
    if (!py_parse_call(&signature, args, count, keywords, given))
        return NULL;
    return any_norm((norm_arguments){false, given[X], given[SHAPE], given[WEIGHT], given[BIAS],
                                     given[EPS], given[OUT]});
}

static PyObject *rms_norm(PyObject *module, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    (void)module;
    enum { X, SHAPE, WEIGHT, EPS, OUT, PARAMETERS };
    static const py_signature signature = {
        "rms_norm", 2, OUT, {"x", "normalized_shape", "weight", "eps", "out"}};
    PyObject *given[PARAMETERS];
    if (!py_parse_call(&signature, args, count, keywords, given))
        return NULL;
    return any_norm((norm_arguments){true, given[X], given[SHAPE], given[WEIGHT], NULL, given[EPS],
                                     given[OUT]});
}

#define DTYPES "x holds float32, bfloat16 or float16, as does the result. `out` may be x itself."

static PyMethodDef methods[] = {
    PY_FASTCALL("softmax", softmax,
                "softmax(x, dim=-1, *, axis=-1, out=None)\n--\n\n"
                "exp(x) / sum(exp(x)) along `dim`, for which `axis` is another name.\n\n" DTYPES),
    PY_FASTCALL("log_softmax", log_softmax,
                "log_softmax(x, dim=-1, *, axis=-1, out=None)\n--\n\n"
                "x - log(sum(exp(x))) along `dim`, for which `axis` is another name.\n\n" DTYPES),
    PY_FASTCALL(
        "layer_norm", layer_norm,
        "layer_norm(x, normalized_shape, weight=None, bias=None, eps=1e-05, *, out=None)\n--\n\n"
        "(x - mean) / sqrt(variance + eps) * weight + bias, over the last axes of x.\n\n"
        "Those axes, `weight` and `bias` have `normalized_shape`.\n" DTYPES),
    PY_FASTCALL(
        "rms_norm", rms_norm,
        "rms_norm(x, normalized_shape, weight=None, eps=None, *, out=None)\n--\n\n"
        "x / sqrt(mean(x^2) + eps) * weight, over the last axes of x.\n\n"
        "Those axes and `weight` have `normalized_shape`. The default eps is 2^-23.\n" DTYPES),
    {0},
};

PyMODINIT_FUNC PyInit__norm(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._norm", .m_size = -1,
                                     .m_methods = methods};
    return py_create_module(&definition);
}
