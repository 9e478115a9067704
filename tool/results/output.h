/* The files that the command writes. Each is locked before it changes, and a failed write leaves no
 * partial line or report. A symbolic link stands for its target. */
#ifndef TOOL_OUTPUT_H
#define TOOL_OUTPUT_H

#include <stdio.h>

#include "base/fault.h"

typedef enum output_policy {
    OUTPUT_NEW,       /* refuses a file that is not empty */
    OUTPUT_OVERWRITE, /* takes any file */
    OUTPUT_CONTINUE,  /* takes only a regular file, to append to */
} output_policy;

typedef struct output_file {
    const char *path; /* as the user named it; null unless the file is open */
    int file, lock;   /* the lock is -1 for a device or a pipe */
    int standard;     /* the descriptor of stdout or stderr if `path` leads there, or else 0 */
    bool unused;      /* output_open created it, and nothing has been written yet */
    bool had_name;    /* it is a regular file, and was in some folder when it was opened */
    off_t size;       /* after our last change */
    char *substitute; /* the file that is written instead, if another file has taken `path` */
} output_file;

/* Does not change the file's contents. End with output_close whether or not this worked. */
bool output_open(output_file *self, const char *path, output_policy policy, fault *why);
/* Removes the file if it is unused. Fails if the output ended up in a substitute, and names that.
 */
bool output_close(output_file *self, fault *why);

/* Whether another program has removed, replaced or changed the file since our last write. */
bool output_is_lost(const output_file *self);
/* Warns, and continues in a new, empty file: at the same path if that is free, and otherwise in a
 * substitute, so that the other program's file is kept too. */
bool output_start_again(output_file *self, fault *why);

/* Keeps the first `bytes`. A file that the shell has redirected is left as it is. */
bool output_truncate(output_file *self, off_t bytes, fault *why);
/* Appends all of the bytes or, to a regular file, none. */
bool output_append(output_file *self, const char *bytes, size_t size, fault *why);

typedef void output_writer(const void *context, FILE *to);
/* Afterwards a regular file holds all that `write` wrote, or else what it held before. The text
 * goes through a temporary file, not through memory. */
bool output_replace(output_file *self, output_writer *write, const void *context, fault *why);

#endif
