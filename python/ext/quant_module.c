#include "binding.h"

#include <math.h>
#include <opmark/quant.h>

/* It holds the array object and not its data pointer, since an array can be reshaped or resized
 * between calls. */
typedef struct qtensor {
    PyObject_HEAD
    PyObject *values;
    om_quantization quantization;
} qtensor;

static PyTypeObject *qtensor_type;

static const struct {
    const char *name;
    om_dtype codes;
} code_types[] = {{"quint8", OM_UINT8}, {"qint8", OM_INT8}, {"qint32", OM_INT32}};
enum { CODE_TYPES = sizeof code_types / sizeof code_types[0] };

static bool parse_code_type(PyObject *object, om_dtype *dtype) {
    for (int k = 0; PyUnicode_Check(object) && k < CODE_TYPES; k++) {
        *dtype = code_types[k].codes;
        if (PyUnicode_CompareWithASCIIString(object, code_types[k].name) == 0)
            return true;
    }
    PyErr_Format(PyUnicode_Check(object) ? PyExc_ValueError : PyExc_TypeError,
                 "dtype must be 'quint8', 'qint8' or 'qint32', not %R", object);
    return false;
}

static bool parse_quantization(PyObject *scale, PyObject *zero_point, om_dtype codes,
                               om_quantization *quantization) {
    if (scale == Py_None || zero_point == Py_None) {
        PyErr_Format(PyExc_TypeError, "%s is None", scale == Py_None ? "scale" : "zero_point");
        return false;
    }
    double step = 0;
    int zero = 0;
    if (!py_parse_double(scale, "scale", &step) || !py_parse_int(zero_point, "zero_point", &zero))
        return false;
    *quantization = (om_quantization){(float)step, zero};
    if (step > 0 && isfinite(step) && !(quantization->scale > 0 && isfinite(quantization->scale))) {
        PyErr_Format(PyExc_ValueError, "scale is %R, which float32 cannot hold", scale);
        return false;
    }
    return py_check(om_quantization_check(codes, *quantization));
}

static PyObject *wrap(PyObject *values, om_quantization quantization) {
    qtensor *self = (qtensor *)PyType_GenericAlloc(qtensor_type, 0);
    if (self) {
        self->values = Py_NewRef(values);
        self->quantization = quantization;
    }
    return (PyObject *)self;
}

/* Keeping a NumPy view of the memory saves a DLPack exchange in every later call. */
static PyObject *wrap_view(const py_view *view, PyObject *source, om_quantization quantization) {
    if (view->tensor.device.kind != OM_DEVICE_CPU)
        return wrap(source, quantization);
    PyObject *array = py_view_as_array(view, source);
    PyObject *result = array ? wrap(array, quantization) : NULL;
    Py_XDECREF(array);
    return result;
}

static PyObject *qtensor_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)type;
    static char *names[] = {"values", "scale", "zero_point", NULL};
    PyObject *values, *scale, *zero_point, *result = NULL;
    om_quantization quantization;
    py_view codes;
    codes.owner = NULL;
    if (PyArg_ParseTupleAndKeywords(args, keywords, "OOO:QTensor", names, &values, &scale,
                                    &zero_point) &&
        py_view_input(&codes, values, "values") &&
        parse_quantization(scale, zero_point, codes.tensor.dtype, &quantization))
        result = wrap_view(&codes, values, quantization);
    py_view_release(&codes);
    return result;
}

static int qtensor_traverse(qtensor *self, visitproc visit, void *arg) {
    Py_VISIT(self->values);
    Py_VISIT(qtensor_type);
    return 0;
}

static void qtensor_free(qtensor *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->values);
    PyObject_GC_Del(self);
    Py_DECREF(qtensor_type);
}

static PyObject *get_values(qtensor *self, void *unused) {
    (void)unused;
    return Py_NewRef(self->values);
}

static PyObject *get_scale(qtensor *self, void *unused) {
    (void)unused;
    return PyFloat_FromDouble(self->quantization.scale);
}

static PyObject *get_zero_point(qtensor *self, void *unused) {
    (void)unused;
    return PyLong_FromLong(self->quantization.zero_point);
}

static PyObject *get_shape(qtensor *self, void *unused) {
    (void)unused;
    return PyObject_GetAttrString(self->values, "shape");
}

