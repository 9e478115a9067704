#ifndef TOOL_C_PLUGIN_H
#define TOOL_C_PLUGIN_H

#include "backend.h"
#include "base/fault.h"

/* A shared object written against opmark/plugin.h, as a backend. A process hosts only one. */
const backend *c_plugin_open(const char *path, fault *why);

#endif
