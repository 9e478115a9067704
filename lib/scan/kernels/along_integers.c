/* The integer kernels along the axis. Integer sums wrap, so every order of additions gives the
 * same result, and window.h always applies. The elements before the first aligned output and after
 * the last whole octet are added one at a time. */
#define VEC_MAX_BYTES OM_OCTET_VECTOR_BYTES
#include "scan/kernels/totals.h"
#include "scan/scalar.h"

/* A shorter line is neither aligned nor streamed: that would cost more than it saves. */
enum { MIN_ALIGNED_LINE = 16 * SCAN_STEP };

typedef struct kernel_spec {
    om_dtype in, out;
} kernel_spec;

enum { LEVELS = 3 }; /* of window.h, with the carry: they reach back by 1, 2 and 4 elements */
_Static_assert(OCTET_PARTS > 1, "scan_joined has no level for the eights");

INLINE octet less(octet sums, octet terms) {
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        sums.part[k] = (vf64)((vu64)sums.part[k] - (vu64)terms.part[k]);
    return sums;
}

/* Scans a whole number of octets. */
INLINE void scan_octets(scan_run run, scan_sum *sums, scan_order order, bool exclusive, bool stream,
                        kernel_spec spec) {
    const int in_size = element_bytes(spec.in), out_size = element_bytes(spec.out);
    const int64_t ahead = order.backward ? -PREFETCH_BYTES : PREFETCH_BYTES;
    const int64_t step = order.backward ? -OCTET : OCTET, end = order.backward ? step : run.count;
    window w = {.sums = spread_sums(sums, order.channels, 0)};
    for (int64_t at = order.backward ? run.count - OCTET : 0; at != end; at += step) {
        __builtin_prefetch(run.in + at * in_size + ahead);
        const octet terms = octet_load(run.in + at * in_size, spec.in);
        const octet sums_so_far = scan_octet(&w, terms, order);
        store_sums(run.out + at * out_size, exclusive ? less(sums_so_far, terms) : sums_so_far,
                   spec.out, stream);
    }
    collect_sums(sums, w.sums, 0, order);
}

INLINE void scan_one_way(const scan_block *block, scan_run run, scan_sum *sums, bool backward,
                         bool stream, kernel_spec spec) {
    const scan_order order = {false, backward, (int)block->channels.length};
    if (SPECIALISES && order.channels == 1 && !block->exclusive && !stream)
        scan_octets(run, sums, (scan_order){false, backward, 1}, false, false, spec);
    else
        scan_octets(run, sums, order, block->exclusive, stream, spec);
}

INLINE void scan_scalars(const scan_block *block, int64_t line, int64_t first_row, int64_t rows,
                         scan_sum *sums, kernel_spec spec) {
    const scan_dim axis = {rows, block->axis.in, block->axis.out};
    const char *in = block->in + line * block->lines.in + first_row * axis.in;
    char *out = block->out + line * block->lines.out + first_row * axis.out;
    for (int64_t k = 0; rows > 0 && k < block->channels.length; k++)
        sums[k].integer =
            scan_channel(out + k * element_bytes(spec.out), in + k * element_bytes(spec.in),
                         block->lines, axis, 1, (running_sum){.integer = sums[k].integer},
                         (scalar_spec){spec.in, spec.out, block->exclusive})
                .integer;
}

INLINE void scan_line(const scan_block *block, int64_t line, scan_sum *sums, kernel_spec spec) {
    const int channels = (int)block->channels.length, out_size = element_bytes(spec.out);
    const int to_rows = __builtin_ctz((unsigned)channels); /* a shift that divides by `channels` */
    const int64_t size = block->axis.length * channels;
    const bool backward = block->axis.in < 0;
    const scan_run whole = run_of(block, line, 0, size, spec.in, spec.out);
    if (!block->out) {
        add_totals(sums, whole, spec.in, (scan_order){false, backward, channels}, false);
        return;
    }
    const uintptr_t edge =
        backward ? (uintptr_t)whole.out + size * out_size : -(uintptr_t)whole.out;
    const int64_t to_cache_line = (int64_t)(edge % OM_CACHE_LINE) / out_size;
    const bool aligns = size >= MIN_ALIGNED_LINE && (to_cache_line & (channels - 1)) == 0;
    const int64_t head = aligns ? to_cache_line : 0, count = (size - head) & -OCTET;
    const scan_run run = run_of(block, line, head, count, spec.in, spec.out);
    scan_scalars(block, line, 0, head >> to_rows, sums, spec);
    if (backward)
        scan_one_way(block, run, sums, true, aligns && block->stream, spec);
    else
        scan_one_way(block, run, sums, false, aligns && block->stream, spec);
    scan_scalars(block, line, (head + count) >> to_rows, (size - head - count) >> to_rows, sums,
                 spec);
}

/* For each level of window.h, and each element of a line in the order of memory, whether the
 * element that the level adds is in the same line and channel. The pattern repeats every `period`
 * elements. */
