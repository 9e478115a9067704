/* The worker that hosts a native backend: `opmark worker NAME THREADS LIBRARY`. */
#ifndef TOOL_NATIVE_H
#define TOOL_NATIVE_H

/* The names under which the worker hosts the plain copy and fill, and a user's C plug-in. */
#define LIMIT_BACKEND "limit"
#define PLUGIN_BACKEND "plugin"

/* `name` is one of those, a built-in backend's, or the path of a module.
 * `library` is the plug-in, a libopmark for the module to call, or "". */
int native_worker_main(const char *name, int threads, const char *library);

#endif
