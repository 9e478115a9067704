/* Python objects as tensors, and new NumPy arrays. The only file that knows NumPy's C API. */
#include "binding.h"
#include "dlpack.h"
#include "frameworks.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>
#include <string.h>

static const int type_numbers[OM_DTYPE_COUNT] = {
    [OM_BOOL] = NPY_BOOL,       [OM_INT8] = NPY_INT8,           [OM_UINT8] = NPY_UINT8,
    [OM_INT16] = NPY_INT16,     [OM_UINT16] = NPY_UINT16,       [OM_INT32] = NPY_INT32,
    [OM_UINT32] = NPY_UINT32,   [OM_INT64] = NPY_INT64,         [OM_UINT64] = NPY_UINT64,
    [OM_FLOAT16] = NPY_FLOAT16, [OM_BFLOAT16] = NPY_NOTYPE,     [OM_FLOAT32] = NPY_FLOAT32,
    [OM_FLOAT64] = NPY_FLOAT64, [OM_COMPLEX64] = NPY_COMPLEX64, [OM_COMPLEX128] = NPY_COMPLEX128};

PyObject *py_create_module(PyModuleDef *definition) {
    return _import_array() < 0 ? NULL : PyModule_Create(definition);
}

/* Falls back on the name for types with other numbers: long long, and ml_dtypes' bfloat16. */
static bool dtype_of(PyArray_Descr *descr, const char *name, om_dtype *dtype) {
    for (*dtype = 0; *dtype < OM_DTYPE_COUNT; ++*dtype)
        if (type_numbers[*dtype] == descr->type_num)
            return true;
    PyObject *text = PyObject_GetAttrString((PyObject *)descr, "name");
    if (!text)
        return false;
    for (*dtype = 0; *dtype < OM_DTYPE_COUNT; ++*dtype)
        if (PyUnicode_CompareWithASCIIString(text, om_dtype_name(*dtype)) == 0)
            break;
    Py_DECREF(text);
    if (*dtype == OM_DTYPE_COUNT)
        PyErr_Format(PyExc_TypeError, "%s has the unsupported type %S", name, descr);
    return *dtype < OM_DTYPE_COUNT;
}

bool py_parse_dtype(PyObject *object, om_dtype *dtype) {
    if (!object || object == Py_None)
        return true;
    if (PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, "bfloat16") == 0) {
        *dtype = OM_BFLOAT16;
        return true;
    }
    PyArray_Descr *descr;
    if (!PyArray_DescrConverter(object, &descr))
        return false;
    const bool known = dtype_of(descr, "dtype", dtype);
    Py_DECREF((PyObject *)descr);
    return known;
}

bool py_parse_flag(PyObject *object, const char *name, bool *value) {
    if (!object)
        return true;
    const bool is_integer = PyLong_Check(object) || PyArray_IsScalar(object, Integer);
    int overflow;
    const long number = is_integer ? PyLong_AsLongAndOverflow(object, &overflow)
                        : PyArray_IsScalar(object, Bool) ? PyObject_IsTrue(object)
                                                         : -1;
    if (number != 0 && number != 1) {
        PyErr_Format(PyExc_TypeError, "%s must be True or False, not %.80R", name, object);
        return false;
    }
    *value = number;
    return true;
}

/* Whether a tensor can describe the array, which needs strides of whole elements. */
static bool describe_array(om_tensor *tensor, PyArrayObject *array) {
    const int shift = __builtin_ctzl(om_dtype_size(tensor->dtype));
    npy_intp stray_bytes = 0;
    tensor->data = PyArray_DATA(array);
    tensor->device = (om_device){OM_DEVICE_CPU, 0};
    tensor->rank = PyArray_NDIM(array);
    for (int axis = 0; axis < tensor->rank; axis++) {
        tensor->shape[axis] = PyArray_DIM(array, axis);
        tensor->strides[axis] = PyArray_STRIDE(array, axis) >> shift;
        if (tensor->shape[axis] > 1)
            stray_bytes |= PyArray_STRIDE(array, axis) & ((1 << shift) - 1);
    }
    return !stray_bytes && PyArray_ISALIGNED(array) && PyArray_ISNOTSWAPPED(array);
}

/* Takes over the reference to `object`, which may be null after a failed call. */
static bool view_array(py_view *view, PyObject *object, const char *name, bool writable) {
    view->owner = object;
    PyArrayObject *array = (PyArrayObject *)object;
    if (!array || !dtype_of(PyArray_DESCR(array), name, &view->tensor.dtype))
        return false;
    if (PyArray_NDIM(array) > OM_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "%s has rank %d; the limit is %d", name, PyArray_NDIM(array),
                     OM_MAX_RANK);
        return false;
    }
    const bool described = describe_array(&view->tensor, array);
    if (writable && !(described && PyArray_ISWRITEABLE(array))) {
        PyErr_Format(PyExc_ValueError, "%s is %s", name,
                     described ? "read-only" : "misaligned or not in native byte order");
        return false;
    }
    if (described)
        return true;
    PyArray_Descr *native = PyArray_DescrNewByteorder(PyArray_DESCR(array), NPY_NATIVE);
    view->owner =
        native ? PyArray_FromArray(array, native, NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY) : NULL;
    Py_DECREF(object);
    return view->owner && describe_array(&view->tensor, (PyArrayObject *)view->owner);
}

