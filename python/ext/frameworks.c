#include "frameworks.h"

/* PyTorch keeps negation as a flag on a view, and exports such a view with the wrong sign. */
bool py_check_readable(PyObject *tensor, const char *name) {
    PyObject *answer = PyObject_CallMethod(tensor, "is_neg", NULL);
    const bool negated = answer == Py_True;
    Py_XDECREF(answer);
    PyErr_Clear();
    if (negated)
        PyErr_Format(PyExc_ValueError, "%s is a lazily negated view; call resolve_neg() on it",
                     name);
    return !negated;
}

static bool is_instance(PyObject *object, const char *module_name, const char *type_name) {
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), module_name);
    PyObject *type = module ? PyObject_GetAttrString(module, type_name) : NULL;
    const bool found = type && PyObject_IsInstance(object, type) > 0;
    Py_XDECREF(type);
    PyErr_Clear();
    return found;
}

PyObject *py_enter_device(PyObject *tensor) {
    if (!is_instance(tensor, "torch", "Tensor"))
        return NULL;
    PyObject *cuda = PyImport_ImportModule("torch.cuda");
    PyObject *guard = cuda ? PyObject_CallMethod(cuda, "device_of", "(O)", tensor) : NULL;
    PyObject *entered = guard ? PyObject_CallMethod(guard, "__enter__", NULL) : NULL;
    if (!entered)
        Py_CLEAR(guard);
    Py_XDECREF(entered);
    Py_XDECREF(cuda);
    PyErr_Clear();
    return guard;
}

void py_leave_device(PyObject *guard) {
    if (!guard)
        return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallMethod(guard, "__exit__", "OOO", Py_None, Py_None, Py_None));
    Py_DECREF(guard);
    PyErr_Restore(type, value, traceback);
}

/* Autograd compares a saved tensor's version with the one that it had when it was saved. */
static bool find_version_counter(PyObject **on_write) {
    PyObject *graph = PyImport_ImportModule("torch.autograd.graph");
    *on_write = graph ? PyObject_GetAttrString(graph, "increment_version") : NULL;
    Py_XDECREF(graph);
    return *on_write;
}

/* Before version 1.0, DLPack had no flag for read-only memory. TensorFlow's and Arrow's arrays can
 * be indexed but not assigned to; JAX's have a __setitem__ that only raises. */
bool py_check_mutable(PyObject *tensor, const char *name, PyObject **on_write) {
    if (is_instance(tensor, "torch", "Tensor"))
        return find_version_counter(on_write);
    const bool immutable =
        is_instance(tensor, "jax", "Array") || (PyObject_HasAttrString(tensor, "__getitem__") &&
                                                !PyObject_HasAttrString(tensor, "__setitem__"));
    if (immutable)
        PyErr_Format(PyExc_ValueError, "%s is read-only: a %R is immutable", name, Py_TYPE(tensor));
    return !immutable;
}
