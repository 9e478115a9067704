#ifndef OM_CORE_STATUS_H
#define OM_CORE_STATUS_H

#include <opmark/core.h>

__attribute__((cold, format(printf, 1, 2))) void om_set_error(const char *format, ...);

/* Records the message for om_last_error and yields `status`: `return OM_FAIL(...)`. */
#define OM_FAIL(status, ...) (om_set_error(__VA_ARGS__), (status))

/* How many bytes of a user's text a message should quote: at most 32, in whole UTF-8 characters. */
int om_quotable_length(const char *text);

/* Returns from the calling function if `call` fails. */
#define OM_TRY(call)                     \
    do {                                 \
        const om_status tried_ = (call); \
        if (tried_ != OM_OK)             \
            return tried_;               \
    } while (0)

#endif
