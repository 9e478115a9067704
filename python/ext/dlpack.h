#ifndef PYTHON_DLPACK_H
#define PYTHON_DLPACK_H

#include "binding.h"

/* Views an object that has __dlpack__. */
bool py_view_dlpack(py_view *view, PyObject *object, const char *name, bool writable);

/* A capsule for a tensor on a GPU, which keeps `owner` alive. */
PyObject *py_export_dlpack(const om_tensor *tensor, PyObject *owner, bool versioned);

#endif
