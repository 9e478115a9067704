/* The kernels for many short lines that are each contiguous. Transposes in registers put each line
 * in a SIMD lane of its own, where it is added in order:
 *
 *     a0 a1 a2 a3          a0 b0 c0 d0          A0 B0 C0 D0          A0 A1 A2 A3
 *     b0 b1 b2 b3    ->    a1 b1 c1 d1    ->    A1 B1 C1 D1    ->    B0 B1 B2 B3
 *     c0 c1 c2 c3          a2 b2 c2 d2          A2 B2 C2 D2          C0 C1 C2 C3
 *     d0 d1 d2 d3          a3 b3 c3 d3          A3 B3 C3 D3          D0 D1 D2 D3
 */
#define VEC_MAX_BYTES 32
#include "scan/kernels/columns.h"
#include "scan/kernels/float_lines.h"
#include "scan/kernels/halves.h"
#include "scan/kernels/patches.h"

/* Lines are added to a batch until it has this many bytes. Small batches alternate often between
 * reading and writing memory, which keeps both going. */
enum { BATCH_BYTES = 4096 };

/* 8-byte elements need no conversion, so they stay in registers. A patch has two of each line. */
INLINE void scan_wide_lines(batch b, bool backward, bool is_float) {
    const int size = sizeof(scan_sum), step = backward ? -SEGMENT_BYTES : SEGMENT_BYTES;
    const int64_t start = backward ? (b.length - 2) * size : 0;
    const int64_t end = start + b.length / 2 * step, odd = backward ? 0 : end;
    const int64_t ahead = b.prefetches ? VEC_BYTES : 0;
    for (int64_t line = 0; line < b.lines; line += LANES64) {
        const char *in = b.in + line * b.in_pitch;
        char *out = b.out + line * b.out_pitch;
        vf64 sums = {0};
        for (int64_t at = start; at != end; at += step) {
            __builtin_prefetch(b.next_in, 0, 2);
            __builtin_prefetch(b.next_out, 0, 2);
            b.next_in += 2 * ahead;
            b.next_out += 2 * ahead;
            vu8 patch[2];
            load_patch(patch, in + at, b.in_pitch, size);
            const vf64 before = sums, between = part_add(before, (vf64)patch[backward], is_float);
            sums = part_add(between, (vf64)patch[!backward], is_float);
            patch[backward] = (vu8)(b.exclusive ? before : between);
            patch[!backward] = (vu8)(b.exclusive ? between : sums);
            store_patch(out + at, b.out_pitch, patch, size);
        }
        if (b.length % 2 == 0)
            continue;
        vf64 terms = {0};
        UNROLL
        for (int k = 0; k < LANES64; k++)
            terms[k] = ((const scan_sum *)(in + k * b.in_pitch + odd))->real;
        if (!b.exclusive)
            sums = part_add(sums, terms, is_float);
        UNROLL
        for (int k = 0; k < LANES64; k++)
            ((scan_sum *)(out + k * b.out_pitch + odd))->real = sums[k];
        b.next_in += ahead;
        b.next_out += ahead;
    }
}

/* Moves a batch to a tile, or back. The tile is tile[line / 16][element][line % 16], with `rows`
 * elements per line. A line's last patch may overlap the one before it. */
INLINE void transpose_batch(char *tile, int64_t rows, char *tensor, int64_t pitch, int64_t lines,
                            bool to_tile, int size) {
    const int side = SEGMENT_BYTES / size, row_bytes = SCAN_STEP * size;
    const int64_t last = rows - side;
    for (int64_t line = 0; line < lines; line += VEC_BYTES / size) {
        char *const column = tile + line / SCAN_STEP * rows * row_bytes + line % SCAN_STEP * size;
        char *const first = tensor + line * pitch;
        for (int64_t next = 0; next < rows; next += side) {
            const int64_t at = om_min(next, last);
            char *scattered = first + at * size, *packed = column + at * row_bytes;
            vu8 patch[SEGMENT_BYTES / 2];
            if (to_tile)
                load_patch(patch, scattered, pitch, size);
            UNROLL
            for (int k = 0; k < side; k++) {
                if (to_tile)
                    vec_store(packed + k * row_bytes, patch[k]);
                else
                    patch[k] = vec_load(packed + k * row_bytes);
            }
            if (!to_tile)
                store_patch(scattered, pitch, patch, size);
        }
    }
}

