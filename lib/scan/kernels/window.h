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
 * masks keep the additions from reaching back into the previous line.
 *
 * Neighbouring sums are grouped differently, so the results are of use only where every addition is
 * exact: for integers, and for floats that magnitudes.h passes. */
#ifndef OM_SCAN_KERNELS_WINDOW_H
#define OM_SCAN_KERNELS_WINDOW_H

#include "scan/kernels/common.h"
#include "scan/kernels/magnitudes.h"

enum {
    BACK_1,
    BACK_2,
    BACK_4,
    BACK_8,
    LEVELS,
};

enum {
    QUAD = OCTET / 2,
    QUAD_PARTS = (OCTET_PARTS + 1) / 2,
    PATTERN_PERIOD = 64, /* longer lines borrow the masks of this length */
    PREFETCH_BYTES = 2048,
};

/* Constants, for which each kernel is compiled. */
typedef struct variant {
    om_dtype in, out;
    bool backward;
} variant;

typedef struct options {
    int lanes;
    bool exclusive;
    bool usual; /* a constant: whether the two above are too, and more loops are worth compiling */
    bool stream;
    bool offset; /* whether the state's offset is added to each result */
    bool save;   /* whether the terms are copied aside, for a scan in place that may be undone */
} options;

typedef struct state {
    octet elements, pairs, fours, sums; /* of the last octet */
    octet offset;
    magnitudes seen;
} state;

/* For each level and element of a line, all ones if it lies far enough in to reach back. Goes on
 * into the next lines for a step. Backward scans use it from the end. */
enum { MASK_LENGTH = PATTERN_PERIOD + SCAN_STEP };
typedef struct masks {
    _Alignas(VEC_BYTES) int64_t reaches[LEVELS][MASK_LENGTH];
} masks;

/* Where a step starts within its line. */
typedef struct cursor {
    int64_t phase, period;
    int64_t step; /* its length, modulo the period */
} cursor;

/* One line, or several that lie end to end. */
typedef struct run {
    const char *in; /* the first element in scan order */
    char *out;
    char *saved;           /* where the first element is copied to, if the options say so */
    int64_t count, period; /* elements in all, and in a line */
    int skipped;           /* steps start this many elements before the run */
    const masks *masks;    /* null for one line */
} run;

/* The usual options get loops of their own, unless conversions dwarf the gain. */
INLINE bool is_usual(const scan_block *block, variant v) {
    return block->lanes.length == 1 && !block->exclusive &&
           (VEC_BYTES > 16 || element_bytes(v.out) > 2);
}

INLINE options options_of(const scan_block *block, bool usual) {
    return (options){.lanes = usual ? 1 : (int)block->lanes.length,
                     .exclusive = !usual && block->exclusive,
                     .usual = usual,
                     .stream = block->stream};
}

INLINE int wrap(int distance, int64_t period) {
    return period > distance ? distance : distance % (int)period;
}

