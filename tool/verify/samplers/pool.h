/* A pool is a series of draws that should be independent and follow one distribution. */
#ifndef TOOL_SAMPLERS_POOL_H
#define TOOL_SAMPLERS_POOL_H

#include "base/text.h"
#include "verify/samplers/distribution.h"

typedef struct pool {
    const distribution *distribution;
    int64_t count;
    /* Reads at most WINDOW of its draws. */
    void (*read)(const struct pool *self, int64_t first, int64_t count, double *values);
    short_text name; /* empty if the output has no other pool */
    int64_t line;    /* the length of the output's last axis, or 0 if that has no meaning here */
} pool;

#endif
