/* What the CPU front end and the kernels agree on. */
#ifndef OM_SCAN_KERNELS_H
#define OM_SCAN_KERNELS_H

#include "scan/problem.h"

/* The pairs of dtypes that have kernels: name, in, out. Others are staged through a 64-bit pair. */
#define SCAN_PAIRS(X)                 \
    X(F16, OM_FLOAT16, OM_FLOAT16)    \
    X(BF16, OM_BFLOAT16, OM_BFLOAT16) \
    X(F32, OM_FLOAT32, OM_FLOAT32)    \
    X(F64, OM_FLOAT64, OM_FLOAT64)    \
    X(BOOL_TO_I64, OM_BOOL, OM_INT64) \
    X(U8_TO_I64, OM_UINT8, OM_INT64)  \
    X(I32_TO_I64, OM_INT32, OM_INT64) \
    X(I32, OM_INT32, OM_INT32)        \
    X(I64, OM_INT64, OM_INT64)

#define SCAN_PAIR_NAME(name, in, out) SCAN_##name,
typedef enum scan_pair { SCAN_PAIRS(SCAN_PAIR_NAME) SCAN_PAIR_COUNT } scan_pair;

typedef union scan_sum {
    double real;
    uint64_t integer;
} scan_sum;

static inline scan_sum om_scan_add(scan_sum a, scan_sum b, bool real) {
    return real ? (scan_sum){.real = a.real + b.real}
                : (scan_sum){.integer = a.integer + b.integer};
}

enum {
    SCAN_STEP = 16,        /* elements that kernels take at a time */
    SCAN_MAX_STRIP = 8192, /* lanes in one block */
};

/* lines x axis x lanes elements. Each lane of each line is scanned along the axis. */
typedef struct scan_block {
    const char *in;
    char *out; /* null to find only the totals; `along` then needs whole steps */
    scan_dim lines, axis, lanes;
    /* For a block that is a piece of one line; else null. Each has one entry a lane. */
    scan_sum *sums;   /* the sums so far, which the kernel carries on from and updates */
    scan_sum *totals; /* if not null, the elements are added to these; integers only if no `out` */
    bool exclusive;
    bool stream; /* whether stores should pass the caches by */
} scan_block;

typedef void scan_kernel(const scan_block *block);

typedef struct scan_kernels {
    scan_kernel *of_pair[SCAN_PAIR_COUNT];
} scan_kernels;

/* Between `count` dense elements and sums: float64 if `real`, else integers. */
typedef struct scan_converters {
    void (*widen)(scan_sum *to, const char *from, int64_t count, om_dtype dtype, bool real);
    void (*narrow)(char *to, const scan_sum *from, int64_t count, om_dtype dtype);
} scan_converters;

#endif
