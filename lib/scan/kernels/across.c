/* The kernels across the axis, for blocks whose channels are contiguous. Each SIMD lane holds
 * one channel, so no shuffles are needed, and each channel is added strictly in order:
 *
 *     sums[c] += x[i][c];   out[i][c] = sums[c]      for each row i, eight channels c at a time
 *
 * The rows are taken in bands of a few. A band is cut into columns, each one step (16 channels)
 * wide. A column's sums stay in registers from the top of the band to the bottom, and wait in an
 * array for the next band. The numbers show the order of the work:
 *
 *                  column    column    column
 *                +---------+---------+---------+
 *     band  row  |    1    |    4    |    7    |
 *           row  |    2    |    5    |    8    |
 *           row  |    3    |    6    |    9    |
 *                +---------+---------+---------+   <- sums[], in memory
 *     band  row  |   10    |   13    |   16    |
 *
 * Each channel is added in the same order however the block is cut, so the sizes of the bands
 * affect only speed. A block's `width` is its number of channels. To stream is to use non-temporal
 * stores, which the caller asks for if the output is too large for the cache. */
#define VEC_MAX_BYTES OM_OCTET_VECTOR_BYTES
#include "scan/kernels/columns.h"
#include "scan/kernels/halves.h"

enum {
    /* From this many channels, it pays to start with a narrow column that ends at a cache line. */
    MIN_ALIGNED_WIDTH = 256,
    /* Rows are wide from this many bytes on. Their bands are shallow, because rows that are a power
     * of two apart compete for cache sets. A band of narrower rows has at least this many bytes. */
    WIDE_ROW_BYTES = 2048,
    WIDE_BAND_ROWS = 4,
    NARROW_BAND_ROWS = 8,
    MAX_SMALL_LINE = 1024, /* bytes; a band of such lines has up to four times as many */
    /* Prefetching a band of more bytes would evict too much. Each row then prefetches a little of
     * itself. */
    MAX_PREFETCHED_BAND = 8 << 10,
};

/* Each row of a column prefetches one step of the input and of the output. Hardware prefetchers
 * serve the order of a band badly, so if `in_order` is set, the columns go through a later band in
 * the order of its addresses. For the band drawn above, they prefetch its pieces at these moments:
 *
 *     row  |    1    |    2    |    3    |     by the first column
 *     row  |    4    |    5    |    6    |     by the second
 *     row  |    7    |    8    |    9    |     by the third
 *
 * Otherwise each prefetch lies a fixed distance from its load or store. */
typedef struct lookahead {
    int64_t in, out; /* bytes from a band to what it prefetches first */
    bool in_order;
} lookahead;

typedef struct band {
    const char *in;
    char *out;
    int64_t rows, in_stride, out_stride;
    scan_dim lines; /* a band has several only if they are whole, and small */
    lookahead ahead;
    scan_sum *sums; /* null if the band is a whole line, and the caller does not want the sums */
    bool at_top;    /* the sums start from zero */
    bool exclusive, stream;
} band;

/* The loops of one pair of dtypes. Both scan a band's channels from `first` to `end`. */
typedef struct column_loops {
    void (*steps)(const band *b, int64_t first, int64_t end); /* a multiple of SCAN_STEP */
    void (*few)(const band *b, int64_t first, int64_t end);   /* from 1 to 8 */
} column_loops;

typedef struct kernel_spec {
    om_dtype in, out;
} kernel_spec;

/* Walks the columns from `channel` on, in the band that starts at `start`. In a band of several
 * lines, the columns are the same channels of each line. */
INLINE column_walk walk_band(const band *b, const char *start, int64_t channel, bool is_output,
                             bool in_order, om_dtype dtype) {
    const int64_t size = element_bytes(dtype), pitch = is_output ? b->lines.out : b->lines.in;
    if (in_order)
        return walk_in_order(start + channel * b->rows * b->lines.length * size, dtype);
    return walk_from(start + channel * size, is_output ? b->out_stride : b->in_stride, b->rows,
                     b->lines.length > 1 ? pitch : SCAN_STEP * size);
}

