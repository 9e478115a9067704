/* Reads the files of /proc that have one named number per line. */
#ifndef TOOL_BASE_PROC_H
#define TOOL_BASE_PROC_H

#include <stdint.h>

/* The number after `key` on the first line that starts with it, or `otherwise`. */
int64_t proc_field(const char *path, const char *key, int64_t otherwise);

#endif
