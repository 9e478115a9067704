#ifndef PYTHON_DLPACK_H
#define PYTHON_DLPACK_H

#include "binding.h"

/* Views an object that has __dlpack__. */
bool py_view_dlpack(py_view *view, PyObject *object, const char *name, bool writable);

#endif
