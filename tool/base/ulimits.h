/* The limits that `ulimit` puts on the command, and on each of its workers. */
#ifndef TOOL_ULIMITS_H
#define TOOL_ULIMITS_H

#include <stdint.h>
#include <sys/types.h>

/* The bytes that the process may still allocate, or INT64_MAX if it has no limit. */
int64_t ulimits_available_memory(pid_t pid);

/* An ending for a message about memory, such as " (ulimit -v is 205 MB)", or "" if there is no such
 * limit. It allocates nothing. */
const char *ulimits_memory_note(void);

/* Like strerror, but also names a limit that may be the cause. The next call overwrites the text.
 */
const char *ulimits_explain(int error);

#endif
