/* The interface between the CPU's driver and the kernels.
 *
 * A kernel scans a block, which is an array x[line][i][channel] with any strides:
 *
 *     out[line][i][channel] = x[line][0][channel] + ... + x[line][i][channel]
 *
 * The index i runs along the axis. Channels are independent sums that lie side by side in
 * memory, like the channels of interleaved audio, and a row is all the channels at one i.
 * README.md defines the other terms. */
#ifndef OM_SCAN_KERNELS_H
#define OM_SCAN_KERNELS_H

#include "core/arith.h"
#include "core/assert.h"
#include "scan/fixed.h"
#include "scan/problem.h"

/* The pairs of dtypes that have kernels of their own, as X(name, input, output). Any other pair
 * is converted to float64 or int64 and back, a tile at a time. */
#define SCAN_PAIRS(X) SCAN_FLOAT_PAIRS(X) SCAN_INTEGER_PAIRS(X)
#define SCAN_FLOAT_PAIRS(X) SCAN_NARROW_FLOAT_PAIRS(X) X(F64, OM_FLOAT64, OM_FLOAT64)
#define SCAN_NARROW_FLOAT_PAIRS(X)    \
    X(F16, OM_FLOAT16, OM_FLOAT16)    \
    X(BF16, OM_BFLOAT16, OM_BFLOAT16) \
    X(F32, OM_FLOAT32, OM_FLOAT32)
#define SCAN_INTEGER_PAIRS(X)         \
    X(BOOL_TO_I64, OM_BOOL, OM_INT64) \
    X(U8_TO_I64, OM_UINT8, OM_INT64)  \
    X(I32_TO_I64, OM_INT32, OM_INT64) \
    X(I64, OM_INT64, OM_INT64)        \
    X(I32, OM_INT32, OM_INT32)

#define SCAN_PAIR_NAME(name, in, out) SCAN_##name,
typedef enum scan_pair { SCAN_PAIRS(SCAN_PAIR_NAME) SCAN_PAIR_COUNT } scan_pair;

/* A running sum. Integers are unsigned, so that wrapping is defined. */
typedef union scan_sum {
    double real;
    uint64_t integer;
} scan_sum;

enum {
    SCAN_STEP = 16,            /* elements per iteration of a kernel's inner loop */
    SCAN_MAX_JOINED_LINE = 48, /* the most elements in integer lines that are scanned as one run */
    SCAN_MAX_STRIP = 8192,     /* the most channels in a block */
};

/* What the kernels of kernels/transposed.c ask of a block. */
enum {
    SCAN_PATCH_BYTES = 16, /* shorter lines must lie end to end */
    SCAN_FLOAT_LINES = 8,  /* float32 lines that are scanned side by side */
    SCAN_TRANSPOSED_BYTES =
        16 << 10, /* the most in the lines taken at once, if they are narrower than 8 bytes */
};

/* Whether lines are of float32, and suit kernels/float_lines.h. It takes whole vectors of eight, so
 * it is slower than the tile for a line that is just over one or two. */
static inline bool om_scan_takes_one_pass(int64_t size, int64_t length, int64_t channels) {
    return size == sizeof(float) && channels == 1 && length >= 8 &&
           7 * om_round_up(length, 8) <= 8 * length;
}

/* The number of lines must be a multiple of this power of two. `size` is that of an element of the
 * output. */
static inline int64_t om_scan_transposed_at_once(int64_t size, int64_t length, int64_t channels) {
    if (om_scan_takes_one_pass(size, length, channels))
        return SCAN_FLOAT_LINES;
    int64_t lines = size == sizeof(scan_sum) ? 4 : SCAN_STEP, line_bytes = size * length * channels;
    for (; line_bytes < SCAN_PATCH_BYTES; line_bytes *= 2)
        lines *= 2;
    return lines;
}

/* The least and greatest binary exponent of the nonzero terms. If all are 0, least > greatest. */
typedef struct scan_exponents {
    int greatest, least;
} scan_exponents;

/* What is needed to advance the running sums past a group of floats without reading it again. */
typedef struct scan_summary {
    scan_sum totals[SCAN_MAX_INTERLEAVED];
    scan_exponents exponents;
} scan_summary;

/* One call of a kernel. Without `out` it is a dry run, which advances `sums` but stores nothing. */
typedef struct scan_block {
    const char *in;
    char *out; /* null for a dry run */
    scan_dim lines, axis, channels;
    /* If the block is a piece of one line, this holds each channel's sum before the piece, and
     * the kernel updates it. If it is null, every line starts from 0. */
    scan_sum *sums;
    /* One entry per group, or null. Only the float kernels along the axis use it, and their dry
     * runs cover whole groups. A dry run without `sums` fills in the summaries. Any other call
     * uses them if they are given. */
    scan_summary *summaries;
    bool exclusive;
    bool stream;             /* whether to use streaming stores, which bypass the caches */
    bool one_page_at_a_time; /* this CPU is slow to stream to several pages in turn */
} scan_block;

/* Narrows one of a block's dims to at most `length` positions, starting at `first`. */
static inline void om_scan_cut(scan_block *block, scan_dim *dim, int64_t first, int64_t length) {
    block->in += first * dim->in;
    if (block->out)
        block->out += first * dim->out;
    dim->length = om_min(length, dim->length - first);
}

typedef void scan_kernel(const scan_block *block);

typedef struct scan_kernels {
    scan_kernel *of_pair[SCAN_PAIR_COUNT];
} scan_kernels;

/* The kernels of scalar.c, which are the same on every instruction set. 16-bit floats have none. */
extern const scan_kernels om_scan_scalar;

/* These convert between `count` contiguous elements of `dtype` and 64-bit values, which are
 * float64 if `is_float` and integers otherwise. */
typedef struct scan_converters {
    void (*widen)(scan_sum *to, const char *from, int64_t count, om_dtype dtype, bool is_float);
    void (*narrow)(char *to, const scan_sum *from, int64_t count, om_dtype dtype);
} scan_converters;

#endif