/* Moves the tile back as transpose_batch does, but with half as many stores. This takes lines of at
 * least one vector. */
INLINE void transpose_to_vectors(const char *tile, int64_t rows, char *tensor, int64_t pitch,
                                 int64_t lines, int size) {
    const int side = SEGMENT_BYTES / size, tall = VEC_BYTES / size, row_bytes = SCAN_STEP * size;
    for (; lines > 0; lines -= SCAN_STEP, tile += rows * row_bytes, tensor += SCAN_STEP * pitch) {
        for (int64_t next = 0; next < rows; next += tall) {
            const int64_t at = om_min(next, rows - tall);
            char *to = tensor + at * size;
            UNROLL
            for (int line = 0; line < SCAN_STEP; line += side) {
                vu8 patch[SEGMENT_BYTES / 2];
                load_patch(patch, tile + at * row_bytes + line * size, row_bytes, size);
                UNROLL
                for (int k = 0; k < side; k++, to += pitch) {
                    HIDE(to);
                    vec_store(to, patch[k]);
                }
            }
        }
    }
}

/* For one channel, each 16 lines of the tile are a column. */
INLINE void scan_tile(char *tile, batch b, bool exclusive, om_dtype dtype) {
    const int64_t step = SCAN_STEP * element_bytes(dtype), row = b.channels * step;
    const int64_t start = b.backward ? (b.length - 1) * row : 0, columns = b.lines / SCAN_STEP;
#if OCTET_HAS_QUICK_FORM
    const scan_dim one = {1, 0, 0};
    if (dtype != OM_FLOAT32 &&
        has_quick_terms(tile, one, one, b.lines * b.length * b.channels, dtype)) {
        for (int64_t column = 0; column < columns; column++)
            for (int64_t channel = 0; channel < b.channels; channel++, b.next_in += b.length * step)
                scan_quick_column(tile + start + column * b.length * row + channel * step,
                                  b.backward ? -row : row, b.length, b.next_in, exclusive, dtype);
        return;
    }
#endif
    for (int64_t channel = 0; channel < b.channels; channel++) {
        const column_walk grid = walk_from(tile + start + channel * step, b.backward ? -row : row,
                                           b.length, b.length * row);
        const int64_t fetched = channel * columns * b.length * step;
        scan_columns((column_set){.rows = b.length,
                                  .columns = columns,
                                  .in = grid,
                                  .out = grid,
                                  .next_in = walk_in_order(b.next_in + fetched, dtype),
                                  .next_out = walk_in_order(b.next_out + fetched, dtype)},
                     (column_options){dtype, dtype, .stores = true, .exclusive = exclusive});
    }
}

/* Narrower floats go through a tile, since a conversion to float64 costs far less from memory than
 * from a register. */
INLINE void scan_narrow_lines(batch b, om_dtype dtype) {
    _Alignas(OM_CACHE_LINE) char tile[SCAN_TRANSPOSED_BYTES];
    const int size = element_bytes(dtype);
    const int64_t rows = b.length * b.channels * b.joined, lanes = b.lines / b.joined;
    transpose_batch(tile, rows, (char *)b.in, b.in_pitch * b.joined, lanes, true, size);
    if (SPECIALISES && !b.exclusive)
        scan_tile(tile, b, false, dtype);
    else
        scan_tile(tile, b, b.exclusive, dtype);
    if (SEGMENTS > 1 && rows * size >= VEC_BYTES)
        transpose_to_vectors(tile, rows, b.out, b.out_pitch * b.joined, lanes, size);
    else
        transpose_batch(tile, rows, b.out, b.out_pitch * b.joined, lanes, false, size);
}

INLINE void scan_batch(const batch *b, om_dtype dtype) {
    if (element_bytes(dtype) < 8)
        scan_narrow_lines(*b, dtype);
    else if (b->backward)
        scan_wide_lines(*b, true, dtype == OM_FLOAT64);
    else
        scan_wide_lines(*b, false, dtype == OM_FLOAT64);
}

static void batch_of_float_lines(const batch *b) {
    if (!SPECIALISES || b->exclusive) {
        if (b->backward)
            scan_float_lines(*b, true, b->exclusive);
        else
            scan_float_lines(*b, false, b->exclusive);
    } else if (b->backward) {
        scan_float_lines(*b, true, false);
    } else {
        scan_float_lines(*b, false, false);
    }
}

