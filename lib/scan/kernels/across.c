/* The kernels across the axis, for blocks whose channels are contiguous. Each SIMD lane holds
 * one channel, so no shuffles are needed, and each channel is added strictly in order:
 *
 *     sums[c] += x[i][c];   out[i][c] = sums[c]      for each row i, eight channels c at a time
 *
 * The rows are taken in bands of a few. A band is cut into columns, each one or more octets
 * (eight channels) wide. A column's sums stay in registers from the top of the band to the
 * bottom, and wait in an array for the next band. The numbers show the order of the work:
 *
 *                  column    column    column
 *                +---------+---------+---------+
 *     band  row  |    1    |    4    |    7    |
 *           row  |    2    |    5    |    8    |
 *           row  |    3    |    6    |    9    |
 *                +---------+---------+---------+   <- sums[], in memory
 *     band  row  |   10    |   13    |   16    |
 *
 * Each channel is added in the same order however the block is cut, so the sizes of the bands and
 * columns affect only speed. A block's `width` is its number of channels. To stream is to use
 * non-temporal stores, which the caller asks for if the output is too large for the cache. */
#define VEC_MAX_BYTES OM_OCTET_VECTOR_BYTES
#include "scan/kernels/common.h"

enum {
    /* The width of a streamed column. Memory takes streaming stores fastest in pieces of several
       cache lines, so it is as wide as the registers allow. */
    WIDE_OCTETS = OCTET_REGISTERS / OCTET_PARTS >= 16 ? 8 : 4,
    /* Bands are shallow, because rows that are a power of two apart compete for cache sets. But
       narrow rows are added to a band until it has PAGE_BYTES of input or, if the output is large,
       STREAMED_BAND_BYTES. */
    BAND_ROWS = 4,
    PAGE_BYTES = 4096,
    STREAMED_BAND_BYTES = 2048,
    BANDS_AHEAD = 2, /* how far prefetching leads */
    /* From this many channels, it pays to start with a narrow column that ends at a cache line. */
    MIN_ALIGNED_WIDTH = 256,
};

/* The compile-time constants of one kernel. The two functions are not inlined; see
 * DEFINE_KERNEL. */
struct band;
typedef struct kernel_spec {
    om_dtype in, out;
    int64_t (*scan_stored_octets)(const struct band *b, int64_t channel, int64_t end);
    void (*scan_few_channels)(const struct band *b, int64_t channel, int count);
} kernel_spec;

/* A band reads several rows side by side, a pattern that hardware prefetchers serve badly. So
 * while one band is scanned, a later one is prefetched in address order, and each column does its
 * share of that. For the band drawn above, these are the moments at which the later band's pieces
 * are prefetched:
 *
 *     row  |    1    |    2    |    3    |     by the first column
 *     row  |    4    |    5    |    6    |     by the second
 *     row  |    7    |    8    |    9    |     by the third
 *
 * In general, the column that starts at channel c begins at element c * rows of the later band,
 * counting row by row. That element is in row c * rows / width. */
typedef struct lookahead {
    int64_t distance; /* bytes from a band to the one that it prefetches */
    int64_t row_gap;  /* bytes from the end of one row to the start of the next */
    /* 2^32 / width, to divide by multiplying. Two values are special. 1 makes the row come out as
     * 0, which will do if there are no gaps between the rows. 0 turns the scheme off, and each load
     * then prefetches `distance` bytes ahead of itself. */
    uint64_t per_width;
} lookahead;

typedef struct band {
    const char *in;
    char *out;
    int64_t rows, in_stride, out_stride;
    lookahead ahead;
    const scan_sum *sums_in; /* null at the top of a line */
    scan_sum *sums_out;      /* null at the bottom, unless the caller wants the sums */
    int alignment;           /* whole octets start at a multiple of this many output bytes */
    bool exclusive, stream;
    bool leftwards; /* columns go from right to left */
    bool fetch_out; /* the output is prefetched too: it is large, but cannot be streamed */
} band;

/* A whole octet, as opposed to the overlapping pieces of scan_few_channels. */
static const octet_ends WHOLE = {OCTET, 0};

INLINE octet load_channels(const void *from, octet_ends ends, om_dtype dtype) {
    return ends.piece == OCTET ? octet_load(from, dtype) : octet_load_ends(from, ends, dtype);
}

