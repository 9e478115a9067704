/* For kernels that serve float32 and float64 from one source. The source file sets REAL_BYTES to 4
 * or 8, and `real` is then float or double. */
#ifndef OM_SIMD_EITHER_FLOAT_H
#define OM_SIMD_EITHER_FLOAT_H

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "simd/vec.h"

#if REAL_BYTES == 4
typedef float real;
typedef vf32 vreal;
typedef int32_t real_bits;
typedef vi32 vbits;
#define LANES LANES32
#define REAL_EPSILON FLT_EPSILON
#else
typedef double real;
typedef vf64 vreal;
typedef int64_t real_bits;
typedef vi64 vbits;
#define LANES LANES64
#define REAL_EPSILON DBL_EPSILON
#endif

/* f(0), f(1), ..., once per lane. */
#if LANES == 2
#define EACH_LANE(f) f(0), f(1)
#elif LANES == 4
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#elif LANES == 8
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
#define EACH_LANE(f)                                                                               \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), \
        f(15)
#endif

typedef VECTOR_OF(int32_t, LANES) vindex32;
typedef VECTOR_OF(real, 16 / REAL_BYTES) vreal128;

INLINE vreal splat(real value) {
    return VEC_SPLAT(vreal, value);
}

INLINE vreal lane_numbers(void) {
#define NUMBER(lane) lane
    return (vreal){EACH_LANE(NUMBER)};
}

INLINE vreal sign_of(vreal a) {
    return (vreal)((vbits)a & (vbits)splat(-(real)0));
}

/* Bit k is the sign bit of lane k. */
INLINE unsigned sign_bits(vreal a) {
    return REAL_BYTES == 4 ? mask32_bits((vi32)a < 0) : mask64_bits((vi64)a < 0);
}

/* Negates the lanes of `a` in which `flag` has its sign bit set. */
INLINE vreal flip_sign(vreal a, vreal flag) {
    return (vreal)((vbits)a ^ (vbits)sign_of(flag));
}

/* A quad is two pairs of neighbours. It takes this many 16-byte pieces. */
enum { QUAD_PIECES = REAL_BYTES / 4 };
typedef VECTOR_OF(real_bits, 16 / REAL_BYTES) vbits128;

/* The result of a comparison. With 512-bit vectors it is a mask register instead. */
#if VEC_BYTES < 64
typedef vbits vmask;
#endif

#if defined(__SSE2__)
#include "simd/x86/either_float.h"
#endif

#ifndef is_equal
INLINE vmask is_equal(vreal a, vreal b) {
    return (vmask)(a == b);
}
#endif

#ifndef is_less
INLINE vmask is_less(vreal a, vreal b) {
    return (vmask)(a < b);
}
#endif

#ifndef all_lanes
INLINE bool all_lanes(vmask mask) {
    return (REAL_BYTES == 4 ? mask32_bits((vi32)mask) : mask64_bits((vi64)mask)) ==
           (1U << LANES) - 1;
}
#endif

/* Lanes whose sign bit is clear. */
#ifndef is_unsigned
INLINE vmask is_unsigned(vreal a) {
    return ~((vbits)a < 0);
}
#endif

/* `a` where `mask` is set; else +0. */
#ifndef only_where
INLINE vreal only_where(vreal a, vmask mask) {
    return (vreal)((vbits)a & mask);
}
#endif

/* a * b + c, rounded once if the instruction set has a fused multiply-add, and twice if not. */
#ifndef real_fma
INLINE vreal real_fma(vreal a, vreal b, vreal c) {
#if defined(OM_TARGET_NEON) && REAL_BYTES == 4
    return f32_fma(a, b, c);
#elif defined(OM_TARGET_NEON)
    return f64_fma(a, b, c);
#else
    return a * b + c;
#endif
}
#endif

#ifndef choose
INLINE vreal choose(vmask mask, vreal yes, vreal no) {
    return VEC_SELECT(mask, yes, no);
}
#endif

/* +0 where `flag` has its sign bit set, as -0 has; else `a`. */
#ifndef unless_signed
INLINE vreal unless_signed(vreal a, vreal flag) {
    return (vreal)((vbits)a & ~((vbits)flag >> (8 * REAL_BYTES - 1)));
}
#endif

/* Both give `b` where either is NaN. */
#ifndef real_min
INLINE vreal real_min(vreal a, vreal b) {
    return choose(is_less(a, b), a, b);
}
#endif

#ifndef real_max
INLINE vreal real_max(vreal a, vreal b) {
    return choose(is_less(b, a), a, b);
}
#endif

#ifndef real_floor
INLINE vreal real_floor(vreal a) {
#if defined(OM_TARGET_NEON) && REAL_BYTES == 4
    return f32_round_down(a);
#elif defined(OM_TARGET_NEON)
    return f64_round_down(a);
#else
    const vreal whole = splat(1 / REAL_EPSILON); /* from here on, numbers have no fraction */
    const vreal shift = flip_sign(whole, a);
    const vreal nearest = choose(is_less(flip_sign(a, a), whole), a + shift - shift, a);
    return choose(is_less(a, nearest), nearest - 1, nearest);
#endif
}
#endif

/* One vector from its 16-byte pieces. */
#ifndef join_pieces
INLINE vreal join_pieces(const vreal128 *pieces) {
    return pieces[0];
}
#endif

