/* Scans down rows of contiguous lanes, each lane strictly in order.
 *
 * A band of a few rows is swept from left to right. The sums of a few lanes stay in registers down
 * the band, and wait in an array for the next one. */
#include "scan/kernels/common.h"

#ifndef TUNE
static const int64_t tune[] = {0, 4, 8, 1024, 2048, 0, 0};
#endif

/* Constants, for which each kernel is compiled. */
typedef struct variant {
    om_dtype in, out;
} variant;

typedef struct band {
    const char *in;
    char *out;
    int64_t rows, in_stride, out_stride;
    int64_t ahead;           /* bytes from what is read to what is prefetched */
    const scan_sum *sums_in; /* null at the top of a line */
    scan_sum *sums_out;      /* null if nobody needs them */
    scan_sum *totals;
    bool exclusive, stream;
} band;

INLINE octet get_lanes(const void *from, int count, om_dtype dtype) {
    return count == OCTET ? octet_load(from, dtype)
                          : octet_load_range(from, (octet_range){0, count}, dtype);
}

INLINE void put_lanes(void *to, octet value, int count, om_dtype dtype, bool stream) {
    if (count == OCTET)
        put(to, value, dtype, stream);
    else
        octet_store_range(to, value, (octet_range){0, count}, dtype);
}

/* Takes one or two octets, of `count` lanes each, down the band. */
INLINE void scan_column(const band *b, int64_t lane, int octets, int count, variant v) {
    const int in_size = element_bytes(v.in), out_size = element_bytes(v.out);
    octet sums[2] = {0}, totals[2] = {0};
    UNROLL
    for (int k = 0; k < octets; k++) {
        if (b->sums_in)
            sums[k] = get_lanes(b->sums_in + lane + k * OCTET, count, OM_UINT64);
        if (b->totals)
            totals[k] = get_lanes(b->totals + lane + k * OCTET, count, OM_UINT64);
    }
    for (int64_t row = 0; row < b->rows; row++) {
        const char *in = b->in + row * b->in_stride + lane * in_size;
        UNROLL
        for (int k = 0; k < octets; k++) {
            if (k * OCTET * in_size % OM_CACHE_LINE == 0)
                __builtin_prefetch(in + k * OCTET * in_size + b->ahead);
            const octet x = get_lanes(in + k * OCTET * in_size, count, v.in), before = sums[k];
            if (b->totals)
                totals[k] = add_to_totals(totals[k], x, v.in);
            if (!b->out)
                continue;
            sums[k] = octet_add(before, x, om_dtype_is_float(v.out));
            put_lanes(b->out + row * b->out_stride + (lane + k * OCTET) * out_size,
                      b->exclusive ? before : sums[k], count, v.out, b->stream && octets == 2);
        }
    }
    UNROLL
    for (int k = 0; k < octets; k++) {
        if (b->sums_out)
            put_lanes(b->sums_out + lane + k * OCTET, sums[k], count, OM_UINT64, false);
        if (b->totals)
            put_lanes(b->totals + lane + k * OCTET, totals[k], count, OM_UINT64, false);
    }
}

/* The lanes that whole steps can take; returns where they end. */
INLINE int64_t scan_steps(band b, int64_t lane, int64_t width, variant v) {
    for (; lane + SCAN_STEP <= width; lane += SCAN_STEP)
        scan_column(&b, lane, 2, OCTET, v);
    return lane;
}

/* A copy whose options the compiler knows, for the commonest. */
INLINE band plain(band b, bool stream) {
    b.totals = NULL;
    b.exclusive = false;
    b.stream = stream;
    return b;
}

INLINE void scan_band(const band *b, int64_t width, variant v) {
    const int per_line = OM_CACHE_LINE / element_bytes(v.out);
    const int64_t aligned = b->stream ? -into_cache_line(b->out, v.out) & (per_line - 1) : 0;
    for (int64_t lane = 0; lane < width;) {
        const int64_t left = (lane < aligned ? om_min(aligned, width) : width) - lane;
        if (left >= SCAN_STEP && lane >= aligned) {
            if (b->totals || b->exclusive || !b->out)
                lane = scan_steps(*b, lane, width, v);
            else if (b->stream)
                lane = scan_steps(plain(*b, true), lane, width, v);
            else
                lane = scan_steps(plain(*b, false), lane, width, v);
        } else if (left >= OCTET) {
            scan_column(b, lane, 1, OCTET, v);
            lane += OCTET;
        } else {
            scan_column(b, lane, 1, (int)left & (OCTET - 1), v);
            lane += left;
        }
    }
}

INLINE void scan_lines(const scan_block *block, variant v) {
    _Alignas(OM_CACHE_LINE) scan_sum own_sums[SCAN_MAX_STRIP];
    scan_sum *sums = block->sums ? block->sums : own_sums;
    const int64_t width = block->lanes.length, length = block->axis.length;
    const int64_t row_bytes = width * element_bytes(v.in);
    /* Streaming takes whole cache lines, so the rows of a band must agree on where those start. */
    const bool ragged = block->axis.out % OM_CACHE_LINE != 0;
    const bool stream = block->stream && block->out && width >= (ragged ? 16 : 2) * SCAN_STEP;
    const int64_t depth = stream && ragged    ? 1
                          : length <= tune[2] ? length
                                              : om_max(tune[1], (int)tune[3] / (int)row_bytes);
    const int64_t rows_ahead = om_max(depth, (int)tune[4] / (int)row_bytes);
    band b = {.in_stride = block->axis.in,
              .out_stride = block->axis.out,
              .ahead = depth == length || (tune[5] && row_bytes >= tune[6])
                           ? tune[5] ? tune[5] : 512
                           : rows_ahead * block->axis.in,
              .totals = block->totals,
              .exclusive = block->exclusive,
              .stream = stream};
    for (int64_t line = 0; line < block->lines.length; line++) {
        for (int64_t row = 0; row < length; row += depth) {
            b.in = block->in + line * block->lines.in + row * b.in_stride;
            b.out = block->out ? block->out + line * block->lines.out + row * b.out_stride : NULL;
            b.rows = om_min(depth, length - row);
            b.sums_in = row > 0 || block->sums ? sums : NULL;
            b.sums_out = row + depth < length || block->sums ? sums : NULL;
            scan_band(&b, width, v);
        }
    }
    if (stream)
        vec_stream_fence();
}

#define DEFINE_KERNEL(name, in, out)                     \
    static void across_##name(const scan_block *block) { \
        scan_lines(block, (variant){in, out});           \
    }
SCAN_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) across_##name,
const scan_kernels OM_PER_ISA(om_scan_across) = {{SCAN_PAIRS(LIST_KERNEL)}};
