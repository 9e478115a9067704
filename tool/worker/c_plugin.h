/* Loads a user's C plug-in, of any version of the interface. */
#ifndef TOOL_WORKER_C_PLUGIN_H
#define TOOL_WORKER_C_PLUGIN_H

#include <opmark/plugin.h>

#include "base/fault.h"

/* Returns it in the form of the current interface, or null. A process hosts only one. */
const om_plugin *c_plugin_open(const char *path, fault *why);

#endif
