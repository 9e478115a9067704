/* The worker that hosts a native backend: `opmark worker NAME THREADS`. */
#ifndef TOOL_NATIVE_H
#define TOOL_NATIVE_H

/* The name under which the worker hosts the plain copy and fill. */
#define LIMIT_BACKEND "limit"

/* `name` is a built-in backend's, or the path of a module that exports `module_backend`. */
int native_worker_main(const char *name, int threads);

#endif
