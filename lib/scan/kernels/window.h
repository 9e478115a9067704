/* The prefix sum of one octet in registers, and the carry from the octet before. See along.h for
 * the terms.
 *
 * With x for the elements and y for their prefix sums, each level doubles a sliding window:
 *
 *     pairs[i] = x[i - 1]     + x[i]          level BACK_1
 *     fours[i] = pairs[i - 2] + pairs[i]      level BACK_2:  x[i - 3] + ... + x[i]
 *     y[i]     = y[i - 4]     + fours[i]      the carry
 *
 * "i - k" is a shift by k lanes. Unlike a Hillis-Steele scan, it does not shift in zeros, but
 * the last lanes of the previous octet, which `state` keeps. Below, a register has four lanes
 * (AVX2), bcde is b + c + d + e, and .a is a plus the element before it:
 *
 *                      previous register   |   this register
 *     x                a    b    c    d    |   e      f      g      h
 *     x, 1 back                            |   d      e      f      g
 *     pairs            .a   ab   bc   cd   |   de     ef     fg     gh
 *     pairs, 2 back                        |   bc     cd     de     ef
 *     fours                                |   bcde   cdef   defg   efgh
 *     y, 4 back                            |   A      B      C      D
 *     y                A    B    C    D    |   A+bcde B+cdef C+defg D+efgh
 *
 * So the carry is a whole register, and needs no broadcast. The windows do not depend on any
 * earlier sum, which leaves one addition per register on the critical path.
 *
 * If an octet is one register (AVX-512), there is a third level:
 *
 *     eights[i] = fours[i - 4] + fours[i]     level BACK_4
 *     y[i]      = y[i - 8]     + eights[i]    the carry
 *
 * With c channels, a sum takes every c-th element, so the levels that reach back less than c are
 * skipped: for c = 2, fours[i] = x[i - 2] + x[i], and for c = 4, fours[i] = x[i]. An exclusive
 * scan stores y[i - c].
 *
 * Neighbouring sums group their terms differently. The results therefore equal those of adding
 * in order only if every addition is exact: for integers, and for floats that pass exactness.h. */
#ifndef OM_SCAN_KERNELS_WINDOW_H
#define OM_SCAN_KERNELS_WINDOW_H

#include "scan/kernels/masks.h"

enum {
    QUAD = OCTET / 2,                   /* a quad is half an octet */
    QUAD_PARTS = (OCTET_PARTS + 1) / 2, /* the registers that hold one */
};

/* What a loop carries from one octet to the next. It stays in registers. */
typedef struct state {
    octet elements, pairs, fours, sums; /* x, pairs, fours and y of the previous octet */
    octet base;      /* for opt.adds_base: in each lane, its channel's sum before the group */
    magnitudes seen; /* of the terms so far, for the exactness test */
} state;

/* The values 1 << level elements earlier in scan order. For level BACK_2, forwards:
 *
 *     before   a b c d e f g h
 *     now                      i j k l m n o p
 *     result               g h i j k l m n
 */
INLINE octet shifted(octet before, octet now, int level, kernel_spec spec) {
    return spec.backward ? octet_straddle(now, before, 1 << level)
                         : octet_straddle(before, now, OCTET - (1 << level));
}

/* Returns now + earlier, without the lanes of `earlier` that belong to the previous line.
 *
 * octet_add_aside may add floats as fma(earlier, 1, now), which gives the same result as an
 * addition. AMD's cores have separate units for additions and for multiply-adds, and the
 * conversions to and from float64 already keep the adders busy. */
INLINE octet add_earlier(octet earlier, octet now, int level, mask_ref m, kernel_spec spec) {
    if (m.masks && masks_by_factors(spec))
        return octet_fma(
            earlier, octet_load(&m.masks->factors[level][mask_index(m, spec)], OM_FLOAT64), now);
    return octet_add_aside(masked(earlier, level, m, spec), now, om_dtype_is_float(spec.out));
}

/* One level: adds to each lane the value 1 << level elements earlier, and keeps `now` for the
 * next octet. */
INLINE octet add_level(octet *before, octet now, int level, mask_ref m, kernel_spec spec) {
    const octet earlier = shifted(*before, now, level, spec);
    *before = now;
    return add_earlier(earlier, now, level, m, spec);
}

INLINE octet to_pairs(state *s, octet x, options opt, mask_ref m, kernel_spec spec) {
    return opt.channels > 1 ? x : add_level(&s->elements, x, BACK_1, m, spec);
}

/* Makes the windows that to_sums needs. They are the eights if an octet is one register or if
 * opt.tiny_lines is set, and otherwise the fours. */
