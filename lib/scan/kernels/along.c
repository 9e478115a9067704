/* Scans along contiguous memory, forwards or backwards, with 1, 2, 4 or 8 lanes interleaved.
 *
 * Sum i is sum i - 8 plus the window of elements i - 7 to i, and that window is built by doubling:
 * pairs, fours, eights. So only one addition an octet waits for the one before, and no sum depends
 * on where the octets start: they can follow the cache lines. Lines that lie end to end are one
 * run, in which masks keep the windows from reaching back into the previous line. */
#include <math.h>

#include "scan/kernels/common.h"
#ifndef ASIDE
#define ASIDE 2
#endif
#ifndef PF
#define PF PREFETCH_BYTES
#endif

enum {
    LEVELS = 4,          /* additions that reach back 1, 2, 4 and 8 elements */
    PATTERN_PERIOD = 32, /* longer lines borrow the masks of this length */
    PREFETCH_BYTES = 2048,
};

/* Constants, for which each kernel is compiled. */
typedef struct variant {
    om_dtype in, out;
    bool backward;
} variant;

typedef struct run {
    const char *in; /* the first element in scan order */
    char *out;
    int64_t count, period; /* elements in all, and in a line */
    int lanes;
    bool exclusive, stream;
    scan_sum *sums, *totals;
} run;

typedef struct state {
    octet previous[LEVELS]; /* the last octet's elements, pairs, fours and sums */
    octet totals[2];
} state;

/* For each level, one bit an element: whether it lies far enough into its line to reach back. */
typedef struct masks {
    uint64_t reaches[LEVELS];
} masks;

INLINE uint64_t later(uint64_t bits, int64_t by, variant v) {
    return v.backward ? bits >> by : bits << by;
}

INLINE masks line_masks(int64_t period, variant v) {
    uint64_t near_start = v.backward ? 1ULL << 63 : 1;
    for (int64_t by = om_min(period, PATTERN_PERIOD); by < 64; by *= 2)
        near_start |= later(near_start, by, v);
    masks result;
    UNROLL
    for (int level = 0; level < LEVELS; level++) {
        result.reaches[level] = ~near_start;
        near_start |= later(near_start, 1 << level, v);
    }
    return result;
}

/* Where in the masks to find the step that starts `phase` elements into a line. */
INLINE int mask_position(int64_t phase, int64_t period) {
    if (phase < OCTET || period <= PATTERN_PERIOD)
        return (int)phase;
    return (int)om_max(phase - period + PATTERN_PERIOD, OCTET);
}

/* The values `1 << level` elements earlier in scan order; zero before the line, if `m` is given. */
INLINE octet reach_back(octet before, octet now, int level, const masks *m, int position,
                        variant v) {
    const octet values = v.backward ? octet_straddle(now, before, 1 << level)
                                    : octet_straddle(before, now, OCTET - (1 << level));
    if (!m)
        return values;
    const uint64_t bits = m->reaches[level];
    return octet_keep(values, (unsigned)(bits >> (v.backward ? 56 - position : position)));
}

INLINE octet scan_octet(state *s, octet x, int lanes, bool exclusive, const masks *m, int position,
                        variant v) {
    const bool real = om_dtype_is_float(v.out);
    UNROLL
    for (int level = 0; level < LEVELS - 1; level++) {
        if (lanes > 1 << level)
            continue;
        const octet earlier = reach_back(s->previous[level], x, level, m, position, v);
        s->previous[level] = x;
        x = level < ASIDE ? octet_add_aside(x, earlier, real) : octet_add(x, earlier, real);
    }
    const octet before = s->previous[LEVELS - 1];
    const octet sums = octet_add(reach_back(before, x, LEVELS - 1, m, position, v), x, real);
    s->previous[LEVELS - 1] = sums;
    UNROLL
    for (int level = 0; level < LEVELS; level++)
        if (exclusive && lanes == 1 << level)
            return reach_back(before, sums, level, m, position, v);
    return sums;
}

/* The offset of the octet that holds elements `index` to `index + 7` of a run. */
INLINE int64_t octet_offset(int64_t index, om_dtype dtype, variant v) {
    return (v.backward ? -index - (OCTET - 1) : index) * element_bytes(dtype);
}

