/* The calls beneath opmark.cuda. Addresses and streams are Python integers. */
#include "binding.h"
#include "dlpack.h"

#include <opmark/cuda.h>

static int as_address(PyObject *object, void **address) {
    *address = PyLong_AsVoidPtr(object);
    return *address || !PyErr_Occurred();
}

static PyObject *none_unless_failed(PyThreadState *thread, om_status status) {
    return py_end_call(thread, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *device_count(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    int count;
    return py_check(om_cuda_device_count(&count)) ? PyLong_FromLong(count) : NULL;
}

static PyObject *get_stream(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromVoidPtr(om_cuda_get_stream());
}

static PyObject *set_stream(PyObject *module, PyObject *handle) {
    (void)module;
    void *stream;
    if (!as_address(handle, &stream))
        return NULL;
    om_cuda_set_stream(stream);
    Py_RETURN_NONE;
}

static PyObject *order_streams(PyObject *module, PyObject *args) {
    (void)module;
    int device;
    void *later, *earlier;
    if (!PyArg_ParseTuple(args, "iO&O&", &device, as_address, &later, as_address, &earlier))
        return NULL;
    return none_unless_failed(NULL, om_cuda_order_streams(device, later, earlier));
}

static PyObject *synchronize(PyObject *module, PyObject *args) {
    (void)module;
    int device;
    if (!PyArg_ParseTuple(args, "i", &device))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    return none_unless_failed(thread, om_cuda_synchronize(device));
}

static PyObject *allocate(PyObject *module, PyObject *args) {
    (void)module;
    int device, clears;
    Py_ssize_t bytes;
    void *memory;
    if (!PyArg_ParseTuple(args, "inp", &device, &bytes, &clears) ||
        !py_check(om_cuda_alloc(device, (size_t)bytes, &memory)))
        return NULL;
    if (!clears || py_check(om_cuda_clear(device, memory, (size_t)bytes)))
        return PyLong_FromVoidPtr(memory);
    om_cuda_free(device, memory);
    return NULL;
}

/* This runs in a finalizer, which cannot raise. The next call reports any failure. */
static PyObject *release(PyObject *module, PyObject *args) {
    (void)module;
    int device;
    void *memory, *current = om_cuda_get_stream();
    if (!PyArg_ParseTuple(args, "iO&", &device, as_address, &memory))
        return NULL;
    om_cuda_set_stream(NULL);
    om_cuda_free(device, memory);
    om_cuda_set_stream(current);
    Py_RETURN_NONE;
}

static PyObject *copy(PyObject *module, PyObject *args) {
    (void)module;
    int device;
    void *to, *from;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(args, "iO&O&n", &device, as_address, &to, as_address, &from, &bytes))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    return none_unless_failed(thread, om_cuda_copy(device, to, from, (size_t)bytes));
}

static PyObject *describe(PyObject *module, PyObject *object) {
    (void)module;
    py_view view;
    view.owner = NULL;
    const om_tensor *tensor = &view.tensor;
    PyObject *result = NULL;
    if (py_view_input(&view, object, "x"))
        result = Py_BuildValue("(ONisNN)", view.owner, PyLong_FromVoidPtr(tensor->data),
                               tensor->device.index, om_dtype_name(tensor->dtype),
                               py_tuple_of(tensor->shape, tensor->rank),
                               py_tuple_of(tensor->strides, tensor->rank));
    py_view_release(&view);
    return result;
}

static PyObject *export_tensor(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *owner, *dtype, *shape, *strides;
    om_tensor tensor = {.device.kind = OM_DEVICE_CUDA};
    int versioned;
    if (!PyArg_ParseTuple(args, "OO&iOOOp", &owner, as_address, &tensor.data, &tensor.device.index,
                          &dtype, &shape, &strides, &versioned) ||
        !py_parse_dtype(dtype, &tensor.dtype) ||
        !py_parse_ints(strides, "strides", tensor.strides, &tensor.rank) ||
        !py_parse_ints(shape, "shape", tensor.shape, &tensor.rank))
        return NULL;
    return py_export_dlpack(&tensor, owner, versioned);
}

static PyMethodDef methods[] = {
    {"device_count", device_count, METH_NOARGS, NULL},
    {"get_stream", get_stream, METH_NOARGS, NULL},
    {"set_stream", set_stream, METH_O, NULL},
    {"order_streams", order_streams, METH_VARARGS, NULL},
    {"synchronize", synchronize, METH_VARARGS, NULL},
    {"allocate", allocate, METH_VARARGS, NULL},
    {"release", release, METH_VARARGS, NULL},
    {"copy", copy, METH_VARARGS, NULL},
    {"describe", describe, METH_O, NULL},
    {"export", export_tensor, METH_VARARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__cuda(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._cuda", .m_size = -1,
                                     .m_methods = methods};
    return py_create_module(&definition);
}
