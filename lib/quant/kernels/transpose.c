/* Transposes tiles in registers, and expands packed bits to bytes. A segment is a 128-bit part
 * of a vector. Most shuffles work within segments. */
#include "core/dispatch.h"
#include "quant/kernels/rows.h"
#include "simd/segments.h"

/* Prefetches a matrix row by row, one cache line per call, so that memory is busy while tiles
 * are shuffled. */
typedef struct lookahead {
    uintptr_t line;
    int64_t left, row_lines; /* cache lines left in this row, and per row */
    int64_t gap;             /* bytes from the end of a row to the next */
} lookahead;

INLINE void look_ahead(lookahead *ahead) {
    prefetch(ahead->line);
    ahead->line += OM_CACHE_LINE;
    if (--ahead->left == 0) {
        ahead->left = ahead->row_lines;
        ahead->line += ahead->gap;
    }
}

/* Starts prefetching for the row of tiles at `row`. It leads by 16 rows of bytes or 8 of words,
 * or by a whole matrix if a vector is as wide as a cache line. Past the last row, it goes on in
 * the next matrix. */
INLINE lookahead look_from(const quant_transpose_job *job, int64_t row, int size) {
    const int64_t lines = om_ceil_div(job->columns * size, OM_CACHE_LINE);
    const int64_t led = row + (VEC_BYTES == OM_CACHE_LINE ? job->rows : size == 1 ? 16 : 8);
    const int64_t offset =
        led < job->rows ? led * job->from_pitch : (led - job->rows) * job->from_pitch + job->ahead;
    return (lookahead){(uintptr_t)job->from + offset + OM_CACHE_LINE - 1, lines, lines,
                       job->from_pitch - lines * OM_CACHE_LINE};
}

/* log2(count) rounds of interleaving, within each segment. If a segment has `count` elements,
 * that transposes it. For 4 x 4:
 *
 *     a0 a1 a2 a3        a0 c0 a1 c1        a0 b0 c0 d0
 *     b0 b1 b2 b3   ->   a2 c2 a3 c3   ->   a1 b1 c1 d1
 *     c0 c1 c2 c3        b0 d0 b1 d1        a2 b2 c2 d2
 *     d0 d1 d2 d3        b2 d2 b3 d3        a3 b3 c3 d3
 */
INLINE void zip_rows(vu8 *rows, int count, int size) {
    UNROLL
    for (int round = 0; round < __builtin_ctz(count); round++) {
        vu8 zipped[SEGMENT_BYTES];
        UNROLL
        for (int k = 0; k < count; k++)
            zipped[k] = seg_zip(rows[k / 2], rows[k / 2 + count / 2], size, k % 2);
        UNROLL
        for (int k = 0; k < count; k++)
            rows[k] = zipped[k];
    }
}

INLINE void load_zipped(vu8 *rows, int count, const char *from, int64_t pitch, int size,
                        lookahead *ahead) {
    UNROLL
    for (int k = 0; k < count; k++, from += pitch) {
        rows[k] = vec_load_once(from);
        if (ahead && k % (OM_CACHE_LINE / VEC_BYTES) == 0)
            look_ahead(ahead);
    }
    zip_rows(rows, count, size);
}

/* Transposes a square that is one vector wide. It is a grid of small squares, each one segment
 * wide. Those are transposed in place, and then exchanged:
 *
 *     A B        A' B'        A' C'
 *     C D   ->   C' D'   ->   B' D'
 */
INLINE void transpose_wide(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                           int size, lookahead *ahead) {
    const int band = SEGMENT_BYTES / size;
    vu8 bands[SEGMENT_BYTES][SEGMENTS];
    UNROLL
    for (int group = 0; group < SEGMENTS; group++) {
        vu8 rows[SEGMENT_BYTES];
        load_zipped(rows, band, from + group * band * from_pitch, from_pitch, size, ahead);
        UNROLL
        for (int k = 0; k < band; k++)
            bands[k][group] = rows[k];
    }
    _Pragma("GCC unroll 4") for (int k = 0; k < band; k++) {
        vu8 square[SEGMENTS];
        UNROLL
        for (int group = 0; group < SEGMENTS; group++)
            square[group] = bands[k][group];
        seg_transpose(square);
        UNROLL
        for (int group = 0; group < SEGMENTS; group++)
            vec_store(to + (group * band + k) * to_pitch, square[group]);
    }
}

