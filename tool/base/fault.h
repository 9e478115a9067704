/* How the command's parts report bad input: they return false and describe it in a fault. */
#ifndef TOOL_FAULT_H
#define TOOL_FAULT_H

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct fault {
    char text[4096];
} fault;

/* The arguments may include the fault's own text, so that a caller can add the place. */
PRINTF_LIKE(2) void fault_set(fault *why, const char *format, ...);
#define REFUSE(why, ...) (fault_set(why, __VA_ARGS__), false)

/* One line on stderr. */
PRINTF_LIKE(1) void notify(const char *format, ...);

/* For the command's bookkeeping, which cannot go on without it: exits if memory runs out. */
__attribute__((returns_nonnull)) void *must(void *allocated);
__attribute__((returns_nonnull)) void *zeroed(size_t count, size_t size);

/* Makes room for one more item in an array that only this function has ever allocated. */
__attribute__((returns_nonnull)) void *grown(void *items, size_t count, size_t size);
#define APPEND(items, count) ((items) = grown(items, count, sizeof *(items)), &(items)[(count)++])

#endif
