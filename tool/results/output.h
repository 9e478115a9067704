/* The files that the command writes. Each is locked before a byte of it changes, and a write that
 * fails leaves nothing cut. A symbolic link stands for its target. */
#ifndef TOOL_OUTPUT_H
#define TOOL_OUTPUT_H

#include <stdio.h>

#include "base/fault.h"

typedef enum output_policy {
    OUTPUT_NEW,       /* refuses a file that holds something */
    OUTPUT_OVERWRITE, /* takes any */
    OUTPUT_CONTINUE,  /* takes only an ordinary file, to add to */
} output_policy;

typedef struct output_file {
    const char *path; /* null unless it is open */
    int file, lock;   /* the lock is -1 for a device or a pipe */
    int standard;     /* the descriptor of stdout or stderr if `path` leads there, or else 0 */
    bool unused;      /* it was created by output_open, and nothing has been written */
} output_file;

/* Changes nothing that the file holds. End with output_close either way. */
bool output_open(output_file *self, const char *path, output_policy policy, fault *why);
/* Removes the file if it is unused. */
bool output_close(output_file *self, fault *why);

/* Keeps the first `bytes`. What the shell has redirected is left as the shell made it. */
bool output_truncate(output_file *self, off_t bytes, fault *why);
/* Adds all of the bytes or, to an ordinary file, none. */
bool output_append(output_file *self, const char *bytes, size_t size, fault *why);
/* Afterwards an ordinary file holds exactly these bytes, or else what it held before. */
bool output_replace(output_file *self, const char *bytes, size_t size, fault *why);

#endif