INLINE column_set columns_of(const band *b, int64_t first, int64_t end, kernel_spec spec) {
    const lookahead ahead = b->ahead;
    const char *out = b->out ? b->out : b->in; /* a dry run does not touch it */
    OM_ASSERT(b->lines.length == 1 || end - first == SCAN_STEP);
    return (column_set){
        .rows = b->rows,
        .columns = (end - first) / SCAN_STEP * b->lines.length,
        .in = walk_band(b, b->in, first, false, false, spec.in),
        .out = walk_band(b, out, first, true, false, spec.out),
        .next_in = walk_band(b, b->in + ahead.in, first, false, ahead.in_order, spec.in),
        .next_out = walk_band(b, out + ahead.out, first, true, ahead.in_order, spec.out),
        .sums = b->sums ? b->sums + first : NULL,
        .at_top = b->at_top};
}

/* Does what scan_columns does, for a few rows whose number is a constant. It loads an octet of
 * every row before it stores any. Rows are often whole pages apart, and a load would otherwise seem
 * to depend on the store just before it, whose address has the same low bits. */
INLINE void scan_shallow_columns(column_set c, int rows, bool stream, om_dtype dtype) {
    const int size = element_bytes(dtype);
    const int64_t next_in_stride = rows * c.next_in.down + c.next_in.over;
    const int64_t next_out_stride = rows * c.next_out.down + c.next_out.over;
    for (int64_t column = 0; column < c.columns; column++) {
        for (int row = 0; row < rows; row++) {
            prefetch_step(c.next_in.at + row * c.next_in.down, dtype);
            if (!stream)
                prefetch_step(c.next_out.at + row * c.next_out.down, dtype);
        }
        c.next_in.at += next_in_stride;
        c.next_out.at += next_out_stride;
        UNROLL
        for (int k = 0; k < 2; k++, c.sums += OCTET) {
            octet sums = c.at_top ? (octet){0} : octet_load(c.sums, OM_UINT64),
                  results[WIDE_BAND_ROWS];
            UNROLL
            for (int row = 0; row < rows; row++)
                results[row] = sums =
                    octet_add_aside(sums, octet_load(c.in.at + row * c.in.down, dtype), true);
            octet_store(c.sums, sums, OM_UINT64);
            UNROLL
            for (int row = 0; row < rows; row++)
                store_sums((char *)c.out.at + row * c.out.down, results[row], dtype, stream);
            c.in.at += OCTET * size;
            c.out.at += OCTET * size;
        }
    }
}

INLINE void scan_steps(const band *b, int64_t first, int64_t end, kernel_spec spec) {
    const column_set columns = columns_of(b, first, end, spec);
    const bool usual = SPECIALISES && element_bytes(spec.out) > 2 && b->out && !b->exclusive;
    const bool stream = element_bytes(spec.out) >= 4 && b->stream;
    const bool unrolls = usual && b->sums && (spec.in == OM_FLOAT32 || spec.in == OM_FLOAT64);
    if (unrolls && stream && b->rows == 1)
        scan_shallow_columns(columns, 1, true, spec.in);
    else if (unrolls && !stream && b->rows == WIDE_BAND_ROWS)
        scan_shallow_columns(columns, WIDE_BAND_ROWS, false, spec.in);
    else if (usual && stream)
        scan_columns(columns, (column_options){spec.in, spec.out, .stores = true, .stream = true});
    else if (usual)
        scan_columns(columns, (column_options){spec.in, spec.out, .stores = true});
    else if (SPECIALISES && !b->out && element_bytes(spec.in) >= 4)
        scan_columns(columns, (column_options){spec.in, spec.out, .stores = false});
    else
        scan_columns(columns, (column_options){spec.in, spec.out, b->out, b->exclusive, stream});
}

/* This loop is bound by latency, which is shortest for a plain addition. */
INLINE void scan_narrow_column(band b, int64_t channel, octet_ends ends, kernel_spec spec) {
    octet sums = b.at_top ? (octet){0} : octet_load_ends(b.sums + channel, ends, OM_UINT64);
    for (int64_t line = 0; line < b.lines.length; line++) {
        const char *in = b.in + line * b.lines.in + channel * element_bytes(spec.in);
        int64_t out = line * b.lines.out + channel * element_bytes(spec.out);
        if (line > 0)
            sums = (octet){0};
        for (int64_t row = 0; row < b.rows; row++, in += b.in_stride, out += b.out_stride) {
            __builtin_prefetch(in + b.ahead.in, 0, 2);
            const octet before = sums;
            sums =
                octet_add(before, octet_load_ends(in, ends, spec.in), om_dtype_is_float(spec.out));
            if (b.out)
                octet_store_ends(b.out + out, round_sums(b.exclusive ? before : sums, spec.out),
                                 ends, spec.out);
        }
    }
    if (b.sums)
        octet_store_ends(b.sums + channel, sums, ends, OM_UINT64);
}

