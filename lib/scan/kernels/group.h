/* Scans one group of narrow floats by window.h, once it has passed the test of exactness.h.
 *
 * Here an index counts elements in the order of the scan. A software pipeline takes as many whole
 * steps as it can, and a plain loop takes the octets that are left. To be streamed, the octets must
 * be aligned, so the first may start before the group:
 *
 *     at:   -padding  0                                              count
 *           | . . . x x x | x x x x x x | x x x x x x | x x x x x x | x x . . . . |
 *             scan_octets          scan_steps                  scan_octets
 *
 * The dots count as zeros, and are neither read nor written. */
#ifndef OM_SCAN_KERNELS_GROUP_H
#define OM_SCAN_KERNELS_GROUP_H

#include "scan/kernels/exactness.h"
#include "scan/kernels/window.h"

/* How the sum before the group gets into the results. */
typedef enum base_mode {
    BASE_ADDED,   /* it is added to each of them */
    BASE_CARRIED, /* it is the first carry, which is valid only if no sum rounds even then */
    /* As BASE_CARRIED, but adding `rounder` to a sum leaves the bits of the 16-bit result at the
     * low end of the float64. */
    BASE_CARRIED_ONE_EXPONENT,
} base_mode;

typedef struct group {
    const float *terms; /* the lowest address; 16-bit terms have been copied to float32 */
    scan_run run;
    scan_sum *sums; /* each channel's sum before the group, and then after it */
    double rounder;
} group;

/* In the loops for the usual options, all of these are constants. */
typedef struct group_options {
    om_dtype dtype;
    scan_order order;
    base_mode mode;
    bool exclusive, stream;
} group_options;

typedef struct group_state {
    window w;
    octet added; /* the base or the rounder, in every lane */
} group_state;

/* The lowest address of the octet at `at`, in elements from that of the group. */
INLINE int64_t place_of(const group *g, int64_t at, group_options opt) {
    return opt.order.backward ? g->run.count - OCTET - at : at;
}

/* Adds the carry. An exclusive scan takes the sums of one row earlier. */
INLINE octet to_chosen_sums(group_state *s, octet windows, bool leaps, group_options opt) {
    const octet before = s->w.sums;
    const octet sums =
        leaps ? leap_to_sums(&s->w, windows, opt.order) : to_sums(&s->w, windows, opt.order);
    UNROLL
    for (int channels = 1; channels <= SCAN_MAX_INTERLEAVED; channels *= 2)
        if (opt.exclusive && opt.order.channels == channels)
            return earlier(before, sums, channels, opt.order.backward);
    return sums;
}

/* The quick form of bfloat16 has no scale, so it needs only its lanes put back in order. */
INLINE bool rounds_quickly(group_options opt) {
    return OCTET_HAS_QUICK_FORM && opt.mode == BASE_CARRIED && opt.dtype == OM_BFLOAT16;
}

INLINE octet to_results(const group_state *s, octet sums, group_options opt) {
#if OCTET_HAS_QUICK_FORM
    if (rounds_quickly(opt))
        return (octet){{(vf64)quick_to_words(sums, opt.dtype)}};
#endif
    if (opt.mode == BASE_CARRIED)
        return opt.dtype == OM_FLOAT32 ? sums : round_finite_to_half(sums, opt.dtype);
    sums = octet_add_aside(sums, s->added, true);
    return opt.mode == BASE_ADDED ? round_sums(sums, opt.dtype) : sums;
}

INLINE void store_results(char *to, octet results, bool stream, group_options opt) {
#if OCTET_HAS_QUICK_FORM
    if (rounds_quickly(opt)) {
        const u16x8 halves = halves_from_plain_words((vu32)results.part[0]);
        memcpy(to, &halves, sizeof halves);
        return;
    }
#endif
    store_rounded(to, results, opt.mode == BASE_CARRIED_ONE_EXPONENT ? OM_UINT16 : opt.dtype,
                  stream);
}

/* Scans the octets that start from `at` up to `end`. They may stick out of the group. */
INLINE void scan_octets(group_state *s, const group *g, int64_t at, int64_t end,
                        group_options opt) {
    const int size = element_bytes(opt.dtype);
#pragma GCC unroll 1
    for (; at < end; at += OCTET) {
        const int64_t place = place_of(g, at, opt);
        const octet_range lanes = {(int)om_max(-place, 0),
                                   (int)om_min(g->run.count - place, OCTET)};
        const bool whole = lanes.end - lanes.first == OCTET;
        const octet terms = whole ? octet_load(g->terms + place, OM_FLOAT32)
                                  : octet_load_f32_range(g->terms + place, lanes);
        const octet windows = to_windows(&s->w, to_pairs(&s->w, terms, opt.order), opt.order);
        _Alignas(OM_CACHE_LINE) char spare[OCTET * sizeof(float)];
        char *const out = g->run.out + place * size;
        store_results(whole ? out : spare,
                      to_results(s, to_chosen_sums(s, windows, false, opt), opt),
                      opt.stream && whole, opt);
        if (!whole)
            octet_copy_range(out, spare, lanes, size, opt.stream);
    }
}

