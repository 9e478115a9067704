/* Files built into the binary, so that it needs no others. The build generates the tables. */
#ifndef TOOL_EMBEDDED_H
#define TOOL_EMBEDDED_H

#include <stddef.h>

typedef struct embedded_file {
    const char *name; /* without its extension; null at the end of a table */
    const unsigned char *bytes;
    size_t size;
} embedded_file;

extern const embedded_file embedded_suites[];
/* One entry: the Python worker's package, zipped. */
extern const embedded_file embedded_worker[];

#endif
