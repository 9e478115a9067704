#include "binding.h"

static PyObject *set_num_threads(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                 PyObject *keywords) {
    (void)module;
    static const py_signature signature = {"set_num_threads", 1, 1, {"n"}};
    PyObject *n;
    int threads = 0;
    if (!py_parse_call(&signature, args, count, keywords, &n) || !py_parse_int(n, "n", &threads) ||
        !py_check(om_set_num_threads(threads)))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *get_num_threads(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromLong(om_get_num_threads());
}

static PyObject *get_isa(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    om_isa isa;
    return py_check(om_get_isa(&isa)) ? PyUnicode_FromString(om_isa_name(isa)) : NULL;
}

static PyObject *last_method(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyUnicode_FromString(om_last_method());
}

static PyMethodDef methods[] = {
    PY_FASTCALL("set_num_threads", set_num_threads,
                "set_num_threads(n)\n--\n\n"
                "Set how many threads one call may use. No result depends on it."),
    {"get_num_threads", get_num_threads, METH_NOARGS,
     "get_num_threads()\n--\n\nHow many threads one call may use."},
    {"get_isa", get_isa, METH_NOARGS,
     "get_isa()\n--\n\nThe instruction set in use: 'baseline', 'avx2', 'avx512' or 'neon'."},
    {"last_method", last_method, METH_NOARGS,
     "last_method()\n--\n\n"
     "The method that this thread's latest operator call used, such as 'tiles'; '' before any."},
    {0},
};

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._core", .m_size = -1,
                                     .m_methods = methods};
    PyObject *module = py_create_module(&definition);
    if (module && PyModule_AddStringConstant(module, "__version__", om_version()) < 0)
        Py_CLEAR(module);
    return module;
}
