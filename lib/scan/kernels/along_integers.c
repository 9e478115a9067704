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
        octet results = scan_octet(&w, terms, order);
        UNROLL
        for (int k = 0; k < OCTET_PARTS; k++)
            if (exclusive)
                results.part[k] = (vf64)((vu64)results.part[k] - (vu64)terms.part[k]);
        store_sums(run.out + at * out_size, results, spec.out, stream);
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

INLINE void scan_lines(const scan_block *block, kernel_spec spec) {
    for (int64_t line = 0; line < block->lines.length; line++) {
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