typedef struct line_masks {
    int64_t period;
    int64_t of_level[LEVELS][SCAN_MAX_JOINED_LINE + OCTET];
} line_masks;

static void find_masks(line_masks *masks, int64_t size, scan_order order) {
    masks->period = size * om_ceil_div(OCTET, size);
    for (int64_t k = 0, at = 0; k < masks->period + OCTET; k++, at = at + 1 == size ? 0 : at + 1)
        for (int level = 0; level < LEVELS; level++)
            masks->of_level[level][k] = -((order.backward ? size - 1 - at : at) >= 1 << level &&
                                          1 << level >= order.channels);
}

INLINE vf64 add_masked(vf64 earlier_sums, vf64 sums, const int64_t *mask) {
    VEC_OPAQUE(sums); /* or gcc moves the earlier levels' additions onto the carry's path */
    return (vf64)(((vu64)earlier_sums & (vu64)vec_load(mask)) + (vu64)sums);
}

/* Scans lines that lie end to end as one run, of a whole number of octets. This is a segmented
 * scan: the masks keep each sum from reaching back into the line before. */
INLINE void scan_joined(scan_run run, const line_masks *masks, bool backward, bool exclusive,
                        bool stream, kernel_spec spec) {
    const int in_size = element_bytes(spec.in), out_size = element_bytes(spec.out);
    const int64_t ahead = backward ? -PREFETCH_BYTES : PREFETCH_BYTES, period = masks->period;
    const int64_t step = backward ? -OCTET : OCTET, end = backward ? step : run.count;
    const int64_t advance = backward ? period - OCTET : OCTET;
    int64_t phase = backward ? advance : 0;
    octet before[LEVELS - 1] = {0}, sums = {0};
    for (int64_t at = backward ? run.count - OCTET : 0; at != end; at += step) {
        __builtin_prefetch(run.in + at * in_size + ahead);
        const octet terms = octet_load(run.in + at * in_size, spec.in);
        octet windows = terms;
        UNROLL
        for (int level = 0; level < LEVELS - 1; level++) {
            const octet shifted = earlier(before[level], windows, 1 << level, backward);
            before[level] = windows;
            UNROLL
            for (int k = 0; k < OCTET_PARTS; k++)
                windows.part[k] = add_masked(shifted.part[k], windows.part[k],
                                             masks->of_level[level] + phase + k * LANES64);
        }
        UNROLL
        for (int k = 0; k < OCTET_PARTS; k++) {
            const int part = backward ? OCTET_PARTS - 1 - k : k;
            sums.part[part] =
                add_masked(sums.part[(part + QUAD_PARTS) % OCTET_PARTS], windows.part[part],
                           masks->of_level[LEVELS - 1] + phase + part * LANES64);
        }
        store_sums(run.out + at * out_size, exclusive ? less(sums, terms) : sums, spec.out, stream);
        phase += advance - (phase + advance >= period ? period : 0);
    }
}

INLINE void scan_short_lines(const scan_block *block, int64_t lines, kernel_spec spec) {
    const scan_order order = {false, block->axis.in < 0, (int)block->channels.length};
    const int64_t size = block->axis.length * order.channels;
    const scan_run run = run_of(block, 0, 0, lines * size, spec.in, spec.out);
    const bool stream = block->stream && (uintptr_t)run.out % (OM_CACHE_LINE / 2) == 0;
    line_masks masks;
    find_masks(&masks, size, order);
    if (order.backward)
        scan_joined(run, &masks, true, block->exclusive, stream, spec);
    else
        scan_joined(run, &masks, false, block->exclusive, stream, spec);
}

/* How many of the block's lines scan_short_lines takes. */
static int64_t joined_lines(const scan_block *block) {
    const bool joins = block->axis.length > 1 && om_scan_continues(block->axis, block->lines) &&
                       block->axis.length * block->channels.length <= SCAN_MAX_JOINED_LINE;
    return joins ? block->lines.length & -OCTET : 0;
}

INLINE void scan_lines(const scan_block *block, kernel_spec spec) {
    const int64_t joined = joined_lines(block);
    if (joined > 0)
        scan_short_lines(block, joined, spec);
    for (int64_t line = joined; line < block->lines.length; line++) {
        scan_sum own_sums[SCAN_MAX_INTERLEAVED] = {0};
        scan_line(block, line, block->sums ? block->sums : own_sums, spec);
    }
    if (block->stream)
        vec_stream_fence();
}

#define DEFINE_KERNEL(name, in, out)                    \
    static void along_##name(const scan_block *block) { \
        scan_lines(block, (kernel_spec){in, out});      \
    }
SCAN_INTEGER_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) [SCAN_##name] = along_##name,
const scan_kernels OM_PER_ISA(om_scan_along_integers) = {
    .of_pair = {SCAN_INTEGER_PAIRS(LIST_KERNEL)}};
