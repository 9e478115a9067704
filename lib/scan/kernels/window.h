/* Prefix sums along contiguous memory, forwards or backwards, with 1, 2 or 4 lanes interleaved.
 *
 * Sum i is sum i - 4 plus the window of elements i - 3 to i. The window is built by doubling, as in
 * a Hillis-Steele scan, from shifted copies that reach back into the vector before:
 *
 *                 vector before  |  this vector
 *     elements    a   b   c   d  |  e     f     g     h
 *     pairs      .a  ab  bc  cd  |  de    ef    fg    gh       + the element 1 back
 *     windows                    |  bcde  cdef  defg  efgh     + the pair 2 back
 *     sums        A   B   C   D  |  A+..  B+..  C+..  D+..     + the sum 4 back
 *
 * Only the last addition waits for the one before. Vectors of eight take one more level, and two or
 * four interleaved lanes skip the first one or two. Lines that lie end to end are one run, in which
 * masks.h keeps the additions from reaching back into the previous line.
 *
 * Neighbouring sums are grouped differently, so the results are of use only where every addition is
 * exact: for integers, and for floats that magnitudes.h passes. */
#ifndef OM_SCAN_KERNELS_WINDOW_H
#define OM_SCAN_KERNELS_WINDOW_H

#include "scan/kernels/masks.h"

enum {
    QUAD = OCTET / 2,
    QUAD_PARTS = (OCTET_PARTS + 1) / 2,
};

typedef struct state {
    octet elements, pairs, fours, sums; /* of the last octet */
    octet offset;
    magnitudes seen;
} state;

/* The values `1 << level` elements earlier in scan order. */
INLINE octet shifted(octet before, octet now, int level, variant v) {
    return v.backward ? octet_straddle(now, before, 1 << level)
                      : octet_straddle(before, now, OCTET - (1 << level));
}

/* These additions go to the multipliers, as the adders also convert. */
INLINE octet add_earlier(octet earlier, octet now, int level, mask_place m, variant v) {
    if (m.masks && masks_by_factors(v))
        return octet_fma(earlier,
                         octet_load(&m.masks->factors[level][mask_index(m, v)], OM_FLOAT64), now);
    return octet_add_aside(masked(earlier, level, m, v), now, om_dtype_is_float(v.out));
}

/* Doubles the windows of the next octet. */
INLINE octet add_level(octet *before, octet now, int level, mask_place m, variant v) {
    const octet earlier = shifted(*before, now, level, v);
    *before = now;
    return add_earlier(earlier, now, level, m, v);
}

INLINE octet to_pairs(state *s, octet x, options o, mask_place m, variant v) {
    return o.lanes > 1 ? x : add_level(&s->elements, x, BACK_1, m, v);
}

/* The windows have eight elements if an octet is one vector or the lines are brief, else four. */
INLINE octet to_windows(state *s, octet pairs, options o, mask_place m, variant v) {
    const octet fours = o.lanes > 2 ? pairs : add_level(&s->pairs, pairs, BACK_2, m, v);
    if (OCTET_PARTS == 1 || o.brief)
        return add_level(&s->fours, fours, BACK_4, m, v);
    return s->fours = fours;
}

/* Adds windows of four to the sums before them. Where that chain would set the pace, the second
 * quad adds two windows to the sums eight back, and so need not wait for the first. */
INLINE octet add_fours(octet before, octet fours, mask_place m, variant v) {
    const bool real = om_dtype_is_float(v.out);
    const octet back_4 = masked(shifted(before, fours, BACK_4, v), BACK_4, m, v);
    const octet back_8 = masked(before, BACK_8, m, v);
    octet sums = octet_add(back_4, fours, real);
    UNROLL
    for (int k = 0; k < OCTET_PARTS / 2; k++) {
        const int first = v.backward ? QUAD_PARTS + k : k, second = first ^ QUAD_PARTS;
        sums.part[second] = real && !m.masks
                                ? sums.part[first] + fours.part[second]
                                : part_add(back_8.part[second], sums.part[second], real);
    }
    return sums;
}

INLINE octet to_sums(state *s, octet windows, options o, mask_place m, variant v) {
    const bool real = om_dtype_is_float(v.out);
    const octet before = s->sums;
    if (o.brief) /* the zero turns -0 into 0, as adding in order does */
        s->sums = octet_add((octet){0}, windows, real);
    else if (OCTET_PARTS == 1)
        s->sums = octet_add(masked(before, BACK_8, m, v), windows, real);
    else
        s->sums = add_fours(before, windows, m, v);
    UNROLL
    for (int level = BACK_1; level <= BACK_4; level++)
        if (o.exclusive && o.lanes == 1 << level)
            return masked(shifted(before, s->sums, level, v), level, m, v);
    return s->sums;
}

INLINE octet to_results(const state *s, octet sums, options o) {
    return o.offset ? octet_add_aside(sums, s->offset, true) : sums;
}

INLINE octet scan_pairs(state *s, octet pairs, options o, mask_place m, variant v) {
    return to_results(s, to_sums(s, to_windows(s, pairs, o, m, v), o, m, v), o);
}

/* An octet whose element `skipped` in scan order is sums[0], and in which the lanes take turns. */
INLINE octet spread_lanes(const scan_sum *sums, int lanes, int skipped, variant v) {
    vf64 parts[QUAD_PARTS];
    UNROLL
    for (int k = 0; k < QUAD_PARTS; k++) {
        vf64 part = {0};
        UNROLL
        for (int lane = 0; lane < LANES64; lane++)
            part[lane] = sums[(lane_of(k * LANES64 + lane, v) - skipped) & (lanes - 1)].real;
        parts[k] = part;
    }
    octet result;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        result.part[k] = parts[k % QUAD_PARTS];
    return result;
}

INLINE void add_to(scan_sum *sum, scan_sum term, bool real) {
    if (real)
        sum->real += term.real;
    else
        sum->integer += term.integer;
}

/* Adds the totals that a run left in the state to `sums`. */
INLINE void add_totals(scan_sum *sums, const state *s, int lanes, int skipped, variant v) {
    scan_sum last[OCTET];
    octet_store(last, s->sums, OM_UINT64);
    for (int k = OCTET - lanes; k < OCTET; k++) {
        scan_sum *sum = &sums[(k - skipped) & (lanes - 1)];
        add_to(sum, last[lane_of(k, v)], om_dtype_is_float(v.out));
    }
}

#endif
