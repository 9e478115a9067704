/* What opmark.torch needs in C. docs/internals/accelerate.md explains how the parts fit. */
#include "binding.h"

#include "torch/slots.h"

static int slot_count;
static PyObject *originals[MAX_SLOTS]; /* they keep the functors of PyTorch's kernels alive */

/* What torch.library.get_kernel returns is an object of pybind11. Its first field points to the C++
 * object, which starts with the kernel. */
static const torch_kernel *kernel_in(PyObject *object) {
    return *(const torch_kernel *const *)(object + 1);
}

static void unregister(PyObject *capsule) {
    torch.delete_library_object(PyCapsule_GetPointer(capsule, NULL));
}

static PyObject *registration_of(torch_library *library) {
    return library ? PyCapsule_New(library, NULL, unregister)
                   : PyErr_Format(PyExc_RuntimeError, "PyTorch has refused a kernel");
}

static PyObject *load(PyObject *module, PyObject *path) {
    (void)module;
    const char *text = PyBytes_AsString(path);
    const char *missing = text ? find_symbols(text) : NULL;
    if (missing)
        PyErr_Format(PyExc_AttributeError, "its library lacks %s", missing);
    return text && !missing ? Py_NewRef(Py_None) : NULL;
}

static PyObject *start_probe(PyObject *module, PyObject *fall_through) {
    (void)module;
    layout.checked = false;
    if (!is_fall_through(kernel_in(fall_through)))
        return PyErr_Format(PyExc_AttributeError, "its kernels have an unknown layout");
    return registration_of(
        register_kernel("opmark", "probe", "CPU", (torch_kernel){.boxed = probe}));
}

static PyObject *end_probe(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return layout.checked ? Py_NewRef(Py_None)
                          : PyErr_Format(PyExc_AttributeError, "its values have an unknown layout");
}

static PyObject *configure(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *tensor_type, *parameter_type, *faster;
    int has_mkl;
    if (!PyArg_ParseTuple(args, "OOOp", &tensor_type, &parameter_type, &faster, &has_mkl))
        return NULL;
    host_facts facts = {tensor_type, parameter_type, 0, has_mkl};
    for (om_dtype dtype = 0; dtype < OM_DTYPE_COUNT; dtype++) {
        PyObject *name = PyUnicode_FromString(om_dtype_name(dtype));
        const int found = name ? PySequence_Contains(faster, name) : -1;
        Py_XDECREF(name);
        if (found < 0)
            return NULL;
        facts.faster_products |= (unsigned)found << dtype;
    }
    host = facts;
    Py_RETURN_NONE;
}

static PyObject *overload_of(const slot *self) {
    static const char *const endings[] = {[RETURNS] = "", [WRITES_OUT] = ".out", [IN_PLACE] = "_"};
    return PyUnicode_FromFormat("%s%s", self->entry->name, endings[self->form]);
}

static PyObject *list_slots(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *list = PyList_New(slot_count);
    for (int k = 0; list && k < slot_count; k++) {
        PyObject *row = Py_BuildValue("NssL", overload_of(&slots[k]), slots[k].key,
                                      slots[k].entry->arguments, atomic_load(&slots[k].taken));
        if (!row || PyList_SetItem(list, k, row) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *register_slot(PyObject *module, PyObject *args) {
    (void)module;
    int index;
    PyObject *original;
    const char *types;
    if (!PyArg_ParseTuple(args, "iOs", &index, &original, &types))
        return NULL;
    if (!layout.checked || index < 0 || index >= slot_count)
        return PyErr_Format(PyExc_ValueError, "the slot %d cannot be registered", index);
    slot *self = &slots[index];
    PyObject *overload = overload_of(self), *before = originals[index];
    const char *name = overload ? PyUnicode_AsUTF8AndSize(overload, NULL) : NULL;
    PyObject *registration = NULL;
    if (name) {
        originals[index] = Py_NewRef(original);
        const torch_kernel kernel = prepare_slot(self, kernel_in(original), types);
        registration = registration_of(register_kernel("aten", name, self->key, kernel));
        Py_XDECREF(before);
    }
    Py_XDECREF(overload);
    return registration;
}

static PyObject *choose(PyObject *module, PyObject *signatures) {
    (void)module;
    const void *words = signatures == Py_None ? NULL : PyBytes_AsString(signatures);
    if (PyErr_Occurred())
        return NULL;
    Py_INCREF(signatures); /* for good, as another thread may be reading them at any time */
    take_only(words);
    Py_RETURN_NONE;
}

static PyObject *rehearse(PyObject *module, PyObject *args) {
    (void)module;
    const rehearsal notes = *own_rehearsal();
    int threads;
    if (!PyArg_ParseTuple(args, "i", &threads))
        return NULL;
    *own_rehearsal() = (rehearsal){.threads = threads};
    PyObject *list = PyList_New(notes.count);
    for (int k = 0; list && k < notes.count; k++) {
        PyObject *row =
            Py_BuildValue("Ks", (unsigned long long)notes.signatures[k], notes.entries[k]->name);
        if (!row || PyList_SetItem(list, k, row) < 0)
            Py_CLEAR(list);
    }
    return list;
}

/* opmark/_torch.pyi describes these. */
static PyMethodDef methods[] = {
    {"load", load, METH_O, NULL},
    {"start_probe", start_probe, METH_O, NULL},
    {"end_probe", end_probe, METH_NOARGS, NULL},
    {"configure", configure, METH_VARARGS, NULL},
    {"slots", list_slots, METH_NOARGS, NULL},
    {"register", register_slot, METH_VARARGS, NULL},
    {"choose", choose, METH_O, NULL},
    {"rehearse", rehearse, METH_VARARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__torch(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._torch", .m_size = -1,
                                     .m_methods = methods};
    if (!slot_count && !(slot_count = make_slots()))
        return PyErr_Format(PyExc_SystemError, "the table has too many slots or arguments");
    return PyModule_Create(&definition);
}
