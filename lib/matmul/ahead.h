/* Memory that will be needed soon. The tile kernel prefetches it a little at a time, between its
 * multiplications, so that waiting for memory and computing overlap. */
#ifndef OM_MATMUL_AHEAD_H
#define OM_MATMUL_AHEAD_H

#include <stdint.h>

/* `runs` runs of `bytes` bytes, `stride` apart. Addresses are integers, because a prefetch may go
 * beyond a tensor. */
typedef struct matmul_region {
    uintptr_t start;
    int64_t bytes, stride, runs;
} matmul_region;

enum {
    MATMUL_REGIONS = 3,
    MATMUL_STEPS_PER_PREFETCH = 2, /* steps along the depth */
};

typedef struct matmul_ahead {
    uintptr_t next, end; /* what is left of the current run */
    int64_t pace;        /* bytes from one prefetch to the next: a cache line or less */
    int count;           /* of the regions that are left. The last goes first, and none is empty */
    matmul_region regions[MATMUL_REGIONS];
} matmul_ahead;

#endif