static PyObject *get_dtype(qtensor *self, void *unused) {
    (void)unused;
    py_view codes;
    codes.owner = NULL;
    PyObject *name = NULL;
    if (py_view_input(&codes, self->values, "values") &&
        py_check(om_quantization_check(codes.tensor.dtype, self->quantization)))
        for (int k = 0; k < CODE_TYPES; k++)
            if (code_types[k].codes == codes.tensor.dtype)
                name = PyUnicode_FromString(code_types[k].name);
    py_view_release(&codes);
    return name;
}

static PyObject *qtensor_reduce(qtensor *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("O(Odi)", qtensor_type, self->values, (double)self->quantization.scale,
                         self->quantization.zero_point);
}

static PyObject *qtensor_repr(qtensor *self) {
    PyObject *scale = get_scale(self, NULL);
    PyObject *text = scale
                         ? PyUnicode_FromFormat("QTensor(%R, scale=%R, zero_point=%d)",
                                                self->values, scale, self->quantization.zero_point)
                         : NULL;
    Py_XDECREF(scale);
    return text;
}

static bool is_qtensor(PyObject *object) {
    return Py_IS_TYPE(object, qtensor_type);
}

static om_quantization quantization_of(PyObject *object) {
    return ((qtensor *)object)->quantization;
}

static bool view_codes(py_view *view, PyObject *object, const char *name) {
    if (is_qtensor(object))
        return py_view_input(view, ((qtensor *)object)->values, name);
    PyErr_Format(PyExc_TypeError, "%s must be a QTensor, not %R", name, Py_TYPE(object));
    return false;
}

/* Integers, as in a plain list of numbers, become float32. */
static bool view_reals(py_view *view, PyObject *x) {
    if (!py_view_input(view, x, "x"))
        return false;
    if (view->tensor.dtype > OM_UINT64 || view->tensor.device.kind != OM_DEVICE_CPU)
        return true;
    PyObject *source = Py_NewRef(PyCapsule_CheckExact(view->owner) ? x : view->owner);
    py_view_release(view);
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *reals = numpy ? PyObject_CallMethod(numpy, "asarray", "Os", source, "float32") : NULL;
    const bool viewed = reals && py_view_input(view, reals, "x");
    Py_DECREF(source);
    Py_XDECREF(numpy);
    Py_XDECREF(reals);
    return viewed;
}

static bool check_code_type(const om_tensor *out, om_dtype dtype) {
    if (out->dtype != dtype)
        PyErr_Format(PyExc_TypeError, "out is %s; it must be %s", om_dtype_name(out->dtype),
                     om_dtype_name(dtype));
    return out->dtype == dtype;
}

static PyObject *quantize(PyObject *module, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    (void)module;
    enum { X, SCALE, ZERO_POINT, DTYPE, OUT, PARAMETERS };
    static const py_signature signature = {
        "quantize", 4, 4, {"x", "scale", "zero_point", "dtype", "out"}};
    PyObject *given[PARAMETERS], *codes = NULL, *result = NULL;
    om_quantization quantization;
    om_dtype dtype;
    py_view x, out;
    x.owner = out.owner = NULL;
    if (py_parse_call(&signature, args, count, keywords, given) &&
        parse_code_type(given[DTYPE], &dtype) &&
        parse_quantization(given[SCALE], given[ZERO_POINT], dtype, &quantization) &&
        view_reals(&x, given[X]))
        codes =
            py_view_output(&out, given[OUT], x.tensor.device, dtype, x.tensor.rank, x.tensor.shape);
    if (codes && check_code_type(&out.tensor, dtype)) {
        PyThreadState *thread = py_begin_call(om_tensor_elements(&x.tensor));
        if (py_end_call(thread, om_quantize(&x.tensor, quantization, &out.tensor)))
            result = wrap_view(&out, codes, quantization);
    }
    Py_XDECREF(codes);
    py_view_release(&x);
    py_view_release(&out);
    return result;
}

static PyObject *dequantize(PyObject *module, PyObject *const *args, Py_ssize_t count,
                            PyObject *keywords) {
    (void)module;
    enum { Q, OUT, PARAMETERS };
    static const py_signature signature = {"dequantize", 1, 1, {"q", "out"}};
    PyObject *given[PARAMETERS], *result = NULL;
    py_view q, out;
    q.owner = out.owner = NULL;
    if (py_parse_call(&signature, args, count, keywords, given) && view_codes(&q, given[Q], "q"))
        result = py_view_output(&out, given[OUT], q.tensor.device, OM_FLOAT32, q.tensor.rank,
                                q.tensor.shape);
    if (result) {
        PyThreadState *thread = py_begin_call(om_tensor_elements(&q.tensor));
        if (!py_end_call(thread, om_dequantize(&q.tensor, quantization_of(given[Q]), &out.tensor)))
            Py_CLEAR(result);
    }
    py_view_release(&q);
    py_view_release(&out);
    return result;
}