static inline void make_masks(masks *m, int64_t line_length, bool backward) {
    const int period = (int)om_min(line_length, PATTERN_PERIOD);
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

INLINE octet get_mask(mask_place m, int level, variant v) {
    const int index = v.backward ? MASK_LENGTH - OCTET - m.position : m.position;
    return octet_load(&m.masks->reaches[level][index], OM_UINT64);
}

INLINE octet masked(octet x, int level, mask_place m, variant v) {
    return m.masks ? octet_and(x, get_mask(m, level, v)) : x;
}

/* The values `1 << level` elements earlier in scan order, or zero before the line. */
INLINE octet reach_back(octet before, octet now, int level, mask_place m, variant v) {
    return masked(v.backward ? octet_straddle(now, before, 1 << level)
                             : octet_straddle(before, now, OCTET - (1 << level)),
                  level, m, v);
}

/* Adds the windows to the sums before them. Masks would lengthen that chain, so with them the
 * second quad adds two windows to the sums eight back, and need not wait for the first. */
INLINE octet add_windows(octet before, octet windows, mask_place m, variant v) {
    const bool real = om_dtype_is_float(v.out);
    if (OCTET_PARTS == 1)
        return octet_add(masked(before, BACK_8, m, v), windows, real);
    octet sums;
    UNROLL
    for (int k = 0; k < QUAD_PARTS; k++) {
        const int first = v.backward ? QUAD_PARTS + k : k, second = first ^ QUAD_PARTS;
        const vf64 carry = before.part[second];
        if (!m.masks) {
            sums.part[first] = part_add(carry, windows.part[first], real);
            sums.part[second] = part_add(sums.part[first], windows.part[second], real);
            continue;
        }
        const octet back_4 = get_mask(m, BACK_4, v), back_8 = get_mask(m, BACK_8, v);
        const vf64 eights = part_add(part_and(windows.part[first], back_4.part[second]),
                                     windows.part[second], real);
        sums.part[first] = part_add(part_and(carry, back_4.part[first]), windows.part[first], real);
        sums.part[second] = part_add(part_and(carry, back_8.part[second]), eights, real);
    }
    return sums;
}

/* All but the chain of sums goes to the multipliers, as the adders also convert. */
INLINE octet add_level(octet *before, octet now, int level, mask_place m, variant v) {
    const octet earlier = reach_back(*before, now, level, m, v);
    *before = now;
    return octet_add_aside(earlier, now, om_dtype_is_float(v.out));
}

/* Turns an octet of pairs into results. */
INLINE octet scan_pairs(state *s, octet pairs, options o, mask_place m, variant v) {
    const octet fours = o.lanes > 2 ? pairs : add_level(&s->pairs, pairs, BACK_2, m, v);
    const octet windows = OCTET_PARTS > 1 ? fours : add_level(&s->fours, fours, BACK_4, m, v);
    const octet before = s->sums;
    octet results = s->sums = add_windows(before, windows, m, v);
    UNROLL
    for (int level = BACK_1; level <= BACK_4; level++)
        if (o.exclusive && o.lanes == 1 << level)
            results = reach_back(before, results, level, m, v);
    return o.offset ? octet_add_aside(results, s->offset, true) : results;
}

INLINE octet scan_octet(state *s, octet x, options o, mask_place m, variant v) {
    return scan_pairs(s, o.lanes > 1 ? x : add_level(&s->elements, x, BACK_1, m, v), o, m, v);
}

/* Loading float32 a second time, one element back, costs less than shifting its float64 form. */
INLINE bool loads_twice(options o, variant v) {
    return v.in == OM_FLOAT32 && o.lanes == 1 && OCTET_PARTS > 1;
}

/* The offset in bytes of elements `index` to `index + count - 1`, which are in scan order. */
INLINE int64_t offset_of(int64_t index, int64_t count, om_dtype dtype, variant v) {
    return (v.backward ? 1 - index - count : index) * element_bytes(dtype);
}

/* How far before a run its steps must start, for their stores to be aligned to `bytes`. */
INLINE int elements_to_skip(const char *out, int bytes, variant v) {
    const uintptr_t edge = v.backward ? -(uintptr_t)(out + element_bytes(v.out)) : (uintptr_t)out;
    return (int)(edge % bytes) / element_bytes(v.out);
}

/* The lane of an octet that holds its element `index`, in scan order. */
INLINE int lane_of(int index, variant v) {
    return v.backward ? OCTET - 1 - index : index;
}

/* Notes the magnitudes of a step's terms, and saves them if need be. */
INLINE void inspect_step(state *s, const run *r, int64_t at, options o, variant v) {
    const int64_t offset = offset_of(at, SCAN_STEP, v.in, v);
    note_magnitudes(&s->seen, r->in + offset, v.in);
    if (o.save)
        copy_piece(r->saved + offset, r->in + offset, SCAN_STEP * element_bytes(v.in));
}

/* `inner` says that the run has an element before the step. */
INLINE void whole_step(state *s, const run *r, int64_t at, bool inner, options o, mask_place m,
                       variant v) {
    const int direction = v.backward ? -1 : 1;
    octet results[2];
    inspect_step(s, r, at, o, v);
    UNROLL
    for (int k = 0; k < 2; k++, m.position += OCTET) {
        const int64_t offset = offset_of(at + k * OCTET, OCTET, v.in, v);
        if (k == 0 || element_bytes(v.in) == 8)
            __builtin_prefetch(r->in + offset + direction * PREFETCH_BYTES);
        const octet x = octet_load(r->in + offset, v.in);
        if (loads_twice(o, v) && (k > 0 || (inner && !o.save))) {
            s->elements = x;
            const octet earlier =
                octet_load(r->in + offset - direction * element_bytes(v.in), v.in);
            results[k] =
                scan_pairs(s, octet_add_aside(masked(earlier, BACK_1, m, v), x, true), o, m, v);
        } else {
            results[k] = scan_octet(s, x, o, m, v);
        }
    }
    char *const first = r->out + offset_of(at, OCTET, v.out, v);
    char *const second = r->out + offset_of(at + OCTET, OCTET, v.out, v);
    if (o.stream && element_bytes(v.out) >= 4) {
        octet_stream(first, results[0], v.out);
        octet_stream(second, results[1], v.out);
    } else {
        octet_store(first, results[0], v.out);
        octet_store(second, results[1], v.out);
    }
}

/* A step that the run covers only in part. The rest counts as zeros. */
INLINE void partial_step(state *s, const run *r, int64_t at, options o, mask_place m, variant v) {
#pragma GCC unroll 1
    for (int k = 0; k < 2; k++, at += OCTET, m.position += OCTET) {
        if (at >= r->count)
            break;
        const int end = (int)om_min(om_max(r->count - at, 0), OCTET);
        const int first = (int)om_min(om_max(-at, 0), end);
        const octet_range lanes =
            v.backward ? (octet_range){OCTET - end, OCTET - first} : (octet_range){first, end};
        const octet x = octet_load_range(r->in + offset_of(at, OCTET, v.in, v), lanes, v.in);
        const octet results = scan_octet(s, x, o, m, v);
        char *out = r->out + offset_of(at, OCTET, v.out, v);
        if (o.stream && v.out == OM_FLOAT32)
            octet_stream_f32_range(out, results, lanes);
        else
            octet_store_range(out, results, lanes, v.out);
    }
}

INLINE void unmasked_loop(state *s, const run *r, int64_t at, int64_t end, options o, variant v) {
    do
        whole_step(s, r, at, true, o, (mask_place){0}, v);
    while ((at += SCAN_STEP) != end);
}

/* Where most of the time goes, so the likely options get loops without branches. */
INLINE void unmasked_steps(state *s, const run *r, int64_t at, int64_t end, options o, variant v) {
    const bool stream = o.stream && element_bytes(v.out) >= 4;
    const bool tuned = !o.usual && v.in == OM_FLOAT32 && o.offset && !o.save;
    if (o.usual && o.save)
        unmasked_loop(s, r, at, end, (options){.lanes = 1, .offset = o.offset, .save = true}, v);
    else if (o.usual && stream)
        unmasked_loop(s, r, at, end, (options){.lanes = 1, .stream = true, .offset = o.offset}, v);
    else if (o.usual)
        unmasked_loop(s, r, at, end, (options){.lanes = 1, .offset = o.offset}, v);
    else if (tuned && o.lanes == 1 && o.exclusive)
        unmasked_loop(s, r, at, end,
                      (options){.lanes = 1, .exclusive = true, .stream = stream, .offset = true},
                      v);
    else if (tuned && o.lanes == 2 && !o.exclusive)
        unmasked_loop(s, r, at, end, (options){.lanes = 2, .stream = stream, .offset = true}, v);
    else if (tuned && o.lanes == 4 && !o.exclusive)
        unmasked_loop(s, r, at, end, (options){.lanes = 4, .stream = stream, .offset = true}, v);
    else
        unmasked_loop(s, r, at, end, o, v);
}

/* Takes the whole steps from `at`, and returns where they end. */
INLINE int64_t whole_steps(state *s, const run *r, int64_t at, cursor *c, options o, variant v) {
    if (o.usual && r->masks && c->period <= SCAN_STEP) { /* every step needs masks */
        for (; at + SCAN_STEP <= r->count; at += SCAN_STEP, advance(c, c->step))
            whole_step(s, r, at, true, o, (mask_place){r->masks, (int)c->phase}, v);
        return at;
    }
    while (at + SCAN_STEP <= r->count) {
        if (r->masks && needs_masks(c)) {
            whole_step(s, r, at, true, o, (mask_place){r->masks, mask_position(c)}, v);
            at += SCAN_STEP;
            advance(c, c->step);
            continue;
        }
        const int64_t end = r->masks ? om_min(at + c->period - c->phase, r->count) : r->count;
        const int64_t count = (end - at) & -SCAN_STEP;
        unmasked_steps(s, r, at, at + count, o, v);
        at += count;
        advance(c, count);
    }
    return at;
}

/* Leaves the total of each lane of a single line in the last quad of the state's sums. A run of
 * floats must be at least a step long. */
INLINE void scan_run(state *s, const run *r, options o, variant v) {
    cursor c = r->masks ? first_cursor(r->period, r->skipped) : (cursor){0};
    int64_t at = -r->skipped;
    if ((r->count + r->skipped) % SCAN_STEP != 0) /* for the last terms, while they are there */
        inspect_step(s, r, r->count - SCAN_STEP, o, v);
    if (r->skipped || loads_twice(o, v)) {
        const mask_place m = {r->masks, mask_position(&c)};
        if (r->skipped) {
            inspect_step(s, r, 0, o, v);
            partial_step(s, r, at, o, m, v);
        } else {
            whole_step(s, r, at, false, o, m, v);
        }
        at += SCAN_STEP;
        advance(&c, c.step);
    }
    at = whole_steps(s, r, at, &c, o, v);
    if (at < r->count)
        partial_step(s, r, at, o, (mask_place){r->masks, mask_position(&c)}, v);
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

/* Adds the totals that scan_run left to `sums`. */
INLINE void add_totals(scan_sum *sums, const state *s, int lanes, int skipped, variant v) {
    scan_sum last[OCTET];
    octet_store(last, s->sums, OM_UINT64);
    for (int k = OCTET - lanes; k < OCTET; k++) {
        scan_sum *sum = &sums[(k - skipped) & (lanes - 1)];
        add_to(sum, last[lane_of(k, v)], om_dtype_is_float(v.out));
    }
}

/* Adds each lane's elements to its total, in no particular order. `count` is in whole steps. */
INLINE magnitudes total_run(scan_sum *totals, const char *in, int64_t count, int lanes, variant v) {
    const bool real = om_dtype_is_float(v.out);
    magnitudes seen = no_magnitudes();
    octet parts[2] = {0};
    for (int64_t at = 0; at < count; at += SCAN_STEP) {
        const char *step = in + offset_of(at, SCAN_STEP, v.in, v);
        __builtin_prefetch(step + (v.backward ? -PREFETCH_BYTES : PREFETCH_BYTES));
        note_magnitudes(&seen, step, v.in);
        UNROLL
        for (int k = 0; k < 2; k++)
            parts[k] = octet_add_aside(
                parts[k], octet_load(step + k * OCTET * element_bytes(v.in), v.in), real);
    }
    scan_sum folded[OCTET];
    octet_store(folded, octet_add(parts[0], parts[1], real), OM_UINT64);
    for (int half = QUAD; half >= lanes; half /= 2)
        for (int k = 0; k < half; k++)
            add_to(&folded[k], folded[k + half], real);
    for (int lane = 0; lane < lanes; lane++)
        add_to(&totals[lane], folded[lane_of(lane, v) & (lanes - 1)], real);
    return seen;
}

/* Defines along_NAME from the including file's scan_lines(block, variant). */
#define DEFINE_KERNEL_ALONG(name, from, to)                             \
    static void forward_##name(const scan_block *block) {               \
        scan_lines(block, (variant){from, to, false});                  \
    }                                                                   \
    static void backward_##name(const scan_block *block) {              \
        scan_lines(block, (variant){from, to, true});                   \
    }                                                                   \
    static void along_##name(const scan_block *block) {                 \
        (block->axis.in < 0 ? backward_##name : forward_##name)(block); \
    }
#define LIST_KERNEL_ALONG(name, from, to) [SCAN_##name] = along_##name,

#endif
