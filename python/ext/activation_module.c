#include "binding.h"

#include <opmark/activation.h>

typedef om_status activation(const om_tensor *, const om_tensor *, const om_activation_options *);

static PyObject *apply(activation *function, PyObject *given_x, PyObject *given_out) {
    py_view x, out;
    x.owner = out.owner = NULL;
    PyObject *result = NULL;
    if (py_view_input(&x, given_x, "x"))
        result = py_view_output(&out, given_out, x.tensor.device, x.tensor.dtype, x.tensor.rank,
                                x.tensor.shape);
    if (result) {
        PyThreadState *thread = py_begin_call(om_tensor_elements(&x.tensor));
        if (!py_end_call(thread, function(&out.tensor, &x.tensor, NULL)))
            Py_CLEAR(result);
    }
    py_view_release(&x);
    py_view_release(&out);
    return result;
}

static bool is_text(PyObject *object, const char *text) {
    return PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, text) == 0;
}

static PyObject *call_gelu(PyObject *module, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    (void)module;
    enum { X, APPROXIMATE, OUT, PARAMETERS };
    static const py_signature signature = {"gelu", 1, OUT, {"x", "approximate", "out"}};
    PyObject *given[PARAMETERS];
    if (!py_parse_call(&signature, args, count, keywords, given))
        return NULL;
    if (!given[APPROXIMATE] || is_text(given[APPROXIMATE], "none"))
        return apply(om_gelu, given[X], given[OUT]);
    if (is_text(given[APPROXIMATE], "tanh"))
        return apply(om_gelu_tanh, given[X], given[OUT]);
    return PyErr_Format(PyUnicode_Check(given[APPROXIMATE]) ? PyExc_ValueError : PyExc_TypeError,
                        "approximate must be 'none' or 'tanh', not %R", given[APPROXIMATE]);
}

#define DEFINE_CALL(name)                                                                   \
    static PyObject *call_##name(PyObject *module, PyObject *const *args, Py_ssize_t count, \
                                 PyObject *keywords) {                                      \
        (void)module;                                                                       \
        static const py_signature signature = {#name, 1, 1, {"x", "out"}};                  \
        PyObject *given[2];                                                                 \
        return py_parse_call(&signature, args, count, keywords, given)                      \
                   ? apply(om_##name, given[0], given[1])                                   \
                   : NULL;                                                                  \
    }

DEFINE_CALL(silu)
DEFINE_CALL(tanh)
DEFINE_CALL(sigmoid)

#define DTYPES \
    "\n\nx holds float32, bfloat16 or float16, as does the result. `out` may be x itself."

static PyMethodDef methods[] = {
    PY_FASTCALL(
        "gelu", call_gelu,
        "gelu(x, approximate='none', *, out=None)\n--\n\n"
        "x (1 + erf(x / sqrt(2))) / 2, or its usual tanh form if `approximate` is 'tanh'." DTYPES),
    PY_FASTCALL("silu", call_silu, "silu(x, *, out=None)\n--\n\nx / (1 + exp(-x))." DTYPES),
    PY_FASTCALL("tanh", call_tanh, "tanh(x, *, out=None)\n--\n\nThe hyperbolic tangent." DTYPES),
    PY_FASTCALL("sigmoid", call_sigmoid,
                "sigmoid(x, *, out=None)\n--\n\n1 / (1 + exp(-x))." DTYPES),
    {0},
};

PyMODINIT_FUNC PyInit__activation(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._activation",
                                     .m_size = -1, .m_methods = methods};
    return py_create_module(&definition);
}