INLINE void store_channels(void *to, octet value, octet_ends ends, om_dtype dtype, bool stream) {
    if (ends.piece == OCTET)
        store_octet(to, value, dtype, stream);
    else
        octet_store_ends(to, value, ends, dtype);
}

/* Scans one column, which starts at `channel` and is `octets` wide, or else a part of one octet. */
INLINE void scan_column(const band *b, int64_t channel, int octets, octet_ends ends,
                        kernel_spec spec) {
    const int in_size = element_bytes(spec.in), out_size = element_bytes(spec.out);
    const bool is_float = om_dtype_is_float(spec.out);
    octet sums[WIDE_OCTETS] = {0};
    UNROLL
    for (int k = 0; k < octets; k++)
        if (b->sums_in)
            sums[k] = load_channels(b->sums_in + channel + k * OCTET, ends, OM_UINT64);
    const char *in = b->in + channel * in_size;
    char *out = b->out ? b->out + channel * out_size : NULL;
    int64_t rows = b->rows;
    const char *next = in + b->ahead.distance; /* what is prefetched */
    int64_t next_stride = b->in_stride;
    if (b->ahead.per_width && octets > 1 && rows > 1) {
        const int64_t row = (int64_t)(channel * rows * b->ahead.per_width >> 32);
        /* `in` is already `channel` elements into the band, hence rows - 1. */
        next += channel * (rows - 1) * in_size + row * b->ahead.row_gap;
        next_stride = octets * OCTET * in_size;
    }
    do {
        /* This hides the pointers' values from gcc, which would otherwise keep one pointer per
         * octet and run out of registers. */
        __asm__("" : "+r"(in), "+r"(out), "+r"(next));
        UNROLL
        for (int k = 0; k < octets; k++) {
            if (k * OCTET * in_size % OM_CACHE_LINE == 0)
                __builtin_prefetch(next + k * OCTET * in_size, 0, 2);
            if (b->fetch_out && k * OCTET * out_size % OM_CACHE_LINE == 0)
                __builtin_prefetch(out + (next - in) * (out_size / in_size) + k * OCTET * out_size,
                                   0, 2);
            const octet x = load_channels(in + k * OCTET * in_size, ends, spec.in),
                        before = sums[k];
            /* With one octet, the loop is bound by latency, which is shortest for an addition. With
             * more, octet_add_aside computes before * 1 + x on the multiply-add units, and so
             * leaves the adders free for the conversions. */
            sums[k] =
                octets == 1 ? octet_add(before, x, is_float) : octet_add_aside(before, x, is_float);
            if (b->out)
                store_channels(out + k * OCTET * out_size, b->exclusive ? before : sums[k], ends,
                               spec.out, b->stream && octets > 1);
        }
        in += b->in_stride;
        next += next_stride;
        if (b->out)
            out += b->out_stride;
    } while (--rows > 0);
    UNROLL
    for (int k = 0; k < octets; k++)
        if (b->sums_out)
            store_channels(b->sums_out + channel + k * OCTET, sums[k], ends, OM_UINT64, false);
}

/* Scans as many columns of this width as fit before `end`. Returns the channel after them. */
INLINE int64_t scan_columns(band b, int64_t channel, int64_t end, int octets, kernel_spec spec) {
    const int64_t width = octets * OCTET, count = (end - channel) / width;
    const int64_t step = b.leftwards ? -width : width;
    int64_t at = b.leftwards ? channel + (count - 1) * width : channel;
    for (int64_t k = 0; k < count; k++, at += step)
        scan_column(&b, at, octets, WHOLE, spec);
    return channel + count * width;
}

/* A copy of the band in which these options are constants, so that its loop has no tests. */
INLINE band with_options(band b, bool out, bool stream, bool exclusive) {
    if (out && !b.out)
        __builtin_unreachable();
    b.out = out ? b.out : NULL;
    b.exclusive = exclusive;
    b.stream = stream;
    b.fetch_out = false;
    return b;
}

/* Scans the whole octets of a band that has an output, with a loop for each likely set of options.
 * Streamed bands of one row take narrow columns, whose loop is the shortest. Returns the first
 * channel that it has not scanned, as some branches leave whole octets to the caller. */