INLINE octet to_windows(state *s, octet pairs, options opt, mask_ref m, kernel_spec spec) {
    const octet fours = opt.channels > 2 ? pairs : add_level(&s->pairs, pairs, BACK_2, m, spec);
    if (OCTET_PARTS == 1 || opt.tiny_lines)
        return add_level(&s->fours, fours, BACK_4, m, spec);
    return s->fours = fours;
}

/* The carry, for an octet of several registers. `before` is the previous octet's y. With lo and
 * hi for the first and second quad in scan order:
 *
 *     y.lo = before.hi + fours.lo
 *     y.hi = y.lo + fours.hi                       (a)
 *          = before.hi + (fours.lo + fours.hi)     (b)
 *
 * (a) has one addition less, which suits unmasked floats, as their loop is bound by throughput.
 * In (b), y.hi does not wait for y.lo, which suits the other loops. */
INLINE octet add_fours(octet before, octet fours, mask_ref m, kernel_spec spec) {
    const bool is_float = om_dtype_is_float(spec.out);
    const octet back_4 = masked(shifted(before, fours, BACK_4, spec), BACK_4, m, spec);
    const octet back_8 = masked(before, BACK_8, m, spec);
    /* This is y.lo in the first quad, and fours.lo + fours.hi in the second. */
    octet sums = octet_add(back_4, fours, is_float);
    UNROLL
    for (int k = 0; k < OCTET_PARTS / 2; k++) {
        /* The registers that hold part k of the first and of the second quad. */
        const int first = spec.backward ? QUAD_PARTS + k : k, second = first ^ QUAD_PARTS;
        sums.part[second] = is_float && !m.masks
                                ? sums.part[first] + fours.part[second]
                                : part_add(back_8.part[second], sums.part[second], is_float);
    }
    return sums;
}

/* Adds the carry to the windows. Returns y, or for an exclusive scan y one row earlier. */
INLINE octet to_sums(state *s, octet windows, options opt, mask_ref m, kernel_spec spec) {
    const bool is_float = om_dtype_is_float(spec.out);
    const octet before = s->sums;
    if (opt.tiny_lines) /* adding 0 turns -0 into 0, as a sum in order does */
        s->sums = octet_add((octet){0}, windows, is_float);
    else if (OCTET_PARTS == 1)
        s->sums = octet_add(masked(before, BACK_8, m, spec), windows, is_float);
    else
        s->sums = add_fours(before, windows, m, spec);
    UNROLL
    for (int level = BACK_1; level <= BACK_4; level++)
        if (opt.exclusive && opt.channels == 1 << level)
            return masked(shifted(before, s->sums, level, spec), level, m, spec);
    return s->sums;
}

INLINE octet to_results(const state *s, octet sums, options opt) {
    return opt.adds_base ? octet_add_aside(sums, s->base, true) : sums;
}

/* All that follows to_pairs. It is separate because steps.h has a second way to make the pairs. */
INLINE octet scan_pairs(state *s, octet pairs, options opt, mask_ref m, kernel_spec spec) {
    return to_results(s, to_sums(s, to_windows(s, pairs, opt, m, spec), opt, m, spec), opt);
}

/* Returns an octet that has, in each lane, the entry of `sums` for that lane's channel.
 *
 * Steps start `padding` elements before the run (steps.h), so element e of any octet is in
 * channel (e - padding) % channels. For 4 channels and a padding of 1:
 *
 *     element   0  1  2  3  4  5  6  7
 *     channel   3  0  1  2  3  0  1  2
 *
 * The pattern repeats after a quad, so only one quad is built. */
INLINE octet spread_sums(const scan_sum *sums, int channels, int padding, kernel_spec spec) {
    vf64 parts[QUAD_PARTS];
    UNROLL
    for (int k = 0; k < QUAD_PARTS; k++) {
        vf64 part = {0};
        UNROLL
        for (int lane = 0; lane < LANES64; lane++)
            part[lane] = sums[(lane_of(k * LANES64 + lane, spec) - padding) & (channels - 1)].real;
        parts[k] = part;
    }
    octet result;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        result.part[k] = parts[k % QUAD_PARTS];
    return result;
}

INLINE void add_to(scan_sum *sum, scan_sum term, bool is_float) {
    if (is_float)
        sum->real += term.real;
    else
        sum->integer += term.integer;
}

/* Adds each channel's total over a finished run to `sums`. The run was padded with zeros, so the
 * totals are the last `channels` elements of the last y. Element k is in the channel that
 * spread_sums gives it. */
INLINE void add_totals(scan_sum *sums, const state *s, int channels, int padding,
                       kernel_spec spec) {
    scan_sum last[OCTET];
    octet_store(last, s->sums, OM_UINT64);
    for (int k = OCTET - channels; k < OCTET; k++) {
        scan_sum *sum = &sums[(k - padding) & (channels - 1)];
        add_to(sum, last[lane_of(k, spec)], om_dtype_is_float(spec.out));
    }
}

#endif
