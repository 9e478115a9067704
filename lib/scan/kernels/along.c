/* Scans along contiguous memory, forwards or backwards, with 1, 2 or 4 lanes interleaved.
 *
 * Sum i is sum i - 8 plus the window of elements i - 7 to i, and that window is built by doubling:
 * pairs, fours, eights. So only one addition an octet waits for the one before, and no sum depends
 * on where the octets start: they can follow the cache lines. Lines that lie end to end are one
 * run, in which masks keep the windows from reaching back into the previous line.
 *
 * Float64 has no spare bits to hide that regrouping in, so it is added in order instead. */
#include "scan/kernels/common.h"

enum {
    LEVELS = 4,          /* additions that reach back 1, 2, 4 and 8 elements */
    PATTERN_PERIOD = 64, /* longer lines borrow the masks of this length */
    PREFETCH_BYTES = 2048,
    LINES_IN_ORDER = 4, /* side by side, as each addition waits for the one before */
};

/* Constants, for which each kernel is compiled. */
typedef struct variant {
    om_dtype in, out;
    bool backward;
} variant;

typedef struct options {
    int lanes;
    bool exclusive, totals;
    bool brief;      /* whether lines are so short that a window holds a whole sum */
    bool unswitched; /* whether streaming gets a loop of its own */
} options;

typedef struct run {
    const char *in; /* the first element in scan order */
    char *out;
    int64_t count, period; /* elements in all, and in a line */
    options options;
    bool stream;
    scan_sum *sums, *totals;
} run;

typedef struct state {
    octet previous[LEVELS]; /* the last octet's elements, pairs, fours and sums */
    octet totals[2];        /* of alternate octets */
} state;

/* For each level and element of a line, all ones if it lies far enough in to reach back. Goes on
 * into the next lines for a step. Backward scans use it from the end. */
enum { MASK_LENGTH = PATTERN_PERIOD + SCAN_STEP };
typedef struct masks {
    _Alignas(VEC_BYTES) int64_t reaches[LEVELS][MASK_LENGTH];
} masks;

INLINE int wrap(int distance, int64_t period) {
    return period > distance ? distance : distance % (int)period;
}

static void make_masks(masks *m, int period, bool backward) {
    vi64 phase;
    for (int lane = 0, next = 0; lane < LANES64; lane++, next = next + 1 < period ? next + 1 : 0)
        phase[backward ? LANES64 - 1 - lane : lane] = next;
    const int stride = wrap(LANES64, period);
    for (int done = 0; done < period + SCAN_STEP; done += LANES64) {
        UNROLL
        for (int level = 0; level < LEVELS; level++)
            vec_store(&m->reaches[level][backward ? MASK_LENGTH - LANES64 - done : done],
                      (vu8)(phase >= 1 << level));
        phase += stride;
        phase -= (phase >= period) & period;
    }
}

/* Where a step starts within its line. */
typedef struct cursor {
    int64_t phase, period;
    int64_t octet, step; /* their lengths, modulo the period */
} cursor;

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

INLINE octet get_mask(const masks *m, int level, int position, variant v) {
    const int index = v.backward ? MASK_LENGTH - OCTET - position : position;
    return octet_load(&m->reaches[level][index], OM_UINT64);
}

/* The values `1 << level` elements earlier in scan order; zero before the line, if `m` is given. */
INLINE octet reach_back(octet before, octet now, int level, const masks *m, int position,
                        variant v) {
    const octet values = v.backward ? octet_straddle(now, before, 1 << level)
                                    : octet_straddle(before, now, OCTET - (1 << level));
    if (!m)
        return values;
    return octet_and(values, get_mask(m, level, position, v));
}

/* Doubles the windows of the next octet. The early levels go to the multipliers, as the adders also
 * convert. */
INLINE octet add_level(state *s, octet x, int level, const masks *m, int position, variant v) {
    const bool real = om_dtype_is_float(v.out);
    const octet earlier = reach_back(s->previous[level], x, level, m, position, v);
    const octet sum = level < 2 ? octet_add_aside(earlier, x, real) : octet_add(earlier, x, real);
    s->previous[level] = level == LEVELS - 1 ? sum : x;
    return sum;
}