INLINE int64_t scan_stored_octets(const band *b, int64_t channel, int64_t end, kernel_spec spec) {
    const bool streams = b->stream && element_bytes(spec.out) >= 4;
    if (b->exclusive)
        return streams ? scan_columns(with_options(*b, true, true, true), channel, end, 2, spec)
                       : scan_columns(with_options(*b, true, false, true), channel, end, 2, spec);
    if (streams && b->rows == 1 && b->sums_in && b->sums_out)
        return scan_columns(with_options(*b, true, true, false), channel, end, 2, spec);
    if (streams)
        return scan_columns(with_options(*b, true, true, false), channel, end, WIDE_OCTETS, spec);
    band cached = with_options(*b, true, false, false);
    if (b->fetch_out) {
        cached.fetch_out = true;
        channel = scan_columns(cached, channel, end, 2, spec);
        return scan_columns(cached, channel, end, 1, spec);
    }
    channel = scan_columns(cached, channel, end, 4, spec);
    channel = scan_columns(cached, channel, end, 2, spec);
    return scan_columns(cached, channel, end, 1, spec);
}

/* Returns the channel after the last whole octet. The loops at the end take any options. */
INLINE int64_t scan_whole_octets(const band *b, int64_t channel, int64_t end, kernel_spec spec) {
    if (b->out) {
        channel = spec.scan_stored_octets(b, channel, end);
    } else {
        channel = scan_columns(with_options(*b, false, false, false), channel, end, 4, spec);
        channel = scan_columns(with_options(*b, false, false, false), channel, end, 2, spec);
    }
    if (end - channel < OCTET)
        return channel;
    channel = scan_columns(*b, channel, end, 2, spec);
    return scan_columns(*b, channel, end, 1, spec);
}

/* Scans 1 to 7 channels as two pieces that may overlap, which needs no masks. A channel in both
 * pieces is summed and stored twice, with the same result. For 6 channels:
 *
 *     SIMD lane   0 1 2 3 | 4 5 6 7
 *     channel     0 1 2 3 | 2 3 4 5
 */
INLINE void scan_few_channels(band b, int64_t channel, int count, kernel_spec spec) {
    b.fetch_out = false;
    if (count >= 4)
        scan_column(&b, channel, 1, (octet_ends){4, count - 4}, spec);
    else if (count >= 2)
        scan_column(&b, channel, 1, (octet_ends){2, count - 2}, spec);
    else
        scan_column(&b, channel, 1, (octet_ends){1, 0}, spec);
}

/* The loop runs twice: for the channels before the first aligned output, and for the rest. */
INLINE void scan_band(const band *b, int64_t width, kernel_spec spec) {
    const int64_t aligned =
        (int64_t)(-(uintptr_t)b->out & (b->alignment - 1)) / element_bytes(spec.out);
    for (int64_t channel = 0, end = aligned; channel < width; channel = end, end = width) {
        if (end - channel >= OCTET)
            channel = scan_whole_octets(b, channel, end, spec);
        if (channel < end)
            spec.scan_few_channels(b, channel, (int)(end - channel));
    }
}

/* Decides whether the output is streamed, prefetched and aligned. Rows are `ragged` if they start
 * at different places within a cache line. `whole_lines` says that each row fills whole cache
 * lines. */
static void plan_stores(band *b, const scan_block *block) {
    const int64_t width = block->channels.length;
    const bool ragged = block->axis.out % OM_CACHE_LINE != 0;
    const bool whole_lines =
        !ragged && width % SCAN_STEP == 0 &&
        ((uintptr_t)block->out | (uintptr_t)block->lines.out) % OM_CACHE_LINE == 0;
    /* Streaming pays less for ragged rows. Each starts and ends with ordinary stores, and its
     * columns are not aligned with the array of sums. */
    const bool pays = !ragged || WIDE_OCTETS >= 8 ||
                      (block->axis.out % 16 == 0 && width * block->channels.out >= PAGE_BYTES / 2);
    b->stream =
        block->stream && block->out && (whole_lines || (width >= MIN_ALIGNED_WIDTH && pays));
    b->fetch_out = block->stream && block->out && !b->stream;
    b->alignment = width >= MIN_ALIGNED_WIDTH && (b->stream || !ragged) ? OM_CACHE_LINE : 1;
}

