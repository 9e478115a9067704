#include "binding.h"
#include "pair.h"

#include <opmark/spatial.h>

static bool has_rank(const py_view *view, const char *name, int rank, const char *form) {
    if (view->tensor.rank != rank)
        PyErr_Format(PyExc_ValueError, "%s has rank %d, but must have shape %s", name,
                     view->tensor.rank, form);
    return view->tensor.rank == rank;
}

static bool view_grid(py_view *view, PyObject *object, const char *name) {
    return py_view_input(view, object, name) && has_rank(view, name, 4, "(N, H, W, 2)");
}

static bool parse_size(PyObject *object, int64_t *height, int64_t *width) {
    int64_t sides[OM_MAX_RANK];
    int count = 0;
    if (!py_parse_ints(object, "size", sides, &count))
        return false;
    if (count != 2 || sides[0] < 0 || sides[1] < 0) {
        PyErr_Format(PyExc_ValueError, "size is %R; it must be (H, W), with neither negative",
                     object);
        return false;
    }
    *height = sides[0];
    *width = sides[1];
    return true;
}

static bool parse_padding(PyObject *object, om_padding *padding) {
    static const char *const names[] = {[OM_PADDING_ZEROS] = "zeros",
                                        [OM_PADDING_BORDER] = "border",
                                        [OM_PADDING_REFLECTION] = "reflection"};
    *padding = OM_PADDING_ZEROS;
    if (!object)
        return true;
    for (; PyUnicode_Check(object) && *padding <= OM_PADDING_REFLECTION; ++*padding)
        if (PyUnicode_CompareWithASCIIString(object, names[*padding]) == 0)
            return true;
    PyErr_Format(PyUnicode_Check(object) ? PyExc_ValueError : PyExc_TypeError,
                 "padding is %R; it must be 'zeros', 'border' or 'reflection'", object);
    return false;
}

typedef om_status grid_function(const om_tensor *in, const om_tensor *out, bool align_corners);

/* `options` are the arguments align_corners and out. */
static PyObject *run_grid(grid_function *function, const py_view *in, PyObject *const *options,
                          int rank, const int64_t *shape) {
    bool align_corners = true;
    if (!py_parse_flag(options[0], "align_corners", &align_corners))
        return NULL;
    py_view out;
    out.owner = NULL;
    PyObject *result =
        py_view_output(&out, options[1], in->tensor.device, in->tensor.dtype, rank, shape);
    /* The shape of an affine grid is read from the output alone. */
    for (int axis = 1; result && function == om_affine_grid && axis < 3; axis++) {
        if (out.tensor.rank == rank && out.tensor.shape[axis] != shape[axis]) {
            PyErr_Format(PyExc_ValueError, "out must have shape (%lld, %lld, %lld, 2)",
                         (long long)shape[0], (long long)shape[1], (long long)shape[2]);
            Py_CLEAR(result);
        }
    }
    if (result) {
        PyThreadState *thread =
            py_begin_call(om_tensor_elements(&in->tensor) + om_tensor_elements(&out.tensor));
        if (!py_end_call(thread, function(&in->tensor, &out.tensor, align_corners)))
            Py_CLEAR(result);
    }
    py_view_release(&out);
    return result;
}

static PyObject *affine_grid(PyObject *module, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    (void)module;
    static const py_signature signature = {
        "affine_grid", 2, 3, {"theta", "size", "align_corners", "out"}};
    PyObject *values[4], *result = NULL;
    py_view theta;
    theta.owner = NULL;
    int64_t height, width;
    if (py_parse_call(&signature, args, count, keywords, values) &&
        py_view_input(&theta, values[0], "theta") && has_rank(&theta, "theta", 3, "(N, 2, 3)") &&
        parse_size(values[1], &height, &width))
        result = run_grid(om_affine_grid, &theta, values + 2, 4,
                          (int64_t[]){theta.tensor.shape[0], height, width, 2});
    py_view_release(&theta);
    return result;
}

static PyObject *affine_grid_backward(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                      PyObject *keywords) {
    (void)module;
    static const py_signature signature = {
        "affine_grid_backward", 1, 2, {"grad", "align_corners", "out"}};
    PyObject *values[3], *result = NULL;
    py_view grad;
    grad.owner = NULL;
    if (py_parse_call(&signature, args, count, keywords, values) &&
        view_grid(&grad, values[0], "grad"))
        result = run_grid(om_affine_grid_backward, &grad, values + 1, 3,
                          (int64_t[]){grad.tensor.shape[0], 2, 3});
    py_view_release(&grad);
    return result;
}

static PyObject *warp_grid(PyObject *module, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    (void)module;
    static const py_signature signature = {"warp_grid", 1, 2, {"flow", "align_corners", "out"}};
    PyObject *values[3], *result = NULL;
    py_view flow;
    flow.owner = NULL;
    const int64_t *shape = flow.tensor.shape;
    if (py_parse_call(&signature, args, count, keywords, values) &&
        py_view_input(&flow, values[0], "flow") && has_rank(&flow, "flow", 4, "(N, 2, H, W)"))
        result = run_grid(om_warp_grid, &flow, values + 1, 4,
                          (int64_t[]){shape[0], shape[2], shape[3], 2});
    py_view_release(&flow);
    return result;
}

static PyObject *warp_grid_backward(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                    PyObject *keywords) {
    (void)module;
    static const py_signature signature = {
        "warp_grid_backward", 1, 2, {"grad", "align_corners", "out"}};
    PyObject *values[3], *result = NULL;
    py_view grad;
    grad.owner = NULL;
    const int64_t *shape = grad.tensor.shape;
    if (py_parse_call(&signature, args, count, keywords, values) &&
        view_grid(&grad, values[0], "grad"))
        result = run_grid(om_warp_grid_backward, &grad, values + 1, 4,
                          (int64_t[]){shape[0], 2, shape[1], shape[2]});
    py_view_release(&grad);
    return result;
}

