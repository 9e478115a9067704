/* Scans down rows of contiguous lanes, each lane strictly in order.
 *
 * A band of a few rows is swept from left to right. The sums of a few lanes stay in registers down
 * the band, and wait in an array for the next one. */
#include "scan/kernels/common.h"

enum {
    /* Memory takes streamed rows best in pieces of several cache lines, if registers allow. */
    WIDE_OCTETS = OCTET_REGISTERS / OCTET_PARTS >= 16 ? 8 : 4,
    BAND_ROWS = 4,     /* rows a power of two apart share cache sets, so few */
    PAGE_BYTES = 4096, /* but narrow rows go on until they come to this */
    STREAMED_BAND_BYTES = 2048,
    BANDS_AHEAD = 2,
    MIN_ALIGNED_WIDTH = 256, /* from which an extra column, to reach a cache line, pays */
};

/* Constants, for which each kernel is compiled. */
struct band;
typedef struct variant {
    om_dtype in, out;
    int64_t (*scan_plain_octets)(const struct band *b, int64_t lane, int64_t end);
    void (*scan_few_lanes)(const struct band *b, int64_t lane, int count);
} variant;

/* A band reads its rows side by side, which memory serves slowly. So each column prefetches its
 * share of a later band, and those shares follow one another in address order. */
typedef struct lookahead {
    int64_t distance;   /* bytes from a band to the one that it prefetches */
    int64_t row_gap;    /* bytes between that band's rows */
    uint64_t per_width; /* 2^32 / width; or 0 for each row to prefetch straight ahead of itself */
} lookahead;

typedef struct band {
    const char *in;
    char *out;
    int64_t rows, in_stride, out_stride;
    lookahead ahead;
    const scan_sum *sums_in; /* null at the top of a line */
    scan_sum *sums_out;      /* null if nobody needs them */
    int alignment;           /* bytes of output at a multiple of which whole octets start */
    bool exclusive, stream, leftwards;
    bool fetch_out; /* for a large output that cannot be streamed */
} band;

static const octet_ends WHOLE = {OCTET, 0};

INLINE octet get_lanes(const void *from, octet_ends ends, om_dtype dtype) {
    return ends.piece == OCTET ? octet_load(from, dtype) : octet_load_ends(from, ends, dtype);
}

INLINE void put_lanes(void *to, octet value, octet_ends ends, om_dtype dtype, bool stream) {
    if (ends.piece == OCTET)
        put(to, value, dtype, stream);
    else
        octet_store_ends(to, value, ends, dtype);
}

/* Takes some whole octets, or a part of one, down the band. */
INLINE void scan_column(const band *b, int64_t lane, int octets, octet_ends ends, variant v) {
    const int in_size = element_bytes(v.in), out_size = element_bytes(v.out);
    const bool real = om_dtype_is_float(v.out);
    octet sums[WIDE_OCTETS] = {0};
    UNROLL
    for (int k = 0; k < octets; k++)
        if (b->sums_in)
            sums[k] = get_lanes(b->sums_in + lane + k * OCTET, ends, OM_UINT64);
    const char *in = b->in + lane * in_size;
    char *out = b->out ? b->out + lane * out_size : NULL;
    int64_t rows = b->rows;
    const char *next = in + b->ahead.distance;
    int64_t next_stride = b->in_stride;
    if (b->ahead.per_width && octets > 1 && rows > 1) {
        const int64_t row = (int64_t)(lane * rows * b->ahead.per_width >> 32);
        next += lane * (rows - 1) * in_size + row * b->ahead.row_gap;
        next_stride = octets * OCTET * in_size;
    }
    do {
        /* Or gcc keeps a pointer for each octet, and spills them. */
        __asm__("" : "+r"(in), "+r"(out), "+r"(next));
        UNROLL
        for (int k = 0; k < octets; k++) {
            if (k * OCTET * in_size % OM_CACHE_LINE == 0)
                __builtin_prefetch(next + k * OCTET * in_size, 0, 2);
            if (b->fetch_out && k * OCTET * out_size % OM_CACHE_LINE == 0)
                __builtin_prefetch(out + (next - in) * (out_size / in_size) + k * OCTET * out_size,
                                   0, 2);
            const octet x = get_lanes(in + k * OCTET * in_size, ends, v.in), before = sums[k];
            /* One octet alone waits for its own additions, so it takes the quicker unit. */
            sums[k] = octets == 1 ? octet_add(before, x, real) : octet_add_aside(before, x, real);
            if (b->out)
                put_lanes(out + k * OCTET * out_size, b->exclusive ? before : sums[k], ends, v.out,
                          b->stream && octets > 1);
        }
        in += b->in_stride;
        next += next_stride;
        if (b->out)
            out += b->out_stride;
    } while (--rows > 0);
    UNROLL
    for (int k = 0; k < octets; k++)
        if (b->sums_out)
            put_lanes(b->sums_out + lane + k * OCTET, sums[k], ends, OM_UINT64, false);
}

