/* The limits that `ulimit` puts on the command, and on each of its workers. */
#ifndef TOOL_ULIMITS_H
#define TOOL_ULIMITS_H

#include <stdint.h>
#include <sys/types.h>

/* The bytes that one of these processes can still get, or INT64_MAX. */
int64_t ulimits_available_memory(pid_t pid);

/* To end a message with, where memory may have run out: " (ulimit -v is 205 MB)", or "" without
 * such a limit. It allocates nothing. */
const char *ulimits_memory_note(void);

/* As strerror, with the limit that can be the cause. The next call overwrites it. */
const char *ulimits_explain(int error);

#endif