/* A copy with streaming stores. The address and the size are multiples of four. */
static void stream_bytes(char *to, const char *from, int64_t bytes) {
    int64_t done = 0;
    for (; done < bytes && (uintptr_t)(to + done) % VEC_BYTES != 0; done += sizeof(uint32_t))
        word_stream(to + done, from + done);
    for (; done + VEC_BYTES <= bytes; done += VEC_BYTES)
        vec_stream(to + done, vec_load(from + done));
    for (; done < bytes; done += sizeof(uint32_t))
        word_stream(to + done, from + done);
}

/* The most lines that are worth joining: a power of two that fills whole patches, if that fits. */
static int64_t most_joined(const scan_block *block, int64_t line_bytes) {
    const bool dense = block->lines.in == line_bytes && block->lines.out == line_bytes;
    int64_t joined = 1;
    while (dense && joined * line_bytes % VEC_BYTES != 0 &&
           2 * joined * line_bytes * SCAN_STEP <= 2 * BATCH_BYTES)
        joined *= 2;
    return joined;
}

/* A batch goes through a copy if it is streamed. */
__attribute__((noinline)) static void scan_batches(const scan_block *block, int size,
                                                   void (*scan)(const batch *)) {
    _Alignas(OM_CACHE_LINE) scan_sum copy[SCAN_TRANSPOSED_BYTES / sizeof(scan_sum)];
    const int64_t elements = block->axis.length * block->channels.length,
                  line_bytes = elements * size;
    const int64_t total = block->lines.length, last_row = block->axis.length - 1;
    const bool backward = block->axis.out < 0;
    const bool tiled =
        size < 8 && !om_scan_takes_one_pass(size, block->axis.length, block->channels.length);
    batch b = {.in_pitch = block->lines.in,
               .out_pitch = block->lines.out,
               .length = block->axis.length,
               .channels = block->channels.length,
               .joined = tiled ? most_joined(block, line_bytes) : 1,
               .backward = backward,
               .exclusive = block->exclusive};
    const int64_t unit =
        tiled ? SCAN_STEP * b.joined : om_scan_transposed_at_once(size, b.length, b.channels);
    const int64_t most = om_max(BATCH_BYTES / line_bytes & -unit, unit);
    const bool fits = most * line_bytes <= SCAN_TRANSPOSED_BYTES;
    const bool streams = block->stream && b.out_pitch == line_bytes && fits;
    assert_block(block);
    OM_ASSERT(total % om_scan_transposed_at_once(size, b.length, b.channels) == 0 && block->out);
    OM_ASSERT((tiled || b.channels == 1) && (fits || !tiled));
    b.prefetches = fits;
    for (int64_t line = 0; line < total; line += most) {
        char *const out =
            block->out + line * b.out_pitch + (backward ? last_row * block->axis.out : 0);
        b.in = block->in + line * block->lines.in + (backward ? last_row * block->axis.in : 0);
        b.out = streams ? (char *)copy : out;
        b.lines = om_min(most, total - line);
        b.next_in = b.in + b.lines * block->lines.in;
        b.next_out = b.out + (!tiled && !streams ? b.lines * b.out_pitch : 0);
        while (tiled && (b.lines & (SCAN_STEP * b.joined - 1)) != 0)
            b.joined /= 2;
        (size == 4 && !tiled ? batch_of_float_lines : scan)(&b);
        if (streams)
            stream_bytes(out, b.out, b.lines * line_bytes);
    }
    if (streams)
        vec_stream_fence();
}

#define DEFINE_KERNEL(name, in, out)                           \
    static void batch_##name(const batch *b) {                 \
        scan_batch(b, out);                                    \
    }                                                          \
    static void transposed_##name(const scan_block *block) {   \
        scan_batches(block, element_bytes(out), batch_##name); \
    }
#define TRANSPOSED_PAIRS(X) SCAN_FLOAT_PAIRS(X) X(I64, OM_INT64, OM_INT64)
TRANSPOSED_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) [SCAN_##name] = transposed_##name,
const scan_kernels OM_PER_ISA(om_scan_transposed) = {.of_pair = {TRANSPOSED_PAIRS(LIST_KERNEL)}};