/* Takes columns of this many octets while they fit, and returns where they end. */
INLINE int64_t scan_columns(band b, int64_t lane, int64_t end, int octets, variant v) {
    const int64_t width = octets * OCTET, count = (end - lane) / width;
    const int64_t step = b.leftwards ? -width : width;
    int64_t at = b.leftwards ? lane + (count - 1) * width : lane;
    for (int64_t k = 0; k < count; k++, at += step)
        scan_column(&b, at, octets, WHOLE, v);
    return lane + count * width;
}

/* A copy whose options the compiler knows. */
INLINE band known(band b, bool out, bool stream, bool exclusive) {
    if (out && !b.out)
        __builtin_unreachable();
    b.out = out ? b.out : NULL;
    b.exclusive = exclusive;
    b.stream = stream;
    b.fetch_out = false;
    return b;
}

/* For scans with an output. A band of one row gets the shortest loop. */
INLINE int64_t scan_plain_octets(const band *b, int64_t lane, int64_t end, variant v) {
    const bool streams = b->stream && element_bytes(v.out) >= 4;
    if (b->exclusive)
        return streams ? scan_columns(known(*b, true, true, true), lane, end, 2, v)
                       : scan_columns(known(*b, true, false, true), lane, end, 2, v);
    if (streams && b->rows == 1 && b->sums_in && b->sums_out)
        return scan_columns(known(*b, true, true, false), lane, end, 2, v);
    if (streams)
        return scan_columns(known(*b, true, true, false), lane, end, WIDE_OCTETS, v);
    band cached = known(*b, true, false, false);
    if (b->fetch_out) {
        cached.fetch_out = true;
        lane = scan_columns(cached, lane, end, 2, v);
        return scan_columns(cached, lane, end, 1, v);
    }
    lane = scan_columns(cached, lane, end, 4, v);
    lane = scan_columns(cached, lane, end, 2, v);
    return scan_columns(cached, lane, end, 1, v);
}

INLINE int64_t scan_whole_octets(const band *b, int64_t lane, int64_t end, variant v) {
    if (b->out) {
        lane = v.scan_plain_octets(b, lane, end);
    } else {
        lane = scan_columns(known(*b, false, false, false), lane, end, 4, v);
        lane = scan_columns(known(*b, false, false, false), lane, end, 2, v);
    }
    if (end - lane < OCTET)
        return lane;
    lane = scan_columns(*b, lane, end, 2, v);
    return scan_columns(*b, lane, end, 1, v);
}

/* Lanes that both ends of the octet hold are summed twice, alike. */
INLINE void scan_few_lanes(band b, int64_t lane, int count, variant v) {
    b.fetch_out = false;
    if (count >= 4)
        scan_column(&b, lane, 1, (octet_ends){4, count - 4}, v);
    else if (count >= 2)
        scan_column(&b, lane, 1, (octet_ends){2, count - 2}, v);
    else
        scan_column(&b, lane, 1, (octet_ends){1, 0}, v);
}

INLINE void scan_band(const band *b, int64_t width, variant v) {
    const int64_t aligned =
        (int64_t)(-(uintptr_t)b->out & (b->alignment - 1)) / element_bytes(v.out);
    for (int64_t lane = 0, end = aligned; lane < width; lane = end, end = width) {
        if (end - lane >= OCTET)
            lane = scan_whole_octets(b, lane, end, v);
        if (lane < end)
            v.scan_few_lanes(b, lane, (int)(end - lane));
    }
}

