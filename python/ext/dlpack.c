/* DLPack 0.x and 1.x. */
#include "dlpack.h"

#include "frameworks.h"

#include <opmark/cuda.h>
#include <stdlib.h>

enum { DL_CPU = 1, DL_CUDA = 2, DL_LEGACY_STREAM = 1 };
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

typedef struct dl_legacy {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_legacy *);
} dl_legacy;

static const uint8_t codes[OM_DTYPE_COUNT] = {
    [OM_BOOL] = DL_BOOL,     [OM_INT8] = DL_INT,          [OM_UINT8] = DL_UINT,
    [OM_INT16] = DL_INT,     [OM_UINT16] = DL_UINT,       [OM_INT32] = DL_INT,
    [OM_UINT32] = DL_UINT,   [OM_INT64] = DL_INT,         [OM_UINT64] = DL_UINT,
    [OM_FLOAT16] = DL_FLOAT, [OM_BFLOAT16] = DL_BFLOAT,   [OM_FLOAT32] = DL_FLOAT,
    [OM_FLOAT64] = DL_FLOAT, [OM_COMPLEX64] = DL_COMPLEX, [OM_COMPLEX128] = DL_COMPLEX};

static om_dtype dtype_of(const dl_tensor *tensor) {
    om_dtype dtype = 0;
    while (dtype < OM_DTYPE_COUNT && (codes[dtype] != tensor->code || tensor->lanes != 1 ||
                                      om_dtype_size(dtype) * 8 != tensor->bits))
        dtype++;
    return dtype;
}

/* On a GPU, the producer makes our stream wait for its own. */
static PyObject *export_capsule(PyObject *object, bool on_gpu) {
    const uintptr_t stream =
        om_cuda_get_stream() ? (uintptr_t)om_cuda_get_stream() : DL_LEGACY_STREAM;
    PyObject *method = PyObject_GetAttrString(object, "__dlpack__");
    PyObject *none = PyTuple_New(0);
    PyObject *keywords = on_gpu ? Py_BuildValue("{s(ii)sK}", "max_version", 1, 0, "stream",
                                                (unsigned long long)stream)
                                : Py_BuildValue("{s(ii)}", "max_version", 1, 0);
    PyObject *capsule = NULL;
    if (method && none && keywords) {
        capsule = PyObject_Call(method, none, keywords);
        if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { /* from before DLPack 1.0 */
            PyErr_Clear();
            if (PyDict_DelItemString(keywords, "max_version") == 0)
                capsule = PyObject_Call(method, none, keywords);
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

static bool says_it_is_on_gpu(PyObject *object) {
    PyObject *device = PyObject_CallMethod(object, "__dlpack_device__", NULL);
    int type = 0, index;
    if (device)
        PyArg_ParseTuple(device, "ii", &type, &index);
    Py_XDECREF(device);
    PyErr_Clear();
    return type == DL_CUDA;
}

/* Keeps the pending exception, unless the answer is yes. */
static bool was_refused_on_gpu(PyObject *object) {
    PyObject *type, *reason, *traceback;
    PyErr_Fetch(&type, &reason, &traceback);
    const bool on_gpu = says_it_is_on_gpu(object);
    PyErr_Restore(type, reason, traceback);
    if (on_gpu)
        PyErr_Clear();
    return on_gpu;
}

static const dl_tensor *borrow(py_view *view, PyObject *object, const char *name, bool writable,
                               bool on_gpu) {
    Py_CLEAR(view->owner);
    PyObject *guard = on_gpu ? py_enter_device(object) : NULL;
    view->owner = export_capsule(object, on_gpu);
    py_leave_device(guard);
    if (!view->owner)
        explain_refusal(name);
    return view->owner ? open_capsule(view->owner, name, writable) : NULL;
}

/* The capsule is held, not consumed: dropping it makes the producer call its own deleter, once. */
bool py_view_dlpack(py_view *view, PyObject *object, const char *name, bool writable) {
    /* Until the process has seen a GPU tensor, this saves the call to __dlpack_device__. */
    static bool met_gpu;
    const bool on_gpu = met_gpu && says_it_is_on_gpu(object);
    const dl_tensor *tensor = borrow(view, object, name, writable, on_gpu);
    if (!on_gpu && (tensor ? tensor->device_type == DL_CUDA : was_refused_on_gpu(object)))
        tensor = borrow(view, object, name, writable, met_gpu = true);
    if (!tensor)
        return false;
    if (tensor->device_type != DL_CPU && tensor->device_type != DL_CUDA) {
        PyErr_Format(PyExc_ValueError,
                     "%s is not on the CPU or a CUDA GPU (its DLPack device type is %d)", name,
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
    if (!py_check(om_tensor_init(&view->tensor, first, dtype, tensor->rank, tensor->shape,
                                 tensor->strides)))
        return false;
    if (tensor->device_type == DL_CUDA)
        view->tensor.device = (om_device){OM_DEVICE_CUDA, tensor->device_id};
    return true;
}

/* Starts with either form of the managed tensor, so that one deleter serves both. */
typedef struct exported {
    union {
        dl_versioned versioned;
        dl_legacy legacy;
    } managed;
    om_tensor tensor;
    PyObject *owner;
} exported;

static void delete_exported(void *memory) {
    exported *self = memory;
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(self->owner);
        PyGILState_Release(state);
    }
    free(self);
}

static void delete_versioned(dl_versioned *managed) {
    delete_exported(managed);
}

static void delete_legacy(dl_legacy *managed) {
    delete_exported(managed);
}

/* A consumer renames the capsule, and then calls the deleter itself. */
static void drop_capsule(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    if (name && *name == 'd')
        delete_exported(PyCapsule_GetPointer(capsule, name));
}

PyObject *py_export_dlpack(const om_tensor *tensor, PyObject *owner, bool versioned) {
    exported *self = malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    self->tensor = *tensor;
    self->owner = Py_NewRef(owner);
    const dl_tensor view = {tensor->data,
                            DL_CUDA,
                            tensor->device.index,
                            tensor->rank,
                            codes[tensor->dtype],
                            (uint8_t)(8 * om_dtype_size(tensor->dtype)),
                            1,
                            self->tensor.shape,
                            self->tensor.strides,
                            0};
    if (versioned)
        self->managed.versioned = (dl_versioned){1, 0, NULL, delete_versioned, 0, view};
    else
        self->managed.legacy = (dl_legacy){view, NULL, delete_legacy};
    PyObject *capsule =
        PyCapsule_New(self, versioned ? "dltensor_versioned" : "dltensor", drop_capsule);
    if (!capsule)
        delete_exported(self);
    return capsule;
}
