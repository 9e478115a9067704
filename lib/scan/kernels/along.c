/* Scans along contiguous memory, forwards or backwards, with 1, 2 or 4 lanes interleaved.
 *
 * Sum i is sum i - 8 plus the window of elements i - 7 to i, and that window is built by doubling:
 * pairs, fours, eights. So only one addition an octet waits for the one before, and no sum depends
 * on where the octets start: they can follow the cache lines. Lines that lie end to end are one
 * run, in which masks keep the windows from reaching back into the previous line. */
#include <math.h>

#include "scan/kernels/common.h"

enum {
    LEVELS = 4,          /* additions that reach back 1, 2, 4 and 8 elements */
    PATTERN_PERIOD = 64, /* longer lines borrow the masks of this length */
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

/* For each level and element of a line, all ones if it lies far enough in to reach back. Goes on
 * into the next lines for a step. Backward scans use it from the end. */
enum { MASK_LENGTH = PATTERN_PERIOD + SCAN_STEP };
typedef struct masks {
    _Alignas(VEC_BYTES) int64_t reaches[LEVELS][MASK_LENGTH];
} masks;

static void make_masks(masks *m, int period, bool backward) {
    vi64 phase;
    for (int lane = 0, next = 0; lane < LANES64; lane++, next = next + 1 < period ? next + 1 : 0)
        phase[backward ? LANES64 - 1 - lane : lane] = next;
    const int advance = period > LANES64 ? LANES64 : LANES64 % period;
    for (int done = 0; done < period + SCAN_STEP; done += LANES64) {
        UNROLL
        for (int level = 0; level < LEVELS; level++)
            vec_store(&m->reaches[level][backward ? MASK_LENGTH - LANES64 - done : done],
                      (vu8)(phase >= 1 << level));
        phase += advance;
        phase -= (phase >= period) & period;
    }
}

/* Where a step starts within its line. */
typedef struct cursor {
    int64_t phase, period;
    int64_t advance; /* SCAN_STEP, modulo the period */
} cursor;

/* Must not pass more than one line's end. */
INLINE void move(cursor *c, int64_t steps) {
    const int64_t phase = c->phase + steps * c->advance;
    c->phase = phase < c->period ? phase : phase - c->period;
}

INLINE int mask_position(const cursor *c) {
    const int64_t beyond_pattern = om_max(c->period - PATTERN_PERIOD, 0);
    return (int)om_max(c->phase - beyond_pattern, om_min(c->phase, OCTET));
}

/* The values `1 << level` elements earlier in scan order; zero before the line, if `m` is given. */
INLINE octet reach_back(octet before, octet now, int level, const masks *m, int position,
                        variant v) {
    const octet values = v.backward ? octet_straddle(now, before, 1 << level)
                                    : octet_straddle(before, now, OCTET - (1 << level));
    if (!m)
        return values;
    const int index = v.backward ? MASK_LENGTH - OCTET - position : position;
    return octet_and(values, octet_load(&m->reaches[level][index], OM_UINT64));
}

/* Turns `count` consecutive octets of elements into sums. Level by level, which keeps independent
 * instructions side by side. */
INLINE void scan_octets(state *s, octet *x, int count, int lanes, bool exclusive, const masks *m,
                        int position, variant v) {
    const bool real = om_dtype_is_float(v.out);
    UNROLL
    for (int level = 0; level < LEVELS - 1; level++) {
        if (level < 2 && __builtin_expect(lanes > 1 << level, false))
            continue;
        octet earlier[2];
        UNROLL
        for (int k = 0; k < count; k++) {
            earlier[k] = reach_back(s->previous[level], x[k], level, m, position + k * OCTET, v);
            s->previous[level] = x[k];
        }
        UNROLL
        for (int k = 0; k < count; k++)
            x[k] = octet_add_aside(earlier[k], x[k], real);
    }
    octet *const last = &s->previous[LEVELS - 1], before = *last;
    UNROLL
    for (int k = 0; k < count; k++)
        *last = x[k] =
            octet_add(reach_back(*last, x[k], LEVELS - 1, m, position + k * OCTET, v), x[k], real);
    if (__builtin_expect(!exclusive, true))
        return;
    UNROLL
    for (int level = 0; level < LEVELS - 1; level++) {
        if (lanes != 1 << level)
            continue;
        UNROLL
        for (int k = count - 1; k >= 0; k--)
            x[k] = reach_back(k ? x[0] : before, x[k], level, m, position + k * OCTET, v);
    }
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

/* Takes steps until `end` or a huge value, and returns where it got to. */
INLINE int64_t whole_steps(state *s, const run *r, int64_t at, int64_t end, cursor *c, int lanes,
                           bool exclusive, const masks *m, variant v) {
    const int direction = v.backward ? -1 : 1;
    const int in_octet = direction * OCTET * element_bytes(v.in);
    const int out_octet = direction * OCTET * element_bytes(v.out);
    const char *in = r->in + octet_offset(at, v.in, v);
    char *out = r->out + octet_offset(at, v.out, v);
    const int64_t start = at;
    cursor in_masks = {mask_position(c), c->period, c->advance};
    for (; at < end; at += SCAN_STEP, in += 2 * in_octet, out += 2 * out_octet) {
        octet x[2] = {octet_load(in, v.in), octet_load(in + in_octet, v.in)};
        if (v.in == OM_FLOAT64 && (octet_reaches(x[0], SCAN_HUGE) | octet_reaches(x[1], SCAN_HUGE)))
            break;
        __builtin_prefetch(in + direction * PREFETCH_BYTES);
        if (element_bytes(v.in) == 8)
            __builtin_prefetch(in + direction * PREFETCH_BYTES + in_octet);
        if (!m && r->totals) {
            s->totals[0] = add_to_totals(s->totals[0], x[0], v.in);
            s->totals[1] = add_to_totals(s->totals[1], x[1], v.in);
        }
        scan_octets(s, x, 2, lanes, exclusive, m, (int)in_masks.phase, v);
        move(&in_masks, 1);
        if (r->stream) {
            octet_stream(out, x[0], v.out);
            octet_stream(out + out_octet, x[1], v.out);
        } else {
            octet_store(out, x[0], v.out);
            octet_store(out + out_octet, x[1], v.out);
        }
    }
    if (m && c->period <= PATTERN_PERIOD)
        c->phase = in_masks.phase;
    else
        move(c, (at - start) / SCAN_STEP);
    return at;
}

/* Takes whole steps from `at`, up to the run's last step or a huge value. Returns where it got to.
 */
INLINE int64_t middle_steps(state *s, const run *r, int64_t at, cursor *c, const masks *m,
                            variant v) {
    const int64_t last = at + ((r->count - 1 - at) & -SCAN_STEP);
    for (int64_t end = at; at == end && at < last;) {
        const int64_t clear = c->phase < OCTET ? 0 : (c->period - c->phase) & -SCAN_STEP;
        if (c->period <= PATTERN_PERIOD || clear == 0) {
            end = c->period <= PATTERN_PERIOD ? last : at + SCAN_STEP;
            at = whole_steps(s, r, at, end, c, r->lanes, r->exclusive, m, v);
        } else {
            end = om_min(at + clear, last);
            at = r->lanes > 1 || r->exclusive
                     ? whole_steps(s, r, at, end, c, r->lanes, r->exclusive, NULL, v)
                     : whole_steps(s, r, at, end, c, 1, false, NULL, v);
        }
    }
    return at;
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
        octet x = octet_load_range(r->in + octet_offset(at, v.in, v), lanes_within(at, r->count, v),
                                   v.in);
        const unsigned huge = v.in == OM_FLOAT64 ? octet_reaches(x, SCAN_HUGE) : 0;
        if (huge)
            r->count = at + (v.backward ? __builtin_clz(huge << 24) : __builtin_ctz(huge));
        const octet totals = add_to_totals(s->totals[0], x, v.in);
        s->totals[0] = s->totals[1];
        s->totals[1] = totals;
        scan_octets(s, &x, 1, r->lanes, r->exclusive, m, position + k * OCTET, v);
        octet_store_range(r->out + octet_offset(at, v.out, v), x, lanes_within(at, r->count, v),
                          v.out);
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
    cursor c = {single ? OCTET : -skipped, period,
                period > SCAN_STEP ? SCAN_STEP : SCAN_STEP % (int)period};
    while (c.phase < 0)
        c.phase += period;
    masks m;
    if (!single)
        make_masks(&m, (int)om_min(period, PATTERN_PERIOD), v.backward);
    int64_t at = -skipped;
    for (;;) {
        if (at >= 0)
            at = middle_steps(&s, &r, at, &c, &m, v);
        edge_step(&s, &r, at, single ? NULL : &m, mask_position(&c), recent, v);
        if (at + SCAN_STEP >= r.count)
            break;
        at += SCAN_STEP;
        move(&c, 1);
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
