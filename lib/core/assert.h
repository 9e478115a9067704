/* Preconditions of kernels and other internal functions. A failed one is a bug in the library: bad
 * arguments from a user must get a status code long before. They are checked in builds that define
 * OM_ASSERTS (see lib/CMakeLists.txt). In other builds the condition is not evaluated. */
#ifndef OM_CORE_ASSERT_H
#define OM_CORE_ASSERT_H

#include <stdint.h>

#if defined(OM_ASSERTS)
/* Prints the place and the condition, and aborts. */
__attribute__((cold, noreturn)) void om_assertion_failed(const char *file, int line,
                                                         const char *condition);
#define OM_ASSERT(condition) \
    ((condition) ? (void)0 : om_assertion_failed(__FILE__, __LINE__, #condition))
#else
#define OM_ASSERT(condition) ((void)sizeof !(condition))
#endif

#define OM_ASSERT_ALIGNED(pointer, bytes) OM_ASSERT((uintptr_t)(pointer) % (bytes) == 0)

#endif