typedef struct sampling {
    py_view x, grid;
    om_padding padding;
    bool align_corners;
} sampling;

/* From the arguments x, grid, padding and align_corners. End with release_sampling. */
static bool parse_sampling(sampling *call, PyObject *const *values) {
    call->x.owner = call->grid.owner = NULL;
    call->align_corners = true;
    return py_view_input(&call->x, values[0], "x") && has_rank(&call->x, "x", 4, "(N, C, H, W)") &&
           view_grid(&call->grid, values[1], "grid") && parse_padding(values[2], &call->padding) &&
           py_parse_flag(values[3], "align_corners", &call->align_corners);
}

static void release_sampling(sampling *call) {
    py_view_release(&call->x);
    py_view_release(&call->grid);
}

static PyObject *bilinear_sample(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                 PyObject *keywords) {
    (void)module;
    static const py_signature signature = {
        "bilinear_sample", 2, 4, {"x", "grid", "padding", "align_corners", "out"}};
    PyObject *values[5], *result = NULL;
    if (!py_parse_call(&signature, args, count, keywords, values))
        return NULL;
    sampling call;
    py_view out;
    out.owner = NULL;
    const om_tensor *x = &call.x.tensor, *grid = &call.grid.tensor;
    if (parse_sampling(&call, values))
        result =
            py_view_output(&out, values[4], x->device, x->dtype, 4,
                           (int64_t[]){x->shape[0], x->shape[1], grid->shape[1], grid->shape[2]});
    if (result) {
        PyThreadState *thread = py_begin_call(om_tensor_elements(&out.tensor));
        if (!py_end_call(
                thread, om_bilinear_sample(x, grid, &out.tensor, call.padding, call.align_corners)))
            Py_CLEAR(result);
    }
    py_view_release(&out);
    release_sampling(&call);
    return result;
}

static PyObject *bilinear_sample_backward(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                          PyObject *keywords) {
    (void)module;
    static const py_signature signature = {
        "bilinear_sample_backward", 3, 5, {"grad", "x", "grid", "padding", "align_corners", "out"}};
    PyObject *values[6], *outs[2], *for_x = NULL, *for_grid = NULL, *result = NULL;
    if (!py_parse_call(&signature, args, count, keywords, values))
        return NULL;
    sampling call;
    py_view grad, grad_x, grad_grid;
    grad.owner = grad_x.owner = grad_grid.owner = NULL;
    const om_tensor *x = &call.x.tensor, *grid = &call.grid.tensor;
    if (parse_sampling(&call, values + 1) && py_view_input(&grad, values[0], "grad") &&
        py_parse_out_pair(values[5], "grad_x, grad_grid", outs))
        for_x = py_view_output(&grad_x, outs[0], x->device, x->dtype, 4, x->shape);
    if (for_x)
        for_grid = py_view_output(&grad_grid, outs[1], x->device, x->dtype, 4, grid->shape);
    if (for_grid) {
        PyThreadState *thread =
            py_begin_call(om_tensor_elements(&grad.tensor) + om_tensor_elements(x));
        if (py_end_call(thread, om_bilinear_sample_backward(&grad.tensor, x, grid, &grad_x.tensor,
                                                            &grad_grid.tensor, call.padding,
                                                            call.align_corners)))
            result = PyTuple_Pack(2, for_x, for_grid);
    }
    Py_XDECREF(for_x);
    Py_XDECREF(for_grid);
    py_view_release(&grad);
    py_view_release(&grad_x);
    py_view_release(&grad_grid);
    release_sampling(&call);
    return result;
}

static PyMethodDef methods[] = {
    PY_FASTCALL("affine_grid", affine_grid,
                "affine_grid(theta, size, align_corners=True, *, out=None)\n--\n\n"
                "The (N, H, W, 2) grid that the (N, 2, 3) matrices make of the pixel centres of\n"
                "an image of size (H, W)."),
    PY_FASTCALL("affine_grid_backward", affine_grid_backward,
                "affine_grid_backward(grad, align_corners=True, *, out=None)\n--\n\n"
                "The gradient of theta, from that of the grid."),
    PY_FASTCALL("warp_grid", warp_grid,
                "warp_grid(flow, align_corners=True, *, out=None)\n--\n\n"
                "The (N, H, W, 2) grid of pixel centres moved by an (N, 2, H, W) flow, in pixels."),
    PY_FASTCALL("warp_grid_backward", warp_grid_backward,
                "warp_grid_backward(grad, align_corners=True, *, out=None)\n--\n\n"
                "The gradient of the flow, from that of the grid."),
    PY_FASTCALL("bilinear_sample", bilinear_sample,
                "bilinear_sample(x, grid, padding='zeros', align_corners=True, *, out=None)\n--\n\n"
                "Interpolate (N, C, H, W) images at the points of an (N, Ho, Wo, 2) grid.\n"
                "padding is 'zeros', 'border' or 'reflection'."),
    PY_FASTCALL("bilinear_sample_backward", bilinear_sample_backward,
                "bilinear_sample_backward(grad, x, grid, padding='zeros', align_corners=True, *, "
                "out=None)\n--\n\n"
                "The gradients (grad_x, grad_grid), from that of the samples. out is such a pair."),
    {0},
};

PyMODINIT_FUNC PyInit__spatial(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._spatial",
                                     .m_size = -1, .m_methods = methods};
    return py_create_module(&definition);
}
