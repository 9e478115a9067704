/* A suite or a trace, read once from start to end, so that a pipe works too. Unpacks gzip. */
#ifndef TOOL_SOURCE_H
#define TOOL_SOURCE_H

#include <zlib.h>

#include "base/fault.h"

enum { MAX_SUITE_BYTES = 16 << 20, MAX_SUITE_DEPTH = 32 };

/* One block holds any suite, so a suite that fills its first block is too large. */
enum { SOURCE_BLOCK = MAX_SUITE_BYTES + 1 };

typedef struct source {
    const char *path;
    gzFile file;
    unsigned char *bytes; /* the block in hand */
    size_t size;          /* 0 after the last */
} source;

/* Reads the first block. End with source_close, whether or not that worked. */
bool source_open(source *from, const char *path, fault *why);
/* The next block starts with the bytes of this one after the first `used`. */
bool source_next(source *from, size_t used, fault *why);
void source_close(source *from);

/* The length of the UTF-8 byte order mark that starts the block, or 0. */
size_t source_mark_length(const source *from);

#endif