typedef VECTOR_OF(uint32_t, 4) segment_words;
typedef VECTOR_OF(uint64_t, 2) segment_halves;

/* seg_zip for a single segment. */
INLINE segment zip(segment a, segment b, int size, bool high) {
    const segment_words x = (segment_words)a, y = (segment_words)b;
    if (size == 4)
        return (segment)(high ? __builtin_shufflevector(x, y, 2, 6, 3, 7)
                              : __builtin_shufflevector(x, y, 0, 4, 1, 5));
    return high ? __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                          30, 15, 31)
                : __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                          23);
}

/* Transposes 8 x 8 bytes or 4 x 4 words, either of which fills four segments. */
INLINE void transpose_narrow(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                             int size) {
    segment rows[4];
    UNROLL
    for (int k = 0; k < 4; k++) {
        if (size == 4) {
            memcpy(&rows[k], from + k * from_pitch, sizeof(segment));
        } else {
            uint64_t upper, lower;
            memcpy(&upper, from + k * from_pitch, sizeof upper);
            memcpy(&lower, from + (k + 4) * from_pitch, sizeof lower);
            rows[k] =
                zip((segment)(segment_halves){upper}, (segment)(segment_halves){lower}, 1, false);
        }
    }
    UNROLL
    for (int round = 0; round < 2; round++) {
        const segment a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        rows[0] = zip(a, c, size, false);
        rows[1] = zip(a, c, size, true);
        rows[2] = zip(b, d, size, false);
        rows[3] = zip(b, d, size, true);
    }
    UNROLL
    for (int k = 0; k < 4; k++) {
        if (size == 4 || to_pitch == 8) {
            memcpy(to + k * (size == 4 ? to_pitch : 16), &rows[k], sizeof(segment));
        } else {
            const uint64_t even = ((segment_halves)rows[k])[0], odd = ((segment_halves)rows[k])[1];
            memcpy(to + 2 * k * to_pitch, &even, sizeof even);
            memcpy(to + (2 * k + 1) * to_pitch, &odd, sizeof odd);
        }
    }
}

/* At the edges, tiles overlap their neighbours. */
INLINE void transpose_tiles(quant_transpose_job job, int size, bool wide, bool prefetches) {
    const int side = wide ? VEC_BYTES / size : size == 1 ? 8 : 4;
    for (int64_t down = 0; down < job.rows; down += side) {
        const int64_t row = om_min(down, job.rows - side);
        lookahead ahead = look_from(&job, row, size);
        for (int64_t across = 0; across < job.columns; across += side) {
            const int64_t column = om_min(across, job.columns - side);
            char *to = job.to + column * job.to_pitch + row * size;
            const char *from = job.from + row * job.from_pitch + column * size;
            if (wide)
                transpose_wide(to, job.to_pitch, from, job.from_pitch, size,
                               prefetches ? &ahead : NULL);
            else
                transpose_narrow(to, job.to_pitch, from, job.from_pitch, size);
        }
    }
}

INLINE void transpose(const quant_transpose_job *job, int size) {
    OM_ASSERT(om_min(job->rows, job->columns) >= QUANT_MIN_TRANSPOSED_SIDE);
    if (om_min(job->rows, job->columns) < VEC_BYTES / size)
        transpose_tiles(*job, size, false, false);
    else if (job->ahead == 0)
        transpose_tiles(*job, size, true, false);
    else
        transpose_tiles(*job, size, true, true);
}

static void transpose_bytes(const quant_transpose_job *job) {
    transpose(job, 1);
}

static void transpose_words(const quant_transpose_job *job) {
    transpose(job, 4);
}

/* In one step, a tile of bytes reads VEC_BYTES rows and writes parts of as many cache lines,
 * which collide in L1 at a pitch that is a power of two. In two steps, `fold` reads only FOLDED
 * rows at a time, and writes whole cache lines. */