/* [a0 a1 a2 a3] [b0 b1 b2 b3]  ->  [a0 b0 a1 b1] [a2 b2 a3 b3]. unzip is the inverse. */
INLINE void zip(vreal a, vreal b, vreal *low, vreal *high) {
#define ZIP_LOW(lane) ((lane) / 2 + (lane) % 2 * LANES)
#define ZIP_HIGH(lane) (ZIP_LOW(lane) + LANES / 2)
    *low = __builtin_shufflevector(a, b, EACH_LANE(ZIP_LOW));
    *high = __builtin_shufflevector(a, b, EACH_LANE(ZIP_HIGH));
}

INLINE void unzip(vreal low, vreal high, vreal *a, vreal *b) {
#define EVEN(lane) (2 * (lane))
#define ODD(lane) (2 * (lane) + 1)
    *a = __builtin_shufflevector(low, high, EACH_LANE(EVEN));
    *b = __builtin_shufflevector(low, high, EACH_LANE(ODD));
}

INLINE void transpose_lanes(vreal rows[LANES]) {
    UNROLL
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vreal zipped[LANES];
        UNROLL
        for (int k = 0; k < LANES / 2; k++)
            zip(rows[k], rows[k + LANES / 2], &zipped[2 * k], &zipped[2 * k + 1]);
        UNROLL
        for (int k = 0; k < LANES; k++)
            rows[k] = zipped[k];
    }
}

/* Lane k of the result, for k below `count`, is the sum of the lanes of rows[k]. `count` is a power
 * of two up to LANES. Overwrites the rows. */
INLINE vreal sum_lanes(vreal *rows, int count) {
    UNROLL
    for (int round = 1; round <= __builtin_ctz(LANES); round++) {
        const int pairs = count >> round, kept = pairs ? pairs : 1;
        UNROLL
        for (int k = 0; k < kept; k++) {
            vreal even, odd;
            unzip(rows[2 * k], rows[pairs ? 2 * k + 1 : 0], &even, &odd);
            rows[k] = even + odd;
        }
    }
    return rows[0];
}

#ifndef store_widened
INLINE void store_widened(int64_t *to, vindex32 values) {
    typedef VECTOR_OF(int64_t, LANES) vindex64;
    const vindex64 wide = __builtin_convertvector(values, vindex64);
    memcpy(to, &wide, sizeof wide);
}
#endif

INLINE vreal gather_singles(const real *base, const int64_t *offsets) {
#define SINGLE(lane) base[offsets[lane]]
    return (vreal){EACH_LANE(SINGLE)};
}

/* Loads the two neighbours at base + offsets[k], for as many k as fill 16 bytes. */
#ifndef load_pairs
INLINE vreal128 load_pairs(const real *base, const int64_t *offsets) {
#if REAL_BYTES == 4
    double low, high;
    memcpy(&low, base + offsets[0], sizeof low);
    memcpy(&high, base + offsets[1], sizeof high);
    return (vreal128)(VECTOR_OF(double, 2)){low, high};
#else
    vreal128 pair;
    memcpy(&pair, base + offsets[0], sizeof pair);
    return pair;
#endif
}
#endif

/* Adds a quad to the pairs at `first` and `second`, with one store each. They may be the same pair
 * if the quad's second half is zero. */
#ifndef add_quad
INLINE void add_quad(real *first, real *second, const vreal128 *quad) {
    real *const rows[] = {first, second};
    UNROLL
    for (int row = 0; row < 2; row++) {
        VECTOR_OF(real, 2) sum, addend;
        memcpy(&sum, rows[row], sizeof sum);
        memcpy(&addend, (const char *)quad + row * sizeof sum, sizeof addend);
        sum += addend;
        memcpy(rows[row], &sum, sizeof sum);
    }
}
#endif

/* Lane k of pairs[b][0] and of pairs[b][1] are the two neighbours at bases[b] + offsets[k]. Plain
 * loads fetch both at once, and are faster than the gather instructions. */
INLINE void gather_pairs(const real *const bases[2], const int64_t *offsets, vreal pairs[2][2]) {
    enum { PIECES = VEC_BYTES / 16, PIECE_LANES = 16 / REAL_BYTES, HALF = PIECE_LANES / 2 };
    vreal halves[2][2];
    UNROLL
    for (int half = 0; half < 2; half++) {
        vreal128 pieces[2][PIECES];
        UNROLL
        for (int piece = 0; piece < PIECES; piece++) {
            pieces[0][piece] = load_pairs(bases[0], offsets + piece * PIECE_LANES + half * HALF);
            pieces[1][piece] = load_pairs(bases[1], offsets + piece * PIECE_LANES + half * HALF);
        }
        halves[0][half] = join_pieces(pieces[0]);
        halves[1][half] = join_pieces(pieces[1]);
    }
#define FIRST(lane) \
    ((lane) / PIECE_LANES * PIECE_LANES + (lane) % HALF * 2 + (lane) / HALF % 2 * LANES)
#define SECOND(lane) (FIRST(lane) + 1)
    UNROLL
    for (int b = 0; b < 2; b++) {
        pairs[b][0] = __builtin_shufflevector(halves[b][0], halves[b][1], EACH_LANE(FIRST));
        pairs[b][1] = __builtin_shufflevector(halves[b][0], halves[b][1], EACH_LANE(SECOND));
    }
}

#endif