/* Scans up to 8 channels as two pieces that may overlap, which needs no masks. A channel in both
 * pieces is summed and stored twice, with the same result. For 6 channels:
 *
 *     SIMD lane   0 1 2 3 | 4 5 6 7
 *     channel     0 1 2 3 | 2 3 4 5
 */
INLINE void scan_few(const band *b, int64_t first, int count, kernel_spec spec) {
    if (count >= 4)
        scan_narrow_column(*b, first, (octet_ends){4, count - 4}, spec);
    else if (count >= 2)
        scan_narrow_column(*b, first, (octet_ends){2, count - 2}, spec);
    else
        scan_narrow_column(*b, first, (octet_ends){1, 0}, spec);
}

static void scan_channels(const band *b, int64_t first, int64_t end, const column_loops *loops) {
    const int64_t whole = first + ((end - first) & -SCAN_STEP);
    const int64_t at_once = b->lines.length > 1 ? SCAN_STEP : whole - first;
    for (; first < whole; first += at_once)
        loops->steps(b, first, first + at_once);
    for (; first < end; first += OCTET)
        loops->few(b, first, om_min(first + OCTET, end));
}

/* Rows are ragged if they start at different places within a cache line. */
static bool is_ragged(const scan_block *block) {
    return block->axis.out % OM_CACHE_LINE != 0;
}

/* Streaming needs whole cache lines. A row that starts or ends within one uses ordinary stores
 * there, which pays only if it is wide. */
static bool streams(const scan_block *block, int64_t out_bytes) {
    if (!block->stream || !block->out)
        return false;
    if (is_ragged(block))
        return block->axis.out % 16 == 0 && out_bytes >= WIDE_ROW_BYTES / 2;
    return block->channels.length >= MIN_ALIGNED_WIDTH ||
           (block->channels.length % SCAN_STEP == 0 &&
            ((uintptr_t)block->out | (uintptr_t)block->lines.out) % OM_CACHE_LINE == 0);
}

/* Ragged rows that are streamed each need their own alignment. */
static int64_t choose_band_rows(const scan_block *block, int out_bytes, bool stream) {
    if (stream && (is_ragged(block) || (block->one_page_at_a_time && out_bytes > WIDE_ROW_BYTES)))
        return 1;
    if (block->stream)
        return om_max(2, WIDE_ROW_BYTES / out_bytes);
    return out_bytes >= WIDE_ROW_BYTES ? WIDE_BAND_ROWS
                                       : om_max(NARROW_BAND_ROWS, WIDE_ROW_BYTES / out_bytes);
}

/* Data comes from memory if the block is to be streamed, and is then prefetched earlier. */
static lookahead choose_lookahead(const scan_block *block, int64_t rows, int64_t lines_at_once,
                                  int in_size, int out_size) {
    const scan_dim axis = block->axis, lines = block->lines;
    const int64_t width = block->channels.length, bands = block->stream ? 2 : 1;
    /* In a reverse scan, what follows a row in memory has been scanned already. */
    if (rows == 1 && axis.in < 0)
        return (lookahead){axis.in, axis.out, false};
    if (width * in_size * om_max(rows, 2) > MAX_PREFETCHED_BAND) {
        const int64_t elements = (block->stream ? 32 : 4) * OM_CACHE_LINE / in_size;
        return (lookahead){elements * in_size, elements * out_size, false};
    }
    const bool dense = om_abs(axis.in) == width * in_size && om_abs(axis.out) == width * out_size;
    /* A band of a reverse scan starts at its highest row. */
    const int64_t lowest = dense && axis.in < 0 ? om_min(rows, axis.length) - 1 : 0;
    if (axis.length <= bands * rows && lines.length > 1)
        return (lookahead){bands * lines_at_once * lines.in + lowest * axis.in,
                           bands * lines_at_once * lines.out + lowest * axis.out, dense};
    return (lookahead){(bands * rows + lowest) * axis.in, (bands * rows + lowest) * axis.out,
                       dense};
}

