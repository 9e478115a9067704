/* Vectors of interleaved complex numbers: a real part in each even lane, and its imaginary part in
 * the next. The source file sets REAL_BYTES, as for either_float.h. */
#ifndef OM_SIMD_PAIRS_H
#define OM_SIMD_PAIRS_H

#include "simd/either_float.h"

enum { PAIRS = LANES / 2 };

#if VEC_BYTES > 16
#include "simd/x86/pairs.h"
#endif

/* `even` in the even lanes, and `odd` in the others. */
INLINE vreal alternating(real even, real odd) {
#define EVEN_OR_ODD(lane) ((lane) % 2 ? odd : even)
    return (vreal){EACH_LANE(EVEN_OR_ODD)};
}

/* `count` is a constant: PAIRS, or else 1 for one number, which is loaded into every pair of lanes.
 */
INLINE vreal load_some_pairs(int count, const real *from) {
    return count == PAIRS ? (vreal)vec_load(from) : alternating(from[0], from[1]);
}

INLINE void store_some_pairs(int count, real *to, vreal value) {
    if (count == PAIRS) {
        vec_store(to, (vu8)value);
    } else {
        to[0] = value[0];
        to[1] = value[1];
    }
}

#ifndef swap_parts
INLINE vreal swap_parts(vreal a) {
#define OTHER_PART(lane) ((lane) ^ 1)
    return __builtin_shufflevector(a, a, EACH_LANE(OTHER_PART));
}
#endif

/* The real parts, or the imaginary parts, in both lanes of each pair. */
#ifndef real_parts
INLINE vreal real_parts(vreal a) {
#define FIRST_PART(lane) ((lane) & ~1)
    return __builtin_shufflevector(a, a, EACH_LANE(FIRST_PART));
}

INLINE vreal imaginary_parts(vreal a) {
#define SECOND_PART(lane) ((lane) | 1)
    return __builtin_shufflevector(a, a, EACH_LANE(SECOND_PART));
}
#endif

/* a * b - c in the even lanes, and a * b + c in the others. */
#ifndef multiply_subtract_add
INLINE vreal multiply_subtract_add(vreal a, vreal b, vreal c) {
    return real_fma(a, b, flip_sign(c, alternating(-1, 1)));
}
#endif

/* The complex products of `a` with the numbers at `factors`, of which there are `count`, as above.
 */
INLINE vreal times_pairs(vreal a, int count, const real *factors) {
    /* A load can duplicate lanes for free, if the compiler cannot tell that the two are the same.
     */
    const real *again = factors;
    if (count > 1)
        __asm__("" : "+r"(again));
    return multiply_subtract_add(a, real_parts(load_some_pairs(count, factors)),
                                 swap_parts(a) * imaginary_parts(load_some_pairs(count, again)));
}

#endif
