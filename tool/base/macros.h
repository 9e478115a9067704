/* Small macros that all of the command uses. */
#ifndef TOOL_BASE_MACROS_H
#define TOOL_BASE_MACROS_H

#include <stddef.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* A list of names that ends with a null. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
