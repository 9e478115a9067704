/* Turning tiles in registers, and spreading bits over bytes. */
#include "core/dispatch.h"
#include "quant/kernels/rows.h"

typedef VECTOR_OF(uint8_t, 16) lane;
typedef VECTOR_OF(uint32_t, 4) lane_words;
typedef VECTOR_OF(uint64_t, 2) lane_halves;

enum { LANES128 = VEC_BYTES / 16 };

INLINE lane zip_lane(lane a, lane b, int size, bool upper) {
    const lane_words x = (lane_words)a, y = (lane_words)b;
    if (size == 4)
        return (lane)(upper ? __builtin_shufflevector(x, y, 2, 6, 3, 7)
                            : __builtin_shufflevector(x, y, 0, 4, 1, 5));
    return upper ? __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                           30, 15, 31)
                 : __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                           23);
}

/* zip_lane in each 16 bytes. */
INLINE vu8 zip(vu8 a, vu8 b, int size, bool upper) {
#if defined(OM_TARGET_AVX512)
    const __m512i x = (__m512i)a, y = (__m512i)b;
    if (size == 4)
        return (vu8)(upper ? _mm512_unpackhi_epi32(x, y) : _mm512_unpacklo_epi32(x, y));
    return (vu8)(upper ? _mm512_unpackhi_epi8(x, y) : _mm512_unpacklo_epi8(x, y));
#elif defined(OM_TARGET_AVX2)
    const __m256i x = (__m256i)a, y = (__m256i)b;
    if (size == 4)
        return (vu8)(upper ? _mm256_unpackhi_epi32(x, y) : _mm256_unpacklo_epi32(x, y));
    return (vu8)(upper ? _mm256_unpackhi_epi8(x, y) : _mm256_unpacklo_epi8(x, y));
#else
    return zip_lane(a, b, size, upper);
#endif
}

/* Transposes a square of 16-byte lanes. */
INLINE void turn_lanes(vu8 square[LANES128]) {
#if defined(OM_TARGET_AVX512)
    UNROLL
    for (int round = 0; round < 2; round++) {
        const __m512i a = (__m512i)square[0], b = (__m512i)square[1];
        const __m512i c = (__m512i)square[2], d = (__m512i)square[3];
        square[0] = (vu8)_mm512_shuffle_i32x4(a, b, 0x88);
        square[1] = (vu8)_mm512_shuffle_i32x4(c, d, 0x88);
        square[2] = (vu8)_mm512_shuffle_i32x4(a, b, 0xdd);
        square[3] = (vu8)_mm512_shuffle_i32x4(c, d, 0xdd);
    }
#elif defined(OM_TARGET_AVX2)
    const __m256i a = (__m256i)square[0], b = (__m256i)square[1];
    square[0] = (vu8)_mm256_permute2x128_si256(a, b, 0x20);
    square[1] = (vu8)_mm256_permute2x128_si256(a, b, 0x31);
#else
    (void)square;
#endif
}

typedef void tile_fn(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int size);

/* A square one vector wide. */
INLINE void turn_wide(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int size) {
    const int band = 16 / size;
    vu8 bands[16][LANES128];
    for (int group = 0; group < LANES128; group++) {
        vu8 rows[16], zipped[16];
        UNROLL
        for (int k = 0; k < band; k++, from += from_pitch)
            rows[k] = vec_load(from);
        UNROLL
        for (int round = 0; round < __builtin_ctz(band); round++) {
            UNROLL
            for (int k = 0; k < band; k++)
                zipped[k] = zip(rows[k / 2], rows[k / 2 + band / 2], size, k % 2);
            UNROLL
            for (int k = 0; k < band; k++)
                rows[k] = zipped[k];
        }
        UNROLL
        for (int k = 0; k < band; k++)
            bands[k][group] = rows[k];
    }
    for (int k = 0; k < band; k++) {
        vu8 square[LANES128];
        UNROLL
        for (int group = 0; group < LANES128; group++)
            square[group] = bands[k][group];
        turn_lanes(square);
        UNROLL
        for (int group = 0; group < LANES128; group++)
            vec_store(to + (group * band + k) * to_pitch, square[group]);
    }
}

/* 8 x 8 bytes or 4 x 4 words: four lanes either way. */
INLINE void turn_narrow(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                        int size) {
    lane rows[4];
    UNROLL
    for (int k = 0; k < 4; k++) {
        if (size == 4) {
            memcpy(&rows[k], from + k * from_pitch, sizeof(lane));
        } else {
            uint64_t upper, lower;
            memcpy(&upper, from + k * from_pitch, sizeof upper);
            memcpy(&lower, from + (k + 4) * from_pitch, sizeof lower);
            rows[k] = zip_lane((lane)(lane_halves){upper}, (lane)(lane_halves){lower}, 1, false);
        }
    }
    UNROLL
    for (int round = 0; round < 2; round++) {
        const lane a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        rows[0] = zip_lane(a, c, size, false);
        rows[1] = zip_lane(a, c, size, true);
        rows[2] = zip_lane(b, d, size, false);
        rows[3] = zip_lane(b, d, size, true);
    }
    UNROLL
    for (int k = 0; k < 4; k++) {
        if (size == 4 || to_pitch == 8) {
            memcpy(to + k * (size == 4 ? to_pitch : 16), &rows[k], sizeof(lane));
        } else {
            const uint64_t even = ((lane_halves)rows[k])[0], odd = ((lane_halves)rows[k])[1];
            memcpy(to + 2 * k * to_pitch, &even, sizeof even);
            memcpy(to + (2 * k + 1) * to_pitch, &odd, sizeof odd);
        }
    }
}

/* Ragged edges are covered by tiles that overlap their neighbours. */
INLINE void turn_tiles(tile_fn *tile, int side, char *to, int64_t to_pitch, const char *from,
                       int64_t from_pitch, int64_t rows, int64_t columns, int size) {
    for (int64_t down = 0; down < rows; down += side) {
        const int64_t row = om_min(down, rows - side);
        for (int64_t across = 0; across < columns; across += side) {
            const int64_t column = om_min(across, columns - side);
            tile(to + column * to_pitch + row * size, to_pitch,
                 from + row * from_pitch + column * size, from_pitch, size);
        }
    }
}

INLINE void turn(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int64_t rows,
                 int64_t columns, int size) {
    const int wide = VEC_BYTES / size, narrow = size == 1 ? 8 : 4;
    if (rows >= wide && columns >= wide)
        turn_tiles(turn_wide, wide, to, to_pitch, from, from_pitch, rows, columns, size);
    else
        turn_tiles(turn_narrow, narrow, to, to_pitch, from, from_pitch, rows, columns, size);
}

static void turn_bytes(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                       int64_t rows, int64_t columns) {
    turn(to, to_pitch, from, from_pitch, rows, columns, 1);
}

static void turn_words(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                       int64_t rows, int64_t columns) {
    turn(to, to_pitch, from, from_pitch, rows, columns, 4);
}

INLINE vu8 unpack_step(const quant_parameters *parameters, span elements) {
    (void)parameters;
    const uint64_t at = (uint64_t)elements.at;
    uint64_t bits[2];
    memcpy(bits, elements.a + at / 8, sizeof bits);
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
