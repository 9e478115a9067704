/* The consumer's side of DLPack 0.x and 1.x. */
#include "dlpack.h"

#include <string.h>

enum { DL_CPU = 1 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1, DL_COPIED = 2 };

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

static om_dtype dtype_of(const dl_tensor *tensor) {
    static const uint8_t codes[OM_DTYPE_COUNT] = {
        [OM_BOOL] = DL_BOOL,     [OM_INT8] = DL_INT,          [OM_UINT8] = DL_UINT,
        [OM_INT16] = DL_INT,     [OM_UINT16] = DL_UINT,       [OM_INT32] = DL_INT,
        [OM_UINT32] = DL_UINT,   [OM_INT64] = DL_INT,         [OM_UINT64] = DL_UINT,
        [OM_FLOAT16] = DL_FLOAT, [OM_BFLOAT16] = DL_BFLOAT,   [OM_FLOAT32] = DL_FLOAT,
        [OM_FLOAT64] = DL_FLOAT, [OM_COMPLEX64] = DL_COMPLEX, [OM_COMPLEX128] = DL_COMPLEX};
    om_dtype dtype = 0;
    while (dtype < OM_DTYPE_COUNT && (codes[dtype] != tensor->code || tensor->lanes != 1 ||
                                      om_dtype_size(dtype) * 8 != tensor->bits))
        dtype++;
    return dtype;
}

/* PyTorch keeps negation as a flag on a view, and exports such a view with the wrong sign. */
static bool is_lazily_negated(PyObject *object) {
    PyObject *answer = PyObject_CallMethod(object, "is_neg", NULL);
    const bool negated = answer == Py_True;
    Py_XDECREF(answer);
    PyErr_Clear();
    return negated;
}

static PyObject *export_capsule(PyObject *object) {
    PyObject *method = PyObject_GetAttrString(object, "__dlpack__");
    PyObject *none = PyTuple_New(0);
    PyObject *keywords = Py_BuildValue("{s(ii)}", "max_version", 1, 0);
    PyObject *capsule = NULL;
    if (method && none && keywords) {
        capsule = PyObject_Call(method, none, keywords);
        if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { /* from before DLPack 1.0 */
            PyErr_Clear();
            capsule = PyObject_CallNoArgs(method);
        }
    }
    Py_XDECREF(method);
    Py_XDECREF(none);
    Py_XDECREF(keywords);
    return capsule;
}

/* Producers refuse with BufferError or RuntimeError; the package promises ValueError. */
static void explain_refusal(const char *name) {
    if (!PyErr_ExceptionMatches(PyExc_BufferError) && !PyErr_ExceptionMatches(PyExc_RuntimeError))
        return;
    PyObject *type, *reason, *traceback;
    PyErr_Fetch(&type, &reason, &traceback);
    PyErr_Format(PyExc_ValueError, "%s cannot be shared through DLPack: %S", name, reason);
    Py_XDECREF(type);
    Py_XDECREF(reason);
    Py_XDECREF(traceback);
}

static const dl_tensor *open_capsule(PyObject *capsule, const char *name, bool writable) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    const dl_versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (!managed)
        PyErr_Format(PyExc_TypeError, "%s.__dlpack__ gave no unused DLPack capsule", name);
    else if (managed->major != 1)
        PyErr_Format(PyExc_ValueError, "%s uses DLPack %u.%u; only 1.x is known", name,
                     managed->major, managed->minor);
    else if (writable && managed->flags & (DL_READ_ONLY | DL_COPIED))
        PyErr_Format(PyExc_ValueError, "%s is read-only", name);
    else
        return &managed->tensor;
    return NULL;
}

/* The capsule is held, not consumed: dropping it makes the producer call its own deleter, once. */
bool py_view_dlpack(py_view *view, PyObject *object, const char *name, bool writable) {
    if (is_lazily_negated(object)) {
        PyErr_Format(PyExc_ValueError, "%s is a lazily negated view; call resolve_neg() on it",
                     name);
        return false;
    }
    view->owner = export_capsule(object);
    if (!view->owner) {
        explain_refusal(name);
        return false;
    }
    const dl_tensor *tensor = open_capsule(view->owner, name, writable);
    if (!tensor)
        return false;
    if (tensor->device_type != DL_CPU) {
        PyErr_Format(PyExc_ValueError, "%s is not on the CPU (its DLPack device type is %d)", name,
                     (int)tensor->device_type);
        return false;
    }
    const om_dtype dtype = dtype_of(tensor);
    if (dtype == OM_DTYPE_COUNT) {
        PyErr_Format(PyExc_TypeError, "%s has an unsupported dtype (DLPack code %d, %d bits)", name,
                     tensor->code, tensor->bits * tensor->lanes);
        return false;
    }
    void *first = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    return py_check(
        om_tensor_init(&view->tensor, first, dtype, tensor->rank, tensor->shape, tensor->strides));
}