static int choose_band_rows(const band *b, const scan_block *block) {
    const int row_bytes = (int)(block->channels.length * block->channels.in);
    if (b->fetch_out)
        return (int)om_max(2, STREAMED_BAND_BYTES / row_bytes);
    if (!b->stream)
        return (int)om_max(BAND_ROWS, PAGE_BYTES / row_bytes);
    if (block->axis.out % OM_CACHE_LINE != 0) /* ragged rows each need their own alignment */
        return 1;
    if (WIDE_OCTETS >= 8)
        return (int)om_max(BAND_ROWS, STREAMED_BAND_BYTES / row_bytes);
    if (block->one_page_at_a_time && row_bytes > PAGE_BYTES / 2)
        return 1;
    return (int)om_max(2, STREAMED_BAND_BYTES / row_bytes);
}

static void plan_prefetches(band *b, const scan_block *block) {
    const int64_t width = block->channels.length, row_bytes = width * block->channels.in;
    const bool wide = row_bytes >= PAGE_BYTES, dense = om_abs(b->in_stride) == row_bytes;
    b->ahead.distance = BANDS_AHEAD * b->rows * b->in_stride;
    if (block->axis.length <= BANDS_AHEAD * b->rows) {
        /* The line has no later band, so look further along a wide row, or into a later line. */
        b->ahead.distance = wide ? PAGE_BYTES / 4 : BANDS_AHEAD * block->lines.in;
    } else if (wide && b->rows > 1) {
        b->ahead.per_width = UINT32_MAX / (uint32_t)width;
        b->ahead.row_gap = b->in_stride - row_bytes;
    } else if (dense) {
        /* The band is one piece of memory. A reverse scan goes through it by falling address. */
        b->ahead.per_width = 1;
        b->leftwards = b->in_stride < 0;
        b->ahead.distance += b->leftwards ? (b->rows - 1) * b->in_stride : 0;
        if (wide) /* two such rows would evict the sums from L1 */
            b->ahead.distance = b->leftwards ? -PAGE_BYTES / 2 : PAGE_BYTES / 2;
    }
}

static band plan_bands(const scan_block *block) {
    band b = {
        .in_stride = block->axis.in, .out_stride = block->axis.out, .exclusive = block->exclusive};
    plan_stores(&b, block);
    b.rows = choose_band_rows(&b, block);
    plan_prefetches(&b, block);
    return b;
}

INLINE void scan_lines(const scan_block *block, kernel_spec spec) {
    assert_block(block);
    OM_ASSERT(block->channels.length <= SCAN_MAX_STRIP);
    OM_ASSERT(block->channels.in == element_bytes(spec.in));
    OM_ASSERT(!block->out || block->channels.out == element_bytes(spec.out));
    _Alignas(OM_CACHE_LINE) scan_sum own_sums[SCAN_MAX_STRIP];
    scan_sum *sums = block->sums ? block->sums : own_sums;
    const int64_t width = block->channels.length, length = block->axis.length;
    band b = plan_bands(block);
    const int64_t band_rows = b.rows;
    for (int64_t line = 0; line < block->lines.length; line++) {
        for (int64_t row = 0; row < length; row += band_rows) {
            b.in = block->in + line * block->lines.in + row * b.in_stride;
            b.out = block->out ? block->out + line * block->lines.out + row * b.out_stride : NULL;
            b.rows = om_min(band_rows, length - row);
            b.sums_in = row > 0 || block->sums ? sums : NULL;
            b.sums_out = row + band_rows < length || block->sums ? sums : NULL;
            scan_band(&b, width, spec);
        }
    }
    if (b.stream)
        vec_stream_fence();
}

/* The loops for stored octets and for few channels are functions of their own. Inlined, they
 * would have to share the registers with the rest of the kernel. */
#define DEFINE_KERNEL(name, in, out)                                                              \
    __attribute__((noinline)) static int64_t stored_##name(const band *b, int64_t channel,        \
                                                           int64_t end) {                         \
        return scan_stored_octets(b, channel, end, (kernel_spec){in, out, NULL, NULL});           \
    }                                                                                             \
    __attribute__((noinline)) static void few_##name(const band *b, int64_t channel, int count) { \
        scan_few_channels(*b, channel, count, (kernel_spec){in, out, NULL, NULL});                \
    }                                                                                             \
    static void across_##name(const scan_block *block) {                                          \
        scan_lines(block, (kernel_spec){in, out, stored_##name, few_##name});                     \
    }
SCAN_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) [SCAN_##name] = across_##name,
const scan_kernels OM_PER_ISA(om_scan_across) = {.of_pair = {SCAN_PAIRS(LIST_KERNEL)}};
