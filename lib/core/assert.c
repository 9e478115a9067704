#include "core/assert.h"

#include <stdio.h>
#include <stdlib.h>

#if defined(OM_ASSERTS)
void om_assertion_failed(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: libopmark has a bug: `%s` does not hold\n", file, line, condition);
    abort();
}
#endif