/* Which of that octet's lanes are within the run. */
INLINE octet_range lanes_within(int64_t index, int64_t count, variant v) {
    const int end = (int)om_min(om_max(count - index, 0), OCTET);
    const int first = (int)om_min(om_max(-index, 0), end);
    return v.backward ? (octet_range){OCTET - end, OCTET - first} : (octet_range){first, end};
}

INLINE int lane_of(int index, variant v) {
    return v.backward ? index ^ (OCTET - 1) : index;
}

/* Returns false, having done nothing, if it meets a huge value. */
INLINE bool whole_step(state *s, const run *r, int64_t at, int lanes, bool exclusive,
                       const masks *m, int position, variant v) {
    const char *in = r->in + octet_offset(at, v.in, v);
    const octet x[2] = {octet_load(in, v.in),
                        octet_load(r->in + octet_offset(at + OCTET, v.in, v), v.in)};
    if (v.in == OM_FLOAT64 && (octet_reaches(x[0], SCAN_HUGE) | octet_reaches(x[1], SCAN_HUGE)))
        return false;
    UNROLL
    for (int line = 0; line < SCAN_STEP * element_bytes(v.in); line += OM_CACHE_LINE)
        __builtin_prefetch(in + (v.backward ? -PF - line : PF + line));
    UNROLL
    for (int k = 0; k < 2; k++) {
        if (r->totals)
            s->totals[k] = add_to_totals(s->totals[k], x[k], v.in);
        put(r->out + octet_offset(at + k * OCTET, v.out, v),
            scan_octet(s, x[k], lanes, exclusive, m, position + k * OCTET, v), v.out, r->stream);
    }
    return true;
}

/* A step at either end of the run, which it cuts short at a huge value. Leaves the sums of the
 * octet before it and of its own two in `recent`. */
INLINE void edge_step(state *s, run *r, int64_t at, const masks *m, int position,
                      scan_sum recent[3 * OCTET], variant v) {
    octet_store(recent, s->previous[LEVELS - 1], OM_UINT64);
#pragma GCC unroll 1
    for (int k = 0; k < 2; k++, at += OCTET) {
        if (at >= r->count)
            break;
        const octet x = octet_load_range(r->in + octet_offset(at, v.in, v),
                                         lanes_within(at, r->count, v), v.in);
        const unsigned huge = v.in == OM_FLOAT64 ? octet_reaches(x, SCAN_HUGE) : 0;
        if (huge)
            r->count = at + (v.backward ? __builtin_clz(huge << 24) : __builtin_ctz(huge));
        const octet totals = add_to_totals(s->totals[0], x, v.in);
        s->totals[0] = s->totals[1];
        s->totals[1] = totals;
        octet_store_range(r->out + octet_offset(at, v.out, v),
                          scan_octet(s, x, r->lanes, r->exclusive, m, position + k * OCTET, v),
                          lanes_within(at, r->count, v), v.out);
        octet_store(recent + (k + 1) * OCTET, s->previous[LEVELS - 1], OM_UINT64);
    }
}

/* Folds the partial totals in halves, which pairs the same ones wherever the steps started. */
INLINE void fold_totals(const state *s, const run *r, int skipped, variant v) {
    const bool real = om_dtype_is_float(v.out);
    scan_sum parts[OCTET];
    octet_store(parts, octet_add(s->totals[0], s->totals[1], real), OM_UINT64);
    for (int half = OCTET / 2; half >= r->lanes; half /= 2)
        for (int k = 0; k < half; k++)
            parts[k] = om_scan_add(parts[k], parts[k + half], real);
    for (int lane = 0; lane < r->lanes; lane++) {
        const scan_sum part = parts[lane_of(lane + skipped, v) & (r->lanes - 1)];
        r->totals[lane] = om_scan_add(r->totals[lane], part, real);
    }
}

/* For runs of whole steps. */
INLINE void find_totals(const run *r, variant v) {
    state s = {0};
    for (int64_t at = 0; at < r->count; at += SCAN_STEP) {
        UNROLL
        for (int k = 0; k < 2; k++) {
            const octet x = octet_load(r->in + octet_offset(at + k * OCTET, v.in, v), v.in);
            s.totals[k] = add_to_totals(s.totals[k], x, v.in);
        }
    }
    fold_totals(&s, r, 0, v);
}