static PyObject *compare_tensors(om_comparison comparison, const om_tensor *a,
                                 om_quantization quantization, PyObject *other, PyObject *given) {
    PyObject *result = NULL;
    int64_t shape[OM_MAX_RANK];
    int rank = 0;
    py_view b, out;
    b.owner = out.owner = NULL;
    if (view_codes(&b, other, "b") && py_check(om_qcompare_shape(a, &b.tensor, &rank, shape)))
        result = py_view_output(&out, given, a->device, OM_BOOL, rank, shape);
    if (result) {
        PyThreadState *thread = py_begin_call(om_tensor_elements(&out.tensor));
        if (!py_end_call(thread, om_qcompare(comparison, a, quantization, &b.tensor,
                                             quantization_of(other), &out.tensor)))
            Py_CLEAR(result);
    }
    py_view_release(&b);
    py_view_release(&out);
    return result;
}

/* float() would take an array of one element for a scalar, and drop an imaginary part. */
static bool parse_scalar(PyObject *object, double *value) {
    if (PyFloat_Check(object) || PyLong_Check(object))
        return py_parse_double(object, "b", value);
    py_view view;
    view.owner = NULL;
    const bool real = py_view_input(&view, object, "b") && view.tensor.rank == 0 &&
                      view.tensor.dtype < OM_COMPLEX64;
    py_view_release(&view);
    if (!real)
        PyErr_Format(PyExc_TypeError, "b must be a QTensor or a real number, not %R",
                     Py_TYPE(object));
    return real && py_parse_double(object, "b", value);
}

static PyObject *compare_scalar(om_comparison comparison, const om_tensor *a,
                                om_quantization quantization, PyObject *other, PyObject *given) {
    PyObject *result = NULL;
    double b = 0;
    py_view out;
    out.owner = NULL;
    if (parse_scalar(other, &b))
        result = py_view_output(&out, given, a->device, OM_BOOL, a->rank, a->shape);
    if (result) {
        PyThreadState *thread = py_begin_call(om_tensor_elements(a));
        if (!py_end_call(thread,
                         om_qcompare_scalar(comparison, a, quantization, (float)b, &out.tensor)))
            Py_CLEAR(result);
    }
    py_view_release(&out);
    return result;
}

static PyObject *compare(om_comparison comparison, PyObject *a, PyObject *b, PyObject *out) {
    PyObject *result = NULL;
    py_view codes;
    codes.owner = NULL;
    if (view_codes(&codes, a, "a"))
        result = (is_qtensor(b) ? compare_tensors : compare_scalar)(comparison, &codes.tensor,
                                                                    quantization_of(a), b, out);
    py_view_release(&codes);
    return result;
}

/* Any other operand is an error, since Python would fall back on comparing identities. */
static PyObject *qtensor_compare(PyObject *self, PyObject *other, int operation) {
    static const om_comparison comparisons[] = {[Py_LT] = OM_LT, [Py_LE] = OM_LE, [Py_EQ] = OM_EQ,
                                                [Py_NE] = OM_NE, [Py_GT] = OM_GT, [Py_GE] = OM_GE};
    if (other == Py_None)
        Py_RETURN_NOTIMPLEMENTED;
    return compare(comparisons[operation], self, other, NULL);
}

/* As in NumPy, only a tensor of one element has a truth value: whether that element is not 0. */
static int qtensor_bool(PyObject *self) {
    py_view codes;
    codes.owner = NULL;
    const int64_t elements = view_codes(&codes, self, "q") ? om_tensor_elements(&codes.tensor) : -1;
    py_view_release(&codes);
    if (elements != 1) {
        if (elements >= 0)
            PyErr_Format(PyExc_ValueError,
                         "the truth value of a QTensor of %lld elements is ambiguous; use "
                         "(q != 0).any() or (q != 0).all()",
                         (long long)elements);
        return -1;
    }
    PyObject *zero = PyLong_FromLong(0);
    PyObject *nonzero = zero ? compare(OM_NE, self, zero, NULL) : NULL;
    const int truth = nonzero ? PyObject_IsTrue(nonzero) : -1;
    Py_XDECREF(zero);
    Py_XDECREF(nonzero);
    return truth;
}