__attribute__((noinline)) static void scan_lines(const scan_block *block, const column_loops *loops,
                                                 scan_sum *own_sums, int in_size, int out_size) {
    const int64_t width = block->channels.length, length = block->axis.length;
    const bool stream = streams(block, width * out_size);
    const int64_t rows = choose_band_rows(block, (int)width * out_size, stream);
    const int64_t line_bytes = length * width * out_size;
    const bool is_small = block->lines.length > 1 && rows >= length && line_bytes <= MAX_SMALL_LINE;
    const int64_t lines_at_once = is_small && !stream ? 4 * MAX_SMALL_LINE / (int)line_bytes : 1;
    const bool aligns = stream || (width >= MIN_ALIGNED_WIDTH && !is_ragged(block));
    const int to_elements =
        __builtin_ctz((unsigned)out_size); /* a shift that divides by the size */
    band b = {.in_stride = block->axis.in,
              .out_stride = block->axis.out,
              .lines = block->lines,
              .ahead = choose_lookahead(block, rows, lines_at_once, in_size, out_size),
              .sums = block->sums || rows >= length ? block->sums : own_sums,
              .exclusive = block->exclusive,
              .stream = stream};
    for (int64_t line = 0; line < block->lines.length; line += lines_at_once) {
        b.lines.length = om_min(lines_at_once, block->lines.length - line);
        for (int64_t row = 0; row < length; row += rows) {
            b.in = block->in + line * block->lines.in + row * b.in_stride;
            b.out = block->out ? block->out + line * block->lines.out + row * b.out_stride : NULL;
            b.rows = om_min(rows, length - row);
            b.at_top = row == 0 && !block->sums;
            const int64_t head =
                aligns ? (int64_t)(-(uintptr_t)b.out % OM_CACHE_LINE) >> to_elements : 0;
            /* An ordinary store that misses the cache holds up all the streaming ones behind it. */
            if (stream && (head > 0 || is_ragged(block)))
                __builtin_prefetch(b.out + 4 * b.out_stride);
            if (head > 0)
                scan_channels(&b, 0, head, loops);
            scan_channels(&b, head, width, loops);
        }
    }
    if (stream)
        vec_stream_fence();
}

/* 16-bit floats take the loops of halves.h, and those above for any line that the former give up.
 */
INLINE void scan_pair_of(const scan_block *block, const column_loops *loops, kernel_spec spec) {
    _Alignas(OM_CACHE_LINE) scan_sum own_sums[SCAN_MAX_STRIP];
    const int in_size = element_bytes(spec.in), out_size = element_bytes(spec.out);
    assert_block(block);
    OM_ASSERT(block->channels.length <= SCAN_MAX_STRIP);
    OM_ASSERT(block->channels.length == 1 ||
              (block->channels.in == in_size && (!block->out || block->channels.out == out_size)));
#if OCTET_HAS_QUICK_FORM
    if (out_size == HALF && block->channels.length > 1) {
        for (scan_block rest = *block; rest.lines.length > 0;) {
            const scan_block left = scan_half_lines(&rest, own_sums, spec.out);
            if (left.lines.length > 0)
                scan_lines(&left, loops, own_sums, in_size, out_size);
        }
        return;
    }
#endif
    scan_lines(block, loops, own_sums, in_size, out_size);
}

#define DEFINE_KERNEL(name, in, out)                                      \
    static void steps_##name(const band *b, int64_t first, int64_t end) { \
        scan_steps(b, first, end, (kernel_spec){in, out});                \
    }                                                                     \
    static void few_##name(const band *b, int64_t first, int64_t end) {   \
        scan_few(b, first, (int)(end - first), (kernel_spec){in, out});   \
    }                                                                     \
    static void across_##name(const scan_block *block) {                  \
        static const column_loops loops = {steps_##name, few_##name};     \
        scan_pair_of(block, &loops, (kernel_spec){in, out});              \
    }
SCAN_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) [SCAN_##name] = across_##name,
const scan_kernels OM_PER_ISA(om_scan_across) = {.of_pair = {SCAN_PAIRS(LIST_KERNEL)}};