static void plan_stores(band *b, const scan_block *block) {
    const int64_t width = block->lanes.length;
    const bool ragged = block->axis.out % OM_CACHE_LINE != 0;
    const bool whole_lines =
        !ragged && width % SCAN_STEP == 0 &&
        ((uintptr_t)block->out | (uintptr_t)block->lines.out) % OM_CACHE_LINE == 0;
    /* Ragged rows each start and end in plain stores, and shift the columns against the sums. */
    const bool pays = !ragged || WIDE_OCTETS >= 8 ||
                      (block->axis.out % 16 == 0 && width * block->lanes.out >= PAGE_BYTES / 2);
    b->stream =
        block->stream && block->out && (whole_lines || (width >= MIN_ALIGNED_WIDTH && pays));
    b->fetch_out = block->stream && block->out && !b->stream;
    b->alignment = width >= MIN_ALIGNED_WIDTH && (b->stream || !ragged) ? OM_CACHE_LINE : 1;
}

static int choose_depth(const band *b, const scan_block *block) {
    const int row_bytes = (int)(block->lanes.length * block->lanes.in);
    if (b->fetch_out)
        return (int)om_max(2, STREAMED_BAND_BYTES / row_bytes);
    if (!b->stream)
        return (int)om_max(BAND_ROWS, PAGE_BYTES / row_bytes);
    if (block->axis.out % OM_CACHE_LINE != 0) /* each row then has its own first cache line */
        return 1;
    if (WIDE_OCTETS >= 8)
        return (int)om_max(BAND_ROWS, STREAMED_BAND_BYTES / row_bytes);
    /* Short pieces streamed to several pages by turns run at a fifth of the speed on Zen 3. */
    return row_bytes > PAGE_BYTES / 2 ? 1 : (int)om_max(2, STREAMED_BAND_BYTES / row_bytes);
}

static void plan_prefetches(band *b, const scan_block *block) {
    const int64_t width = block->lanes.length, row_bytes = width * block->lanes.in;
    const bool wide = row_bytes >= PAGE_BYTES, dense = om_abs(b->in_stride) == row_bytes;
    b->ahead.distance = BANDS_AHEAD * b->rows * b->in_stride;
    if (block->axis.length <= BANDS_AHEAD * b->rows) {
        b->ahead.distance = wide ? PAGE_BYTES / 4 : BANDS_AHEAD * block->lines.in;
    } else if (wide && b->rows > 1) {
        b->ahead.per_width = UINT32_MAX / (uint32_t)width;
        b->ahead.row_gap = b->in_stride - row_bytes;
    } else if (dense) {
        /* The band is one piece of memory, which a reverse scan takes from the top down. */
        b->ahead.per_width = 1;
        b->leftwards = b->in_stride < 0;
        b->ahead.distance += b->leftwards ? (b->rows - 1) * b->in_stride : 0;
        if (wide) /* two such rows would push the sums out of the first cache */
            b->ahead.distance = b->leftwards ? -PAGE_BYTES / 2 : PAGE_BYTES / 2;
    }
}

static band plan_bands(const scan_block *block) {
    band b = {
        .in_stride = block->axis.in, .out_stride = block->axis.out, .exclusive = block->exclusive};
    plan_stores(&b, block);
    b.rows = choose_depth(&b, block);
    plan_prefetches(&b, block);
    return b;
}

INLINE void scan_lines(const scan_block *block, variant v) {
    _Alignas(OM_CACHE_LINE) scan_sum own_sums[SCAN_MAX_STRIP];
    scan_sum *sums = block->sums ? block->sums : own_sums;
    const int64_t width = block->lanes.length, length = block->axis.length;
    band b = plan_bands(block);
    const int64_t depth = b.rows;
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
    if (b.stream)
        vec_stream_fence();
}

/* The plain and the narrow loops are functions of their own, or they lose their registers to the
 * rest. */
#define DEFINE_KERNEL(name, in, out)                                                           \
    __attribute__((noinline)) static int64_t plain_##name(const band *b, int64_t lane,         \
                                                          int64_t end) {                       \
        return scan_plain_octets(b, lane, end, (variant){in, out, NULL, NULL});                \
    }                                                                                          \
    __attribute__((noinline)) static void few_##name(const band *b, int64_t lane, int count) { \
        scan_few_lanes(*b, lane, count, (variant){in, out, NULL, NULL});                       \
    }                                                                                          \
    static void across_##name(const scan_block *block) {                                       \
        scan_lines(block, (variant){in, out, plain_##name, few_##name});                       \
    }
SCAN_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) across_##name,
const scan_kernels OM_PER_ISA(om_scan_across) = {{SCAN_PAIRS(LIST_KERNEL)}};
