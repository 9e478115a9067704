/* Reads a suite, with the suites and the cases that it names, into a list of cases. */
#ifndef TOOL_SOURCES_SUITE_LOADER_H
#define TOOL_SOURCES_SUITE_LOADER_H

#include "base/embedded.h"
#include "sources/case_list.h"

/* Null if there is no built-in suite of that name. */
const embedded_file *suite_built_in(const char *name);

/* `name` is the name of a built-in suite, or a case id. */
bool suite_load_named(case_list *list, const char *name, fault *why);
/* `path` is for messages. */
bool suite_load_text(case_list *list, const char *path, const unsigned char *bytes, size_t size,
                     fault *why);

#endif
