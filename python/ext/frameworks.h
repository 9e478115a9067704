/* What DLPack does not say about a tensor, but its framework knows. No framework is imported: one
 * that is not loaded has no tensors. Functions that return false have set an exception. */
#ifndef PYTHON_FRAMEWORKS_H
#define PYTHON_FRAMEWORKS_H

#include "binding.h"

/* Refuses a tensor whose memory does not hold its values. */
bool py_check_readable(PyObject *tensor, const char *name);

/* Refuses a tensor that its framework takes to be immutable. If the framework must be told of
 * writes, sets `*on_write` to a new reference to the call that tells it. */
bool py_check_mutable(PyObject *tensor, const char *name, PyObject **on_write);

/* PyTorch exports a tensor only while its GPU is the current one. This makes it so, and returns
 * what py_leave_device needs to undo that, which may be null. */
PyObject *py_enter_device(PyObject *tensor);
void py_leave_device(PyObject *guard);

#endif