/* Scans float64 from a huge value at `at` to the end of its line, and returns where that is. */
static int64_t finish_in_order(const run *r, int64_t at, double sum, int direction) {
    const int64_t end = om_round_up(at + 1, r->period);
    if (at % r->period == 0 && !r->sums)
        sum = 0;
    for (; at < end; at++) {
        const double next = sum + ((const double *)r->in)[at * direction];
        ((double *)r->out)[at * direction] = r->exclusive ? sum : next;
        sum = next;
    }
    if (r->sums)
        r->sums->real = sum;
    if (r->totals)
        r->totals->real = NAN;
    return end;
}

/* Returns how many elements it scanned: all, or whole lines up to one that held a huge value. */
INLINE int64_t scan_run(const run *whole, variant v) {
    run r = *whole;
    /* Steps start this far before the run, so that they store to whole cache lines. */
    const int misplaced = into_cache_line(v.backward ? r.out + element_bytes(v.out) : r.out, v.out);
    const int skipped =
        r.count < 8 * SCAN_STEP ? 0 : (v.backward ? -misplaced : misplaced) & (SCAN_STEP - 1);
    state s = {0};
    scan_sum recent[3 * OCTET];
    if (r.sums) {
        for (int k = 0; k < OCTET; k++)
            recent[lane_of(k, v)] = r.sums[(k - skipped) & (r.lanes - 1)];
        s.previous[LEVELS - 1] = octet_load(recent, OM_UINT64);
    }

    /* A single line needs no masks: it is treated as the middle of an endless one. */
    const bool single = r.count == r.period;
    const int64_t period = single ? INT64_MAX / 2 : r.period;
    const int64_t advance = period > SCAN_STEP ? SCAN_STEP : SCAN_STEP % (int)period;
    const masks m = line_masks(period, v);
    int64_t at = -skipped, phase = single ? OCTET : -skipped;
    while (phase < 0)
        phase += period;
    for (;;) {
        edge_step(&s, &r, at, &m, mask_position(phase, period), recent, v);
        if (at + SCAN_STEP >= r.count)
            break;
        bool tame = true;
        while (tame) {
            at += SCAN_STEP;
            phase += phase + advance < period ? advance : advance - period;
            if (at + SCAN_STEP >= r.count)
                break;
            const bool near_start = phase < OCTET || phase + SCAN_STEP > period;
            if (r.lanes > 1 || r.exclusive || (near_start && VEC_BYTES == 16))
                tame = whole_step(&s, &r, at, r.lanes, r.exclusive, &m,
                                  mask_position(phase, period), v);
            else if (near_start)
                tame = whole_step(&s, &r, at, 1, false, &m, mask_position(phase, period), v);
            else
                tame = whole_step(&s, &r, at, 1, false, NULL, 0, v);
        }
    }

    const int past_last = (int)(r.count - at) + OCTET;
    if (v.in == OM_FLOAT64 && r.count < whole->count)
        return finish_in_order(whole, r.count, recent[lane_of(past_last - 1, v)].real,
                               v.backward ? -1 : 1);
    for (int lane = 0; r.sums && lane < r.lanes; lane++)
        r.sums[lane] = recent[lane_of(past_last - r.lanes + lane, v)];
    if (r.totals)
        fold_totals(&s, &r, skipped, v);
    return r.count;
}

INLINE void scan_lines(const scan_block *block, variant v) {
    const int64_t period = block->axis.length * block->lanes.length;
    const bool joined = om_scan_continues(block->axis, block->lines);
    for (int64_t line = 0; line < block->lines.length;) {
        const run r = {.in = block->in + line * block->lines.in,
                       .out = block->out ? block->out + line * block->lines.out : NULL,
                       .count = joined ? (block->lines.length - line) * period : period,
                       .period = period,
                       .lanes = (int)block->lanes.length,
                       .exclusive = block->exclusive,
                       .stream = block->stream,
                       .sums = block->sums,
                       .totals = block->totals};
        if (!r.out) {
            find_totals(&r, v);
            return;
        }
        const int64_t done = scan_run(&r, v);
        line = !joined ? line + 1 : done == r.count ? block->lines.length : line + done / period;
    }
    if (block->stream)
        vec_stream_fence();
}

#define DEFINE_KERNEL(name, from, to)                      \
    static void along_##name(const scan_block *block) {    \
        if (block->axis.in < 0)                            \
            scan_lines(block, (variant){from, to, true});  \
        else                                               \
            scan_lines(block, (variant){from, to, false}); \
    }
SCAN_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) along_##name,
const scan_kernels OM_PER_ISA(om_scan_along) = {{SCAN_PAIRS(LIST_KERNEL)}};
