/* What the CPU front end and the kernels agree on. */
#ifndef OM_SCAN_KERNELS_H
#define OM_SCAN_KERNELS_H

#include "scan/problem.h"

/* The pairs of dtypes that have kernels: name, in, out. Others are staged through a 64-bit pair. */
#define SCAN_PAIRS(X) \
    SCAN_NARROW_FLOAT_PAIRS(X) X(F64, OM_FLOAT64, OM_FLOAT64) SCAN_INTEGER_PAIRS(X)
#define SCAN_NARROW_FLOAT_PAIRS(X)    \
    X(F16, OM_FLOAT16, OM_FLOAT16)    \
    X(BF16, OM_BFLOAT16, OM_BFLOAT16) \
    X(F32, OM_FLOAT32, OM_FLOAT32)
#define SCAN_INTEGER_PAIRS(X)         \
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

enum {
    SCAN_STEP = 16,           /* elements that kernels take at a time */
    SCAN_MAX_STRIP = 8192,    /* lanes in one block */
    SCAN_MAX_INTERLEAVED = 4, /* lanes that a kernel along the axis takes */
    SCAN_GROUP = 1024, /* floats along the axis whose sums are formed exactly; see along_floats.c */
};

/* The range of the exponents of some nonzero floats. `least` is the greater if there are none. */
typedef struct scan_exponents {
    int greatest, least;
} scan_exponents;

/* What it takes to move a sum past a group of floats. */
typedef struct scan_summary {
    scan_sum totals[SCAN_MAX_INTERLEAVED];
    scan_exponents exponents;
} scan_summary;

/* lines x axis x lanes elements. Each lane of each line is scanned along the axis. */
typedef struct scan_block {
    const char *in;
    char *out; /* null for a dry run, which only moves `sums` past the block */
    scan_dim lines, axis, lanes;
    /* For a piece of one line, the sum so far of each lane; else null. The kernel carries on from
     * them and updates them. */
    scan_sum *sums;
    /* For floats along the axis, whose dry runs take whole groups and have two stages. The first,
     * without `sums`, fills in a summary of each group. The second reads them, and so may the scan.
     */
    scan_summary *summaries;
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
