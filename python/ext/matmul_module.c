#include "binding.h"

#include <opmark/matmul.h>

/* Raises ValueError. `format` takes the two shapes. */
static bool refuse_shapes(const char *format, const om_tensor *first, const om_tensor *second) {
    PyObject *one = py_tuple_of(first->shape, first->rank);
    PyObject *other = one ? py_tuple_of(second->shape, second->rank) : NULL;
    if (other)
        PyErr_Format(PyExc_ValueError, format, one, other);
    Py_XDECREF(one);
    Py_XDECREF(other);
    return false;
}

/* Counts from the last axis, which is 0. A tensor broadcasts as if its missing axes had length 1.
 */
static int64_t length_from_end(const om_tensor *tensor, int back) {
    return back < tensor->rank ? tensor->shape[tensor->rank - 1 - back] : 1;
}

/* NumPy's rule. Sets only the rank and the shape of `result`. */
static bool find_shape(om_tensor *result, const om_tensor *a, const om_tensor *b) {
    if (a->rank == 0 || b->rank == 0)
        return refuse_shapes("a has shape %R and b has shape %R, but each needs an axis", a, b);
    if (length_from_end(a, 0) != length_from_end(b, b->rank > 1))
        return refuse_shapes("a has shape %R and b has shape %R, but a must have as many columns "
                             "as b has rows",
                             a, b);
    result->rank = 0;
    for (int back = Py_MAX(a->rank, b->rank) - 1; back >= 2; back--) {
        const int64_t of_a = length_from_end(a, back), of_b = length_from_end(b, back);
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return refuse_shapes("a has shape %R and b has shape %R, whose leading axes do not "
                                 "broadcast",
                                 a, b);
        result->shape[result->rank++] = of_a == 1 ? of_b : of_a;
    }
    if (a->rank > 1)
        result->shape[result->rank++] = length_from_end(a, 1);
    if (b->rank > 1)
        result->shape[result->rank++] = length_from_end(b, 0);
    return true;
}

/* Whether `tensor` has the shape of `result`, or else broadcasts to it if that is allowed. */
static bool fits(const om_tensor *tensor, const om_tensor *result, bool may_broadcast) {
    bool same = may_broadcast ? tensor->rank <= result->rank : tensor->rank == result->rank;
    for (int back = 0; same && back < tensor->rank; back++) {
        const int64_t length = length_from_end(tensor, back);
        same = length == length_from_end(result, back) || (may_broadcast && length == 1);
    }
    return same;
}

/* Adds an axis of length 1, so that `back` axes follow it. */
static void insert_axis(om_tensor *tensor, int back) {
    if (!tensor || tensor->rank < back)
        return;
    int axis = tensor->rank++;
    for (; back > 0; back--, axis--) {
        tensor->shape[axis] = tensor->shape[axis - 1];
        tensor->strides[axis] = tensor->strides[axis - 1];
    }
    tensor->shape[axis] = 1;
    tensor->strides[axis] = 0;
}

static bool multiply(om_tensor *out, om_tensor *a, om_tensor *b, om_tensor *bias) {
    if (b->rank == 1) {
        insert_axis(b, 0);
        insert_axis(out, 0);
        insert_axis(bias, 0);
    }
    if (a->rank == 1) {
        insert_axis(a, 1);
        insert_axis(out, 1);
        insert_axis(bias, 1);
    }
    /* A kernel does about eight multiplications in the time that others take for an element. */
    const double work = (double)om_tensor_elements(out) * ((double)length_from_end(a, 0) / 8 + 1);
    PyThreadState *thread = py_begin_call(work < INT32_MAX ? (int64_t)work : INT32_MAX);
    return py_end_call(thread, om_matmul(out, a, b, bias, NULL));
}

static PyObject *matmul(PyObject *module, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    (void)module;
    enum { A, B, BIAS, OUT, PARAMETERS };
    static const py_signature signature = {"matmul", 2, OUT, {"a", "b", "bias", "out"}};
    PyObject *given[PARAMETERS];
    if (!py_parse_call(&signature, args, count, keywords, given))
        return NULL;
    const bool has_bias = given[BIAS] && given[BIAS] != Py_None;

    py_view a, b, bias, out;
    a.owner = b.owner = bias.owner = out.owner = NULL;
    om_tensor wanted;
    PyObject *result = NULL;
    if (py_view_input(&a, given[A], "a") && py_view_input(&b, given[B], "b") &&
        (!has_bias || py_view_input(&bias, given[BIAS], "bias")) &&
        find_shape(&wanted, &a.tensor, &b.tensor) &&
        (!has_bias || fits(&bias.tensor, &wanted, true) ||
         refuse_shapes("bias has shape %R, which does not broadcast to the result's %R",
                       &bias.tensor, &wanted)))
        result = py_view_output(&out, given[OUT], (om_device){OM_DEVICE_CPU, 0}, a.tensor.dtype,
                                wanted.rank, wanted.shape);
    if (result &&
        !(fits(&out.tensor, &wanted, false)
              ? multiply(&out.tensor, &a.tensor, &b.tensor, has_bias ? &bias.tensor : NULL)
              : refuse_shapes("out has shape %R, but must have %R", &out.tensor, &wanted)))
        Py_CLEAR(result);
    py_view_release(&a);
    py_view_release(&b);
    py_view_release(&bias);
    py_view_release(&out);
    return result;
}

static PyMethodDef methods[] = {
    PY_FASTCALL("matmul", matmul,
                "matmul(a, b, bias=None, *, out=None)\n--\n\n"
                "The matrix product a @ b, plus `bias`, which broadcasts to the result.\n\n"
                "Shapes follow numpy.matmul. All arrays have one dtype: float32, bfloat16 or\n"
                "float16. Sums are kept in float32 and rounded once. Any strides are accepted, so\n"
                "a linear layer is matmul(x, weight.T, bias). `out` may not overlap an input."),
    {0},
};

PyMODINIT_FUNC PyInit__matmul(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._matmul",
                                     .m_size = -1, .m_methods = methods};
    return py_create_module(&definition);
}