static bool view_foreign(py_view *view, PyObject *object, const char *name, bool writable) {
    if (!py_check_readable(object, name) || !py_view_dlpack(view, object, name, writable) ||
        (writable && !py_check_mutable(object, name, &view->on_write)))
        return false;
    view->watched = view->on_write ? Py_NewRef(object) : NULL;
    return true;
}

static bool view_object(py_view *view, PyObject *object, const char *name, bool writable) {
    view->watched = view->on_write = NULL;
    if (PyArray_Check(object) && !PyArray_CheckExact(object) &&
        PyObject_HasAttrString(object, "mask")) {
        PyErr_Format(PyExc_TypeError, "%s is a masked array; call filled() on it", name);
        return false;
    }
    if (PyArray_Check(object))
        return view_array(view, Py_NewRef(object), name, writable);
    if (PyObject_HasAttrString(object, "__dlpack__"))
        return view_foreign(view, object, name, writable);
    /* Through a memoryview, or NumPy would take `bytes` for a string. */
    const bool buffer = PyObject_CheckBuffer(object) && !PyArray_IsScalar(object, Generic);
    if (!buffer && writable) {
        PyErr_Format(PyExc_TypeError, "%s must be a writable array, not %R", name, Py_TYPE(object));
        return false;
    }
    PyObject *source = buffer ? PyMemoryView_FromObject(object) : Py_NewRef(object);
    PyObject *array = source ? PyArray_FROM_O(source) : NULL;
    Py_XDECREF(source);
    return view_array(view, array, name, writable);
}

bool py_view_input(py_view *view, PyObject *object, const char *name) {
    return view_object(view, object, name, false);
}

bool py_view_writable(py_view *view, PyObject *object, const char *name) {
    return view_object(view, object, name, true);
}

static PyArray_Descr *bfloat16_descr(void) {
    PyArray_Descr *descr = NULL;
    PyObject *module = PyImport_ImportModule("ml_dtypes");
    PyObject *type = module ? PyObject_GetAttrString(module, "bfloat16") : NULL;
    if (!type || !PyArray_DescrConverter(type, &descr))
        PyErr_SetString(PyExc_TypeError, "NumPy has no bfloat16: pass out=, or install ml_dtypes");
    Py_XDECREF(type);
    Py_XDECREF(module);
    return descr;
}

static PyObject *new_on_gpu(py_view *view, int device, om_dtype dtype, int rank,
                            const int64_t *shape) {
    PyObject *module = PyImport_ImportModule("opmark.cuda");
    PyObject *array = module ? PyObject_CallMethod(module, "empty", "Nsi", py_tuple_of(shape, rank),
                                                   om_dtype_name(dtype), device)
                             : NULL;
    Py_XDECREF(module);
    if (array && !py_view_writable(view, array, "out"))
        Py_CLEAR(array);
    return array;
}

PyObject *py_view_output(py_view *view, PyObject *out, om_device device, om_dtype dtype, int rank,
                         const int64_t *shape) {
    if (out && out != Py_None)
        return py_view_writable(view, out, "out") ? Py_NewRef(out) : NULL;
    if (device.kind == OM_DEVICE_CUDA)
        return new_on_gpu(view, device.index, dtype, rank, shape);
    PyArray_Descr *descr =
        dtype == OM_BFLOAT16 ? bfloat16_descr() : PyArray_DescrFromType(type_numbers[dtype]);
    if (!descr)
        return NULL;
    view->watched = view->on_write = NULL;
    view->owner = PyArray_NewFromDescr(&PyArray_Type, descr, rank, shape, NULL, NULL, 0, NULL);
    if (!view->owner)
        return NULL;
    view->tensor.dtype = dtype;
    describe_array(&view->tensor, (PyArrayObject *)view->owner);
    return Py_NewRef(view->owner);
}

PyObject *py_view_as_array(const py_view *view, PyObject *source) {
    if (!PyCapsule_CheckExact(view->owner))
        return Py_NewRef(view->owner);
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *array = numpy ? PyObject_CallMethod(numpy, "from_dlpack", "(O)", source) : NULL;
    Py_XDECREF(numpy);
    return array;
}

void py_view_note_write(const py_view *view) {
    if (!view->owner || !view->watched)
        return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *result = PyObject_CallFunctionObjArgs(view->on_write, view->watched, NULL);
    if (!result)
        PyErr_WriteUnraisable(view->on_write);
    Py_XDECREF(result);
    PyErr_Restore(type, value, traceback);
}

static void drop_references(py_view *view) {
    Py_CLEAR(view->owner);
    Py_CLEAR(view->watched);
    Py_CLEAR(view->on_write);
}

/* A producer's deleter may run Python code, which must not see a pending exception. */
void py_view_release(py_view *view) {
    if (!view->owner)
        return;
    if (view->watched && !PyErr_ExceptionMatches(PyExc_ValueError) &&
        !PyErr_ExceptionMatches(PyExc_TypeError))
        py_view_note_write(view);
    if (!PyErr_Occurred()) {
        drop_references(view);
        return;
    }
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    drop_references(view);
    PyErr_Restore(type, value, traceback);
}