enum { FOLDED = 8, FOLDS = VEC_BYTES / FOLDED };

INLINE void fold_rows(quant_transpose_job job, bool prefetches) {
    for (int64_t down = 0; down < om_round_up(job.rows, VEC_BYTES); down += FOLDED) {
        const int64_t within = down % VEC_BYTES;
        const int64_t row = om_min(down - within, job.rows - VEC_BYTES) + within;
        lookahead ahead = look_from(&job, row, 1);
        char *to = job.to + down * VEC_BYTES;
        for (int64_t across = 0; across < job.columns; across += VEC_BYTES, to += job.to_pitch) {
            const int64_t column = om_min(across, job.columns - VEC_BYTES);
            vu8 rows[FOLDED];
            load_zipped(rows, FOLDED, job.from + row * job.from_pitch + column, job.from_pitch, 1,
                        prefetches ? &ahead : NULL);
            UNROLL
            for (int k = 0; k < FOLDED; k++)
                vec_store(to + k * VEC_BYTES, rows[k]);
        }
    }
}

static void fold(const quant_transpose_job *job) {
    OM_ASSERT(om_min(job->rows, job->columns) >= VEC_BYTES);
    if (job->ahead == 0)
        fold_rows(*job, false);
    else
        fold_rows(*job, true);
}

/* Finishes the transpose of one strip. Vector k of each fold holds columns 2k and 2k + 1 of each
 * segment, as eight bytes each:
 *
 *     segment of vector k   | rows 0..7 of column 2k | rows 0..7 of column 2k + 1 |
 *
 * Interleaving two folds by eight bytes gives 16 rows of a column, and seg_transpose gives the
 * rest. */
static void unfold(const quant_transpose_job *restrict job) {
    OM_ASSERT(job->rows >= VEC_BYTES);
    for (int64_t down = 0; down < job->rows; down += VEC_BYTES) {
        char *to = job->to + om_min(down, job->rows - VEC_BYTES);
        const char *from = job->from + down * VEC_BYTES;
        _Pragma("GCC unroll 2") for (int k = 0; k < FOLDED; k++, to += 2 * job->to_pitch) {
            vu8 folds[FOLDS];
            UNROLL
            for (int group = 0; group < FOLDS; group++)
                folds[group] = vec_load_once(from + (group * FOLDED + k) * VEC_BYTES);
            UNROLL
            for (int odd = 0; odd < 2; odd++) {
                vu8 square[SEGMENTS];
                UNROLL
                for (int part = 0; part < SEGMENTS; part++)
                    square[part] = seg_zip(folds[2 * part], folds[2 * part + 1], FOLDED, odd);
                seg_transpose(square);
                UNROLL
                for (int part = 0; part < SEGMENTS; part++)
                    vec_store(to + (part * SEGMENT_BYTES + odd) * job->to_pitch, square[part]);
            }
        }
    }
}

/* The results for the elements from `at`, which are the row's bits from bit `at`. */
INLINE vu8 unpack_step(const quant_parameters *parameters, span elements) {
    (void)parameters;
    const uint64_t at = (uint64_t)elements.at;
    uint64_t bits[2];
    memcpy(bits, elements.a.data + at / 8, sizeof bits);
    return u8_from_bits(at % 8 == 0 ? bits[0] : bits[0] >> at % 8 | bits[1] << (64 - at % 8));
}

static void unpack(const quant_parameters *parameters, const quant_block *restrict block) {
    run_rows(unpack_step, parameters, block, 1);
}

static void fence(void) {
    vec_stream_fence();
}

/* A tile as wide as a cache line writes whole lines without folding. */
const quant_move_kernels OM_PER_ISA(om_quant_move_kernels) = {
    .transpose_bytes = transpose_bytes,
    .transpose_words = transpose_words,
    .fold = fold,
    .unfold = unfold,
    .strip = VEC_BYTES < OM_CACHE_LINE ? VEC_BYTES : 0,
    .unpack = unpack,
    .fence = fence,
};
