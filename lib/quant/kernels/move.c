/* Turning tiles in registers, and spreading bits over bytes. */
#include "core/dispatch.h"
#include "quant/kernels/rows.h"
#include "simd/segments.h"

/* Prefetches rows one line a call, so that memory stays busy while tiles are turned. */
typedef struct lookahead {
    uintptr_t line;
    int64_t left, row_lines, gap;
} lookahead;

INLINE void look_ahead(lookahead *ahead) {
    prefetch(ahead->line);
    ahead->line += OM_CACHE_LINE;
    if (--ahead->left == 0) {
        ahead->left = ahead->row_lines;
        ahead->line += ahead->gap;
    }
}

/* For the band of tiles that starts at `row`. A tile as wide as a line leads by a whole matrix. */
INLINE lookahead look_from(const quant_turning *job, int64_t row, int size) {
    const int64_t lines = om_ceil_div(job->columns * size, OM_CACHE_LINE);
    const int64_t led = row + (VEC_BYTES == OM_CACHE_LINE ? job->rows : size == 1 ? 16 : 8);
    const int64_t offset =
        led < job->rows ? led * job->from_pitch : (led - job->rows) * job->from_pitch + job->ahead;
    return (lookahead){(uintptr_t)job->from + offset + OM_CACHE_LINE - 1, lines, lines,
                       job->from_pitch - lines * OM_CACHE_LINE};
}

/* Interleaves the elements of `count` rows, within each segment. */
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

/* A square one vector wide: first within the segments of each band of rows, then between bands. */
INLINE void turn_wide(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int size,
                      lookahead *ahead) {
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

/* 8 x 8 bytes or 4 x 4 words: four segments either way. */
INLINE void turn_narrow(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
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

/* Ragged edges are covered by tiles that overlap their neighbours. */
INLINE void turn_tiles(quant_turning job, int size, bool wide, bool prefetches) {
    const int side = wide ? VEC_BYTES / size : size == 1 ? 8 : 4;
    for (int64_t down = 0; down < job.rows; down += side) {
        const int64_t row = om_min(down, job.rows - side);
        lookahead ahead = look_from(&job, row, size);
        for (int64_t across = 0; across < job.columns; across += side) {
            const int64_t column = om_min(across, job.columns - side);
            char *to = job.to + column * job.to_pitch + row * size;
            const char *from = job.from + row * job.from_pitch + column * size;
            if (wide)
                turn_wide(to, job.to_pitch, from, job.from_pitch, size, prefetches ? &ahead : NULL);
            else
                turn_narrow(to, job.to_pitch, from, job.from_pitch, size);
        }
    }
}

INLINE void turn(const quant_turning *job, int size) {
    if (om_min(job->rows, job->columns) < VEC_BYTES / size)
        turn_tiles(*job, size, false, false);
    else if (job->ahead == 0)
        turn_tiles(*job, size, true, false);
    else
        turn_tiles(*job, size, true, true);
}

static void turn_bytes(const quant_turning *job) {
    turn(job, 1);
}

static void turn_words(const quant_turning *job) {
    turn(job, 4);
}

/* Rows that are folded together: few enough that they stay in the first cache at any pitch. */
enum { FOLDED = 8, FOLDS = VEC_BYTES / FOLDED };

INLINE void fold_rows(quant_turning job, bool prefetches) {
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

static void fold(const quant_turning *job) {
    if (job->ahead == 0)
        fold_rows(*job, false);
    else
        fold_rows(*job, true);
}

/* Vector k of a fold holds columns 2k and 2k + 1 of each segment, in eight bytes each. */
static void unfold(const quant_turning *restrict job) {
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
    turn_bytes, turn_words, fold, unfold, VEC_BYTES < OM_CACHE_LINE ? VEC_BYTES : 0, unpack, fence};