/* From its load to its store, an octet takes more cycles than the core's out-of-order window
 * covers. So each tick runs five stages on five octets, and a stage takes what the one before it
 * made a tick earlier:
 *
 *     tick       0   1   2   3   4   ...  n-1   n     n+1   n+2   n+3
 *     PAIRS      o0  o1  o2  o3  o4       last
 *     WINDOWS        o0  o1  o2  o3             last
 *     SUMS               o0  o1  o2                   last
 *     RESULTS                o0  o1                         last
 *     STORE                      o0                               last
 */
enum { PAIRS, WINDOWS, SUMS, RESULTS, STORE, STAGES };
enum { PIPELINE_DEPTH = (STAGES - 1) * OCTET };

/* Runs the stages from `first` to `last`: fewer than all while the pipeline fills or drains. PAIRS
 * takes the octet at `place`. latest[k] is the latest result of stage k, so the stages run from the
 * last to the first.
 *
 * x[i - 1] is loaded and converted a second time, since that costs less than shifting its float64
 * form across registers. An in-place scan has not overwritten it yet, except in the first tick. */
INLINE void tick(group_state *s, const group *g, int64_t place, octet latest[STORE], int first,
                 int last, bool leaps, group_options opt) {
    const int back = opt.order.backward ? 1 : -1;
    if (last == STORE)
        store_results(g->run.out + (place + back * PIPELINE_DEPTH) * element_bytes(opt.dtype),
                      latest[RESULTS], opt.stream, opt);
    if (first <= RESULTS && last >= RESULTS)
        latest[RESULTS] = to_results(s, latest[SUMS], opt);
    if (first <= SUMS && last >= SUMS)
        latest[SUMS] = to_chosen_sums(s, latest[WINDOWS], leaps, opt);
    if (first <= WINDOWS && last >= WINDOWS)
        latest[WINDOWS] = to_windows(&s->w, latest[PAIRS], opt.order);
    if (first > PAIRS)
        return;
    const octet terms = octet_load(g->terms + place, OM_FLOAT32);
    latest[PAIRS] =
        last == PAIRS || opt.order.channels > 1
            ? to_pairs(&s->w, terms, opt.order)
            : octet_add_aside(octet_load(g->terms + place + back, OM_FLOAT32), terms, true);
}

/* Scans the whole steps from `at` to `end`, which are at least PIPELINE_DEPTH elements. */
INLINE void scan_steps(group_state *s, const group *g, int64_t at, int64_t end, group_options opt) {
    const int size = element_bytes(opt.dtype), stride = opt.order.backward ? -OCTET : OCTET;
    const int64_t end_place = place_of(g, end, opt);
    int64_t place = place_of(g, at, opt);
    octet latest[STORE] = {0};
    UNROLL
    for (int last = PAIRS; last < STORE; last++, place += stride)
        tick(s, g, place, latest, PAIRS, last, false, opt);

    for (; place != end_place; place += 2 * stride) {
        /* The next group is tested as a whole, so all of it has to be there by then. */
        __builtin_prefetch(g->run.in + (place + SCAN_GROUP / OCTET * stride * 3 / 2) * size);
        /* Only float32 is fast enough to wait for the carry, and one leap per step ends that. */
        tick(s, g, place, latest, PAIRS, STORE, opt.dtype == OM_FLOAT32, opt);
        tick(s, g, place + stride, latest, PAIRS, STORE, false, opt);
    }

    s->w.terms = octet_load(g->terms + place - stride, OM_FLOAT32);
    UNROLL
    for (int first = WINDOWS; first < STAGES; first++, place += stride)
        tick(s, g, place, latest, first, STORE, false, opt);
}

INLINE void scan_group(group g, group_options opt) {
    const int64_t count = g.run.count, size = element_bytes(opt.dtype);
    const uintptr_t edge =
        opt.order.backward ? -(uintptr_t)(g.run.out + count * size) : (uintptr_t)g.run.out;
    const int64_t padding = opt.stream ? (int64_t)(edge % OCTET_STREAM_F32_ALIGNMENT / size) : 0;
    const int64_t lane_0 = place_of(&g, -padding, opt);
    const octet base = spread_sums(g.sums, opt.order.channels, lane_0);
    group_state s = {.added = base};
    if (opt.mode != BASE_ADDED)
        s.w.sums = base;
    if (opt.mode == BASE_CARRIED_ONE_EXPONENT)
        s.added = spread_sums(&(scan_sum){g.rounder}, 1, 0);

    int64_t at = -padding;
    const int64_t aligned = padding > 0 ? OCTET - padding : 0;
    /* The pipeline needs an octet to fit in two registers. */
    if (count - aligned >= PIPELINE_DEPTH && OCTET_PARTS <= 2) {
        scan_octets(&s, &g, at, aligned, opt);
        at = aligned + ((count - aligned) & -SCAN_STEP);
        scan_steps(&s, &g, aligned, at, opt);
    }
    scan_octets(&s, &g, at, count, opt);
    collect_sums(g.sums, opt.mode == BASE_ADDED ? octet_add(s.w.sums, base, true) : s.w.sums,
                 lane_0, opt.order);
}

#endif