/* By identity, as for PyTorch's tensors. */
static Py_hash_t qtensor_hash(PyObject *self) {
    return (Py_hash_t)((uintptr_t)self / sizeof(void *));
}

/* Without this, NumPy would compare each of its own elements with the whole QTensor. */
static PyObject *get_array_priority(qtensor *self, void *unused) {
    (void)self, (void)unused;
    return PyFloat_FromDouble(1000);
}

#define COMPARISON(name, comparison)                                                 \
    static PyObject *name(PyObject *module, PyObject *const *args, Py_ssize_t count, \
                          PyObject *keywords) {                                      \
        (void)module;                                                                \
        static const py_signature signature = {#name, 2, 2, {"a", "b", "out"}};      \
        PyObject *given[3];                                                          \
        return py_parse_call(&signature, args, count, keywords, given)               \
                   ? compare(comparison, given[0], given[1], given[2])               \
                   : NULL;                                                           \
    }

COMPARISON(eq, OM_EQ)
COMPARISON(ne, OM_NE)
COMPARISON(lt, OM_LT)
COMPARISON(gt, OM_GT)
COMPARISON(le, OM_LE)
COMPARISON(ge, OM_GE)

#define COMPARISON_METHOD(name, sign)                                                     \
    PY_FASTCALL(#name, name,                                                              \
                #name "(a, b, *, out=None)\n--\n\nWhere a " sign " b, by float32 value. " \
                      "`a` is a QTensor; `b` is another, or a real number.")

static PyMethodDef methods[] = {
    PY_FASTCALL("quantize", quantize,
                "quantize(x, scale, zero_point, dtype, *, out=None)\n--\n\n"
                "The QTensor of clamp(round(x / scale) + zero_point), with `out` as its values."),
    PY_FASTCALL("dequantize", dequantize,
                "dequantize(q, *, out=None)\n--\n\n(q.values - zero_point) * scale, as float32."),
    COMPARISON_METHOD(eq, "=="),
    COMPARISON_METHOD(ne, "!="),
    COMPARISON_METHOD(lt, "<"),
    COMPARISON_METHOD(gt, ">"),
    COMPARISON_METHOD(le, "<="),
    COMPARISON_METHOD(ge, ">="),
    {0},
};

static PyGetSetDef qtensor_properties[] = {
    {"values", (getter)get_values, NULL, "The codes, as a NumPy array.", NULL},
    {"scale", (getter)get_scale, NULL, "The step between codes, rounded to float32.", NULL},
    {"zero_point", (getter)get_zero_point, NULL, "The code that stands for 0.", NULL},
    {"dtype", (getter)get_dtype, NULL, "'quint8', 'qint8' or 'qint32'.", NULL},
    {"shape", (getter)get_shape, NULL, "The shape of `values`.", NULL},
    {"__array_priority__", (getter)get_array_priority, NULL, NULL, NULL},
    {0},
};

static PyMethodDef qtensor_methods[] = {
    {"__reduce__", (PyCFunction)qtensor_reduce, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot qtensor_slots[] = {
    {Py_tp_doc, "QTensor(values, scale, zero_point)\n--\n\n"
                "Codes of dtype uint8, int8 or int32, held without a copy, and what they mean."},
    {Py_tp_new, qtensor_new},
    {Py_tp_traverse, qtensor_traverse},
    {Py_tp_dealloc, qtensor_free},
    {Py_tp_repr, qtensor_repr},
    {Py_tp_richcompare, qtensor_compare},
    {Py_nb_bool, qtensor_bool},
    {Py_tp_hash, qtensor_hash},
    {Py_tp_getset, qtensor_properties},
    {Py_tp_methods, qtensor_methods},
    {0},
};

PyMODINIT_FUNC PyInit__quant(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._quant", .m_size = -1,
                                     .m_methods = methods};
    static PyType_Spec spec = {"opmark._quant.QTensor", sizeof(qtensor), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE,
                               qtensor_slots};
    PyObject *module = py_create_module(&definition);
    qtensor_type = module ? (PyTypeObject *)PyType_FromSpec(&spec) : NULL;
    if (!qtensor_type || PyModule_AddType(module, qtensor_type) < 0)
        Py_CLEAR(module);
    return module;
}
