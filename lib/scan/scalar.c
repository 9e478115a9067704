/* The scalar kernels. They add in order, take any strides, and cost next to nothing to start, so
 * they serve tiny lines, lines with gaps, and the ends that vector loops leave over. */
#include "core/dtype.h"
#include "scan/kernels.h"

/* This many lines are scanned at once. That hides the wait of each float addition for the one
 * before, and shares the cost of the loop. */
enum { SIDE_BY_SIDE = 4 };

#define SPECIALISED __attribute__((always_inline)) static inline

/* Only one of the two is in use. Unlike a scan_sum, it stays in the right kind of register. */
typedef struct running_sum {
    double real;
    uint64_t integer;
} running_sum;

SPECIALISED running_sum add_term(running_sum sum, const char *term, om_dtype dtype) {
    if (om_dtype_is_float(dtype))
        sum.real += dtype == OM_FLOAT32 ? *(const float *)term : *(const double *)term;
    else if (dtype == OM_INT64)
        sum.integer += *(const uint64_t *)term;
    else if (dtype == OM_INT32)
        sum.integer += (uint64_t) * (const int32_t *)term;
    else
        sum.integer += dtype == OM_BOOL ? *term != 0 : *(const uint8_t *)term;
    return sum;
}

SPECIALISED void store_sum(char *to, running_sum sum, om_dtype dtype) {
    if (dtype == OM_FLOAT64)
        *(double *)to = sum.real;
    else if (dtype == OM_FLOAT32)
        *(float *)to = (float)sum.real;
    else if (dtype == OM_INT64)
        *(uint64_t *)to = sum.integer;
    else
        *(uint32_t *)to = (uint32_t)sum.integer;
}

typedef struct kernel_spec {
    om_dtype in, out;
    bool exclusive;
} kernel_spec;

/* Scans one channel of `count` lines, and returns the last sum of the first. */
SPECIALISED running_sum scan_channel(char *out, const char *in, scan_dim lines, scan_dim axis,
                                     int count, running_sum start, kernel_spec spec) {
    running_sum sums[SIDE_BY_SIDE], before[SIDE_BY_SIDE];
    for (int k = 0; k < count; k++)
        sums[k] = start;
    do {
#pragma GCC unroll 4
        for (int k = 0; k < count; k++) {
            before[k] = sums[k];
            sums[k] = add_term(sums[k], in + k * lines.in, spec.in);
        }
#pragma GCC unroll 4
        for (int k = 0; k < count; k++)
            store_sum(out + k * lines.out, spec.exclusive ? before[k] : sums[k], spec.out);
        in += axis.in;
        out += axis.out;
    } while (--axis.length > 0);
    return sums[0];
}

/* Returns how many lines it has scanned. */
SPECIALISED int64_t scan_side_by_side(const scan_block *block, kernel_spec spec) {
    const scan_dim lines = block->lines, axis = block->axis, channels = block->channels;
    const char *in = block->in;
    char *out = block->out;
    int64_t line = 0;
    for (; line + SIDE_BY_SIDE <= lines.length; line += SIDE_BY_SIDE)
        for (int64_t k = 0; k < channels.length; k++)
            scan_channel(out + line * lines.out + k * channels.out,
                         in + line * lines.in + k * channels.in, lines, axis, SIDE_BY_SIDE,
                         (running_sum){0}, spec);
    return line;
}

SPECIALISED void scan_lines(const scan_block *block, kernel_spec spec) {
    OM_ASSERT(block->lines.length == 1 || (block->out && !block->sums));
    const bool is_float = om_dtype_is_float(spec.in);
    scan_sum discarded; /* the output of a dry run */
    scan_dim axis = block->axis;
    axis.out = block->out ? axis.out : 0;
    for (int64_t line = scan_side_by_side(block, spec); line < block->lines.length; line++) {
        for (int64_t k = 0; k < block->channels.length; k++) {
            const scan_sum start = block->sums ? block->sums[k] : (scan_sum){0};
            const running_sum last = scan_channel(
                block->out ? block->out + line * block->lines.out + k * block->channels.out
                           : (char *)&discarded,
                block->in + line * block->lines.in + k * block->channels.in, block->lines, axis, 1,
                (running_sum){start.real, start.integer}, spec);
            if (block->sums)
                block->sums[k] =
                    is_float ? (scan_sum){last.real} : (scan_sum){.integer = last.integer};
        }
    }
}

static inline bool is_one_plain_sum(const scan_block *block) {
    return block->lines.length == 1 && block->channels.length == 1 && block->out && !block->sums &&
           !block->exclusive;
}

/* The general loops are a function of their own, so that a single sum need not set them up. */
#define DEFINE_KERNEL(name, from, to)                                                           \
    __attribute__((noinline)) static void general_##name(const scan_block *block) {             \
        if (block->exclusive)                                                                   \
            scan_lines(block, (kernel_spec){from, to, true});                                   \
        else                                                                                    \
            scan_lines(block, (kernel_spec){from, to, false});                                  \
    }                                                                                           \
    static void scalar_##name(const scan_block *block) {                                        \
        if (is_one_plain_sum(block))                                                            \
            scan_channel(block->out, block->in, block->lines, block->axis, 1, (running_sum){0}, \
                         (kernel_spec){from, to, false});                                       \
        else                                                                                    \
            general_##name(block);                                                              \
    }
#define SCALAR_PAIRS(X) \
    X(F32, OM_FLOAT32, OM_FLOAT32) X(F64, OM_FLOAT64, OM_FLOAT64) SCAN_INTEGER_PAIRS(X)
SCALAR_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) [SCAN_##name] = scalar_##name,
const scan_kernels om_scan_scalar = {.of_pair = {SCALAR_PAIRS(LIST_KERNEL)}};
