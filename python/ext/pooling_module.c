#include "pair.h"

#include <opmark/pooling.h>

enum { INPUT, KERNEL_SIZE, STRIDE, PADDING, DILATION, CEIL_MODE, WANTS_INDICES, OUT, PARAMETERS };

static const py_signature signature = {"max_pool2d",
                                       STRIDE,
                                       OUT,
                                       {"input", "kernel_size", "stride", "padding", "dilation",
                                        "ceil_mode", "return_indices", "out"}};

/* One integer serves for both sides. In C a 0 stands for a default, which Python must not allow. */
static bool parse_sides(PyObject *const *given, int parameter, int64_t least, int64_t sides[2]) {
    const char *name = signature.names[parameter];
    int64_t values[OM_MAX_RANK];
    int count = -1;
    if (!py_parse_ints(given[parameter], name, values, &count))
        return false;
    if ((count < 0 && parameter != KERNEL_SIZE) || (count == 0 && parameter == STRIDE))
        return true;
    if (count < 1 || count > 2 || values[0] < least || values[count - 1] < least) {
        PyErr_Format(PyExc_ValueError, "%s is %R; it must be one or two integers of at least %d",
                     name, given[parameter], (int)least);
        return false;
    }
    sides[0] = values[0];
    sides[1] = values[count - 1];
    return true;
}

static bool pool(const om_tensor *out, const om_tensor *indices, const om_tensor *x,
                 const om_pool2d_options *options) {
    PyThreadState *thread = py_begin_call(om_tensor_elements(x));
    return py_end_call(thread, om_max_pool2d(out, indices, x, options));
}

static PyObject *max_pool2d(PyObject *module, PyObject *const *args, Py_ssize_t count,
                            PyObject *keywords) {
    (void)module;
    PyObject *given[PARAMETERS];
    om_pool2d_options options = {0};
    bool wants_indices = false;
    if (!py_parse_call(&signature, args, count, keywords, given) ||
        !parse_sides(given, KERNEL_SIZE, 1, options.kernel_size) ||
        !parse_sides(given, STRIDE, 1, options.stride) ||
        !parse_sides(given, PADDING, 0, options.padding) ||
        !parse_sides(given, DILATION, 1, options.dilation) ||
        !py_parse_flag(given[CEIL_MODE], "ceil_mode", &options.ceil_mode) ||
        !py_parse_flag(given[WANTS_INDICES], "return_indices", &wants_indices))
        return NULL;
    PyObject *outs[2] = {given[OUT]}, *result = NULL, *places = NULL;
    if (wants_indices && !py_parse_out_pair(given[OUT], "values, indices", outs))
        return NULL;

    py_view x, out, indices;
    x.owner = out.owner = indices.owner = NULL;
    const om_device cpu = {OM_DEVICE_CPU, 0};
    int64_t shape[OM_MAX_RANK];
    if (py_view_input(&x, given[INPUT], "input") &&
        py_check(om_max_pool2d_shape(shape, &x.tensor, &options)))
        result = py_view_output(&out, outs[0], cpu, x.tensor.dtype, x.tensor.rank, shape);
    if (result && wants_indices)
        places = py_view_output(&indices, outs[1], cpu, OM_INT64, x.tensor.rank, shape);
    const bool ok = result && (places || !wants_indices) &&
                    pool(&out.tensor, places ? &indices.tensor : NULL, &x.tensor, &options);
    py_view_release(&x);
    py_view_release(&out);
    py_view_release(&indices);
    return py_one_or_pair(ok, result, places);
}

static PyMethodDef methods[] = {
    PY_FASTCALL("max_pool2d", max_pool2d,
                "max_pool2d(input, kernel_size, stride=None, padding=0, dilation=1, "
                "ceil_mode=False, return_indices=False, *, out=None)\n--\n\n"
                "The maximum of each window of the last two axes, as in PyTorch.\n\n"
                "`input` is float32, bfloat16 or float16. Each size is an integer or a pair\n"
                "(height, width), and `stride` defaults to `kernel_size`. With `return_indices`,\n"
                "the result and `out` are pairs (values, indices). An index is the int64\n"
                "row * width + column of the first maximum, or else of the last NaN."),
    {0},
};

PyMODINIT_FUNC PyInit__pooling(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._pooling",
                                     .m_size = -1, .m_methods = methods};
    return py_create_module(&definition);
}
