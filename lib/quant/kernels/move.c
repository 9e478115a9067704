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

/* A square one vector wide: first within the segments of each band of rows, then between bands. */
INLINE void turn_wide(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int size,
                      lookahead *ahead) {
    const int band = SEGMENT_BYTES / size;
    vu8 bands[SEGMENT_BYTES][SEGMENTS];
    UNROLL
    for (int group = 0; group < SEGMENTS; group++) {
        vu8 rows[SEGMENT_BYTES], zipped[SEGMENT_BYTES];
        UNROLL
        for (int k = 0; k < band; k++, from += from_pitch) {
            rows[k] = vec_load(from);
            if (ahead && k % (OM_CACHE_LINE / VEC_BYTES) == 0)
                look_ahead(ahead);
        }
        UNROLL
        for (int round = 0; round < __builtin_ctz(band); round++) {
            UNROLL
            for (int k = 0; k < band; k++)
                zipped[k] = seg_zip(rows[k / 2], rows[k / 2 + band / 2], size, k % 2);
            UNROLL
            for (int k = 0; k < band; k++)
                rows[k] = zipped[k];
        }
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
INLINE void turn_tiles(quant_turning job, int size, bool wide, lookahead *ahead) {
    const int side = wide ? VEC_BYTES / size : size == 1 ? 8 : 4;
    for (int64_t down = 0; down < job.rows; down += side) {
        const int64_t row = om_min(down, job.rows - side);
        for (int64_t across = 0; across < job.columns; across += side) {
            const int64_t column = om_min(across, job.columns - side);
            char *to = job.to + column * job.to_pitch + row * size;
            const char *from = job.from + row * job.from_pitch + column * size;
            if (wide)
                turn_wide(to, job.to_pitch, from, job.from_pitch, size, ahead);
            else
                turn_narrow(to, job.to_pitch, from, job.from_pitch, size);
        }
    }
}

INLINE void turn(const quant_turning *job, int size) {
    if (om_min(job->rows, job->columns) < VEC_BYTES / size) {
        turn_tiles(*job, size, false, NULL);
    } else if (job->ahead == 0) {
        turn_tiles(*job, size, true, NULL);
    } else {
        const int64_t lines = om_ceil_div(job->columns * size, OM_CACHE_LINE);
        lookahead ahead = {(uintptr_t)job->from + job->ahead + OM_CACHE_LINE - 1, lines, lines,
                           job->from_pitch - lines * OM_CACHE_LINE};
        turn_tiles(*job, size, true, &ahead);
    }
}

static void turn_bytes(const quant_turning *job) {
    turn(job, 1);
}

static void turn_words(const quant_turning *job) {
    turn(job, 4);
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

const quant_move_kernels OM_PER_ISA(om_quant_move_kernels) = {turn_bytes, turn_words, unpack,
                                                              fence};
