/* Masks that keep the additions of window.h within a line, where short lines lie end to end. */
#ifndef OM_SCAN_KERNELS_MASKS_H
#define OM_SCAN_KERNELS_MASKS_H

#include "scan/kernels/along.h"
#include "scan/kernels/magnitudes.h"

/* The levels of the scan, by how far their additions reach back. */
enum { BACK_1, BACK_2, BACK_4, BACK_8, LEVELS };

enum { PATTERN_PERIOD = 64 }; /* longer lines borrow the masks of this length */

/* For each level and element of a line, all ones if it lies far enough in to reach back. Goes on
 * into the next lines for a step. Backward scans use it from the end. */
enum { MASK_LENGTH = PATTERN_PERIOD + SCAN_STEP };
typedef struct masks {
    _Alignas(VEC_BYTES) int64_t reaches[LEVELS][MASK_LENGTH];
    double factors[BACK_8][MASK_LENGTH]; /* the same as ones and zeros, if `masks_by_factors` */
} masks;

/* Where a step starts within its line. */
typedef struct cursor {
    int64_t phase, period;
    int64_t step; /* its length, modulo the period */
} cursor;

INLINE int wrap(int distance, int64_t period) {
    return period > distance ? distance : distance % (int)period;
}

/* A fused multiply-add by 0 or 1 masks and adds at once. It needs finite terms, so only dtypes
 * whose magnitudes are tested use it. */
INLINE bool masks_by_factors(variant v) {
    return needs_magnitudes(v.in) && VEC_BYTES > 16;
}

INLINE void make_masks(masks *m, int64_t line_length, variant v) {
    const int period = (int)om_min(line_length, PATTERN_PERIOD);
    vi64 phase;
    for (int lane = 0, next = 0; lane < LANES64; lane++, next = next + 1 < period ? next + 1 : 0)
        phase[v.backward ? LANES64 - 1 - lane : lane] = next;
    const int stride = wrap(LANES64, period);
    for (int done = 0; done < period + SCAN_STEP; done += LANES64) {
        const int index = v.backward ? MASK_LENGTH - LANES64 - done : done;
        UNROLL
        for (int level = 0; level < LEVELS; level++) {
            const vi64 reaches = phase >= 1 << level;
            vec_store(&m->reaches[level][index], (vu8)reaches);
            if (masks_by_factors(v) && level < BACK_8)
                vec_store(&m->factors[level][index], (vu8)(reaches & (vi64)VEC_SPLAT(vf64, 1.0)));
        }
        phase += stride;
        phase -= (phase >= period) & period;
    }
}

INLINE cursor first_cursor(int64_t period, int skipped) {
    cursor c = {-skipped, period, wrap(SCAN_STEP, period)};
    while (c.phase < 0)
        c.phase += period;
    return c;
}

INLINE void advance(cursor *c, int64_t distance) {
    const int64_t phase = c->phase + distance;
    c->phase = phase < c->period ? phase : phase - c->period;
}

/* Whether the step holds any of the first OCTET elements of a line. */
INLINE bool needs_masks(const cursor *c) {
    return (c->phase < OCTET) | (c->phase > c->period - SCAN_STEP);
}

INLINE int mask_position(const cursor *c) {
    const int64_t beyond_pattern = om_max(c->period - PATTERN_PERIOD, 0);
    return (int)om_max(c->phase - beyond_pattern, om_min(c->phase, OCTET));
}

/* The masks of one octet. */
typedef struct mask_place {
    const masks *masks; /* null if it needs none */
    int position;
} mask_place;

INLINE int mask_index(mask_place m, variant v) {
    return v.backward ? MASK_LENGTH - OCTET - m.position : m.position;
}

/* Zeroes the lanes that are less than `1 << level` elements into their line. */
INLINE octet masked(octet x, int level, mask_place m, variant v) {
    if (!m.masks)
        return x;
    return octet_and(x, octet_load(&m.masks->reaches[level][mask_index(m, v)], OM_UINT64));
}

#endif
