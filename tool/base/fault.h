/* Errors and allocation. A function that meets bad input returns false, and describes the cause in
 * a `fault`. */
#ifndef TOOL_FAULT_H
#define TOOL_FAULT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

typedef struct fault {
    char text[4096];
} fault;

/* The arguments may include the fault's own text, so that a caller can add the place. If the
 * message does not fit, its middle is replaced by "[...]". */
PRINTF_LIKE(2) void fault_set(fault *why, const char *format, ...);
#define REFUSE(why, ...) (fault_set(why, __VA_ARGS__), false)

/* Prints one line on stderr. */
PRINTF_LIKE(1) void notify(const char *format, ...);

/* These exit if memory runs out. Use them for bookkeeping, not for the tensors of a case. */
__attribute__((returns_nonnull)) void *must(void *allocated);
__attribute__((returns_nonnull)) void *zeroed(size_t count, size_t size);

/* Makes room for one more item. The array must be null or come from this function, because its
 * capacity is derived from `count`. */
__attribute__((returns_nonnull)) void *grown(void *items, size_t count, size_t size);
#define APPEND(items, count) ((items) = grown(items, count, sizeof *(items)), &(items)[(count)++])

#endif
