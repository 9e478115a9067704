/* The scalar kernels. They cost next to nothing to start, so they serve tiny lines, and also lines
 * with gaps. */
#include "scan/scalar.h"

/* Returns how many lines it has scanned. */
SPECIALISED int64_t scan_side_by_side(const scan_block *block, scalar_spec spec) {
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

SPECIALISED void scan_lines(const scan_block *block, scalar_spec spec) {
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
            scan_lines(block, (scalar_spec){from, to, true});                                   \
        else                                                                                    \
            scan_lines(block, (scalar_spec){from, to, false});                                  \
    }                                                                                           \
    static void scalar_##name(const scan_block *block) {                                        \
        if (is_one_plain_sum(block))                                                            \
            scan_channel(block->out, block->in, block->lines, block->axis, 1, (running_sum){0}, \
                         (scalar_spec){from, to, false});                                       \
        else                                                                                    \
            general_##name(block);                                                              \
    }
#define SCALAR_PAIRS(X) \
    X(F32, OM_FLOAT32, OM_FLOAT32) X(F64, OM_FLOAT64, OM_FLOAT64) SCAN_INTEGER_PAIRS(X)
SCALAR_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) [SCAN_##name] = scalar_##name,
const scan_kernels om_scan_scalar = {.of_pair = {SCALAR_PAIRS(LIST_KERNEL)}};