/* Turns the next octet into sums. It holds pairs already, unless lanes are interleaved. */
INLINE octet pairs_to_sums(state *s, octet x, options o, const masks *m, int position, variant v) {
    const octet before = s->previous[LEVELS - 1];
    UNROLL
    for (int level = 1; level < LEVELS; level++)
        if (level == LEVELS - 1 && o.brief)
            s->previous[level] = x;
        else if (level > 1 || o.lanes <= 2)
            x = add_level(s, x, level, m, position, v);
    UNROLL
    for (int level = 0; level < LEVELS - 1; level++)
        if (o.exclusive && o.lanes == 1 << level)
            x = reach_back(before, x, level, m, position, v);
    return x;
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

INLINE void add_to_next_total(state *s, octet x, variant v) {
    const octet total = add_to_totals(s->totals[0], x, v.in);
    s->totals[0] = s->totals[1];
    s->totals[1] = total;
}

INLINE octet scan_octet(state *s, octet x, options o, const masks *m, int position, variant v) {
    if (o.totals)
        add_to_next_total(s, x, v);
    if (o.lanes == 1)
        x = add_level(s, x, 0, m, position, v);
    return pairs_to_sums(s, x, o, m, position, v);
}

/* Loading float32 a second time, one element back, costs less than shifting its float64 form. */
INLINE bool loads_twice(options o, variant v) {
    return v.in == OM_FLOAT32 && o.lanes == 1;
}

/* The element before the octet must not have been overwritten. */
INLINE octet load_and_scan(state *s, const char *in, options o, const masks *m, int position,
                           variant v) {
    const octet x = octet_load(in, v.in);
    if (!loads_twice(o, v))
        return scan_octet(s, x, o, m, position, v);
    if (o.totals)
        add_to_next_total(s, x, v);
    octet earlier = octet_load(in + (v.backward ? 1 : -1) * element_bytes(v.in), v.in);
    if (m)
        earlier = octet_and(earlier, get_mask(m, 0, position, v));
    return pairs_to_sums(s, octet_add_aside(earlier, x, true), o, m, position, v);
}

/* Stores lag an octet behind loads, which hides latency and lets a scan in place load twice. */
typedef struct pipeline {
    const char *in; /* the octet that is scanned but not stored */
    char *out;
    octet waiting;
} pipeline;

INLINE void whole_step(state *s, pipeline *p, options o, bool stream, const masks *m, int position,
                       variant v) {
    const int64_t direction = v.backward ? -1 : 1;
    const int64_t in_octet = direction * OCTET * element_bytes(v.in);
    const int64_t out_octet = direction * OCTET * element_bytes(v.out);
    const char *const first = p->in + in_octet, *const second = first + in_octet;
    __builtin_prefetch(p->in + direction * PREFETCH_BYTES);
    if (element_bytes(v.in) == 8)
        __builtin_prefetch(first + direction * PREFETCH_BYTES);
    const octet earlier = p->waiting, later = load_and_scan(s, first, o, m, position, v);
    p->waiting = load_and_scan(s, second, o, m, position + OCTET, v);
    if (stream && element_bytes(v.out) >= 4) {
        octet_stream(p->out, earlier, v.out);
        octet_stream(p->out + out_octet, later, v.out);
    } else {
        octet_store(p->out, earlier, v.out);
        octet_store(p->out + out_octet, later, v.out);
    }
    p->in = second;
    p->out += 2 * out_octet;
}

INLINE void unmasked_steps(state *s, pipeline *p, int64_t steps, options o, bool stream,
                           variant v) {
    for (; steps > 0; steps--)
        whole_step(s, p, o, stream, NULL, 0, v);
}

/* For lines so short that every step needs masks. */
INLINE void brief_steps(state *s, pipeline *p, int64_t steps, cursor *c, bool stream,
                        const masks *m, variant v) {
    const options o = {.lanes = 1, .brief = true};
    if (!m)
        __builtin_unreachable();
    for (; steps > 0; steps--) {
        whole_step(s, p, o, stream, m, (int)c->phase, v);
        advance(c, c->step);
    }
}

INLINE void whole_steps(state *s, pipeline *p, int64_t steps, cursor *c, options o, bool stream,
                        const masks *m, variant v) {
    while (steps > 0) {
        if (m && needs_masks(c)) {
            whole_step(s, p, o, stream, m, mask_position(c), v);
            advance(c, c->step);
            steps--;
            continue;
        }
        const int64_t clear =
            om_min(steps, (int64_t)((uint64_t)(c->period - c->phase) / SCAN_STEP));
        if (o.unswitched && stream)
            unmasked_steps(s, p, clear, o, true, v);
        else
            unmasked_steps(s, p, clear, o, !o.unswitched && stream, v);
        advance(c, clear * SCAN_STEP);
        steps -= clear;
    }
}

/* Takes an octet and then whole steps, short of the run's last element, and returns where it got
 * to. The usual options get loops of their own, unless conversions dwarf the gain. */
INLINE int64_t scan_middle(state *s, const run *r, int64_t at, cursor *c, const masks *m,
                           variant v) {
    const options o = r->options;
    pipeline p = {.in = r->in + octet_offset(at, v.in, v),
                  .out = r->out + octet_offset(at, v.out, v)};
    p.waiting = scan_octet(s, octet_load(p.in, v.in), o, m, mask_position(c), v);
    advance(c, c->octet);

    const options plain = {.lanes = 1, .unswitched = v.in == OM_FLOAT32};
    const options totalling = {.lanes = 1, .totals = true, .unswitched = plain.unswitched};
    const int64_t steps = (r->count - at - OCTET - 1) / SCAN_STEP;
    if (o.lanes > 1 || o.exclusive || (VEC_BYTES == 16 && element_bytes(v.out) == 2))
        whole_steps(s, &p, steps, c, o, r->stream, m, v);
    else if (o.brief)
        brief_steps(s, &p, steps, c, r->stream, m, v);
    else if (o.totals)
        whole_steps(s, &p, steps, c, totalling, r->stream, NULL, v);
    else
        whole_steps(s, &p, steps, c, plain, r->stream, m, v);
    if (loads_twice(o, v))
        s->previous[0] = octet_load(p.in, v.in);
    octet_store(p.out, p.waiting, v.out);
    return at + OCTET + steps * SCAN_STEP;
}

/* A step at either end of the run. Leaves the sums of the
 * octet before it and of its own two in `recent`. */
INLINE void edge_step(state *s, const run *r, int64_t at, const masks *m, int position,
                      scan_sum recent[3 * OCTET], variant v) {
    octet_store(recent, s->previous[LEVELS - 1], OM_UINT64);
#pragma GCC unroll 1
    for (int k = 0; k < 2; k++, at += OCTET) {
        if (at >= r->count)
            break;
        octet x = octet_load_range(r->in + octet_offset(at, v.in, v), lanes_within(at, r->count, v),
                                   v.in);
        x = scan_octet(s, x, r->options, m, position + k * OCTET, v);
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
    for (int half = OCTET / 2; half >= r->options.lanes; half /= 2)
        for (int k = 0; k < half; k++)
            parts[k] = om_scan_add(parts[k], parts[k + half], real);
    for (int lane = 0; lane < r->options.lanes; lane++) {
        const scan_sum part = parts[lane_of(lane + skipped, v) & (r->options.lanes - 1)];
        r->totals[lane] = om_scan_add(r->totals[lane], part, real);
    }
}

/* For runs of whole steps. */
INLINE void find_totals(const run *r, variant v) {
    state s = {0};
    for (int64_t at = 0; at < r->count; at += SCAN_STEP) {
        const char *in = r->in + octet_offset(at, v.in, v);
        __builtin_prefetch(in + (v.backward ? -PREFETCH_BYTES : PREFETCH_BYTES));
        add_to_next_total(&s, octet_load(in, v.in), v);
        add_to_next_total(&s, octet_load(r->in + octet_offset(at + OCTET, v.in, v), v.in), v);
    }
    fold_totals(&s, r, 0, v);
}

INLINE void scan_run(const run r, variant v) {
    /* Steps start this far before the run, so that they store to whole cache lines. */
    const int misplaced = into_cache_line(v.backward ? r.out + element_bytes(v.out) : r.out, v.out);
    const int skipped =
        r.count < 8 * SCAN_STEP ? 0 : (v.backward ? -misplaced : misplaced) & (SCAN_STEP - 1);
    state s = {0};
    scan_sum recent[3 * OCTET];
    if (r.sums) {
        for (int k = 0; k < OCTET; k++)
            recent[lane_of(k, v)] = r.sums[(k - skipped) & (r.options.lanes - 1)];
        s.previous[LEVELS - 1] = octet_load(recent, OM_UINT64);
    }

    /* A single line needs no masks: it is treated as the middle of an endless one. */
    const bool single = r.count == r.period;
    const int64_t period = single ? INT64_MAX / 2 : r.period;
    cursor c = {single ? OCTET : -skipped, period, wrap(OCTET, period), wrap(SCAN_STEP, period)};
    while (c.phase < 0)
        c.phase += period;
    masks table;
    const masks *m = single ? NULL : &table;
    if (m)
        make_masks(&table, (int)om_min(period, PATTERN_PERIOD), v.backward);
    int64_t at = -skipped;
    for (;;) {
        if (at >= 0 && at < r.count - SCAN_STEP)
            at = scan_middle(&s, &r, at, &c, m, v);
        edge_step(&s, &r, at, m, mask_position(&c), recent, v);
        if (at + SCAN_STEP >= r.count)
            break;
        at += SCAN_STEP;
        advance(&c, c.step);
    }

    const int past_last = (int)(r.count - at) + OCTET;
    for (int lane = 0; r.sums && lane < r.options.lanes; lane++)
        r.sums[lane] = recent[lane_of(past_last - r.options.lanes + lane, v)];
    if (r.options.totals)
        fold_totals(&s, &r, skipped, v);
}

INLINE void scan_lines(const scan_block *block, variant v) {
    const int64_t period = block->axis.length * block->lanes.length;
    const bool joined = om_scan_continues(block->axis, block->lines);
    const options o = {.lanes = (int)block->lanes.length,
                       .exclusive = block->exclusive,
                       .totals = om_dtype_is_float(v.out) && block->totals,
                       .brief = period <= OCTET && !block->sums};
    for (int64_t line = 0; line < (joined ? 1 : block->lines.length); line++) {
        const run r = {.in = block->in + line * block->lines.in,
                       .out = block->out ? block->out + line * block->lines.out : NULL,
                       .count = joined ? block->lines.length * period : period,
                       .period = period,
                       .options = o,
                       .stream = block->stream,
                       .sums = block->sums,
                       .totals = block->totals};
        if (!r.out) {
            find_totals(&r, v);
            return;
        }
        scan_run(r, v);
    }
    if (block->stream)
        vec_stream_fence();
}

INLINE void add_in_order(const scan_block *block, int64_t first, int lines, bool exclusive) {
    const scan_dim axis = block->axis, apart = block->lines;
    const char *in = block->in + first * apart.in;
    char *out = block->out + first * apart.out;
    double sums[LINES_IN_ORDER] = {block->sums ? block->sums->real : 0};
    for (int64_t at = 0; at < axis.length; at++) {
        UNROLL
        for (int k = 0; k < lines; k++) {
            const double before = sums[k];
            sums[k] += *(const double *)(in + k * apart.in + at * axis.in);
            *(double *)(out + k * apart.out + at * axis.out) = exclusive ? before : sums[k];
        }
    }
    if (block->sums)
        block->sums->real = sums[0];
}

static void scan_in_order(const scan_block *block) {
    int64_t line = 0;
    for (; line + LINES_IN_ORDER <= block->lines.length; line += LINES_IN_ORDER)
        add_in_order(block, line, LINES_IN_ORDER, block->exclusive);
    for (; line < block->lines.length; line++)
        add_in_order(block, line, 1, block->exclusive);
}

#define DEFINE_KERNEL(name, from, to)                                   \
    static void forward_##name(const scan_block *block) {               \
        scan_lines(block, (variant){from, to, false});                  \
    }                                                                   \
    static void backward_##name(const scan_block *block) {              \
        scan_lines(block, (variant){from, to, true});                   \
    }                                                                   \
    static void along_##name(const scan_block *block) {                 \
        (block->axis.in < 0 ? backward_##name : forward_##name)(block); \
    }
SCAN_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) (in) == OM_FLOAT64 ? scan_in_order : along_##name,
const scan_kernels OM_PER_ISA(om_scan_along) = {{SCAN_PAIRS(LIST_KERNEL)}};
