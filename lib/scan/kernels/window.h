/* The prefix sum in registers, which all kernels along the axis use. Their lines are contiguous in
 * memory, and have 1, 2 or 4 channels.
 *
 * With x for the terms and y for their prefix sums, each level doubles a sliding window:
 *
 *     pairs[i] = x[i - 1]     + x[i]
 *     fours[i] = pairs[i - 2] + pairs[i]      that is, x[i - 3] + ... + x[i]
 *     y[i]     = y[i - 4]     + fours[i]      the carry
 *
 * "i - k" is a shift by k lanes. Unlike a Hillis-Steele scan, it does not shift in zeros, but
 * the last lanes of the previous octet, which `window` keeps. Below, a register has four lanes
 * (AVX2), bcde is b + c + d + e, and .a is a plus the term before it:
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
 * earlier sum, which leaves one addition per register on the critical path. If an octet is one
 * register (AVX-512), a third level makes the eights, and the carry is y[i - 8].
 *
 * With c channels, a sum takes every c-th element, so the levels that reach back less than c are
 * skipped: for c = 2, fours[i] = x[i - 2] + x[i], and for c = 4, fours[i] = x[i]. Lanes are always
 * in the order of memory, so in a backward scan "i - k" lies at the higher address.
 *
 * Neighbouring sums group their terms differently. The results therefore equal those of adding
 * in order only if every addition is exact. */
#ifndef OM_SCAN_KERNELS_WINDOW_H
#define OM_SCAN_KERNELS_WINDOW_H

#include "scan/kernels/common.h"

enum {
    QUAD = OCTET / 2,                   /* a quad is half an octet */
    QUAD_PARTS = (OCTET_PARTS + 1) / 2, /* the registers that hold one */
    PREFETCH_BYTES = 2048,              /* how far ahead of the loads the input is prefetched */
};

/* How a line is added. In the loops for the usual options, all of these are constants. */
typedef struct scan_order {
    bool is_float, backward;
    int channels;
} scan_order;

/* What a loop carries from one octet to the next. It stays in registers. */
typedef struct window {
    octet terms, pairs, fours, sums;
} window;

/* One line of a block, or a part of one, as it lies in memory. */
typedef struct scan_run {
    const char *in; /* the lowest address, also in a backward scan */
    char *out;      /* null for a dry run */
    int64_t count;  /* elements, over all channels */
} scan_run;

/* The `count` elements of a line that start `first` elements into the scan. */
INLINE scan_run run_of(const scan_block *block, int64_t line, int64_t first, int64_t count,
                       om_dtype in, om_dtype out) {
    const int64_t channels = block->channels.length;
    assert_block(block);
    OM_ASSERT(channels == 1 || channels == 2 || channels == SCAN_MAX_INTERLEAVED);
    OM_ASSERT(block->axis.length == 1 || om_abs(block->axis.in) == channels * element_bytes(in));
    const int64_t low = block->axis.in < 0 ? channels - first - count : first;
    return (scan_run){
        .in = block->in + line * block->lines.in + low * element_bytes(in),
        .out = block->out ? block->out + line * block->lines.out + low * element_bytes(out) : NULL,
        .count = count};
}

/* The values `distance` elements earlier in the scan. For a distance of 2, forwards:
 *
 *     before   a b c d e f g h
 *     now                      i j k l m n o p
 *     result               g h i j k l m n
 */
INLINE octet earlier(octet before, octet now, int distance, bool backward) {
    return backward ? octet_straddle(now, before, distance)
                    : octet_straddle(before, now, OCTET - distance);
}

/* One level: adds to each lane the value `distance` elements earlier, and keeps `now` for the next
 * octet. octet_add_aside leaves the adders free for the conversions to and from float64. */
INLINE octet add_level(octet *before, octet now, int distance, scan_order order) {
    const octet shifted = earlier(*before, now, distance, order.backward);
    *before = now;
    return octet_add_aside(shifted, now, order.is_float);
}

INLINE octet to_pairs(window *w, octet terms, scan_order order) {
    return order.channels > 1 ? terms : add_level(&w->terms, terms, 1, order);
}

/* Returns the fours, or the eights if an octet is one register. */
INLINE octet to_windows(window *w, octet pairs, scan_order order) {
    const octet fours = order.channels > 2 ? pairs : add_level(&w->pairs, pairs, 2, order);
    return OCTET_PARTS == 1 ? add_level(&w->fours, fours, QUAD, order) : fours;
}

/* Adds the carry: to each register the sums of the one that lies a quad earlier, or an octet. */
INLINE octet to_sums(window *w, octet windows, scan_order order) {
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        const int part = order.backward ? OCTET_PARTS - 1 - k : k;
        w->sums.part[part] = part_add(w->sums.part[(part + QUAD_PARTS) % OCTET_PARTS],
                                      windows.part[part], order.is_float);
    }
    return w->sums;
}

/* The same sums. With two registers to an octet, the second does not wait for the first, at the
 * cost of one more addition. Otherwise a float loop could not go faster than one register per
 * latency. */
INLINE octet leap_to_sums(window *w, octet windows, scan_order order) {
    if (OCTET_PARTS != 2)
        return to_sums(w, windows, order);
    const int first = order.backward ? OCTET_PARTS - 1 : 0, second = OCTET_PARTS - 1 - first;
    const vf64 carry = w->sums.part[second];
    w->sums.part[second] = carry + (windows.part[first] + windows.part[second]);
    w->sums.part[first] = carry + windows.part[first];
    return w->sums;
}

INLINE octet scan_octet(window *w, octet terms, scan_order order) {
    return to_sums(w, to_windows(w, to_pairs(w, terms, order), order), order);
}

/* Puts each channel's sum in its lanes, for octets whose lane 0 holds element `first` of a run. */
INLINE octet spread_sums(const scan_sum *sums, int channels, int64_t first) {
    octet spread;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        vf64 part = {0};
        UNROLL
        for (int lane = 0; lane < LANES64; lane++)
            part[lane] = sums[(first + (k * LANES64 + lane) % QUAD) & (channels - 1)].real;
        spread.part[k] = part;
    }
    return spread;
}

/* The reverse: takes each channel's latest sum from the lanes. */
INLINE void collect_sums(scan_sum *sums, octet latest, int64_t first, scan_order order) {
    scan_sum lanes[OCTET];
    octet_store(lanes, latest, OM_UINT64);
    for (int k = 0; k < order.channels; k++) {
        const int lane = order.backward ? k : OCTET - 1 - k;
        sums[(first + lane) & (order.channels - 1)] = lanes[lane];
    }
}

#endif
