/* The loops that take a run through window.h, one step (two octets) at a time. See along.h for
 * the terms.
 *
 * Steps may start `padding` elements before the run, so that their stores are aligned. `at` is
 * the index of a step's or an octet's first element, and is negative within the padding:
 *
 *     at:   -padding 0                                               count
 *          | . . . . x x x | x x x x x x x | x x x x x x x | x x x x . . . |
 *            partial_step     whole_step      whole_step      partial_step
 *
 * The steps are drawn shorter than their 16 elements. The dots count as zeros, and are neither
 * read nor written. The calls nest as follows:
 *
 *     scan_run               scans the steps at the two ends of the run
 *       whole_steps          scans, with masks, the steps that hold the start of a line
 *         unmasked_steps     takes all other steps, and turns the options into constants
 *           simple_loop      scans one step per iteration
 *           pipelined_loop   takes the place of simple_loop for groups of floats
 */
#ifndef OM_SCAN_KERNELS_STEPS_H
#define OM_SCAN_KERNELS_STEPS_H

#include "scan/kernels/window.h"

/* A part of one line, or several whole lines that lie end to end. */
typedef struct run {
    const char *in; /* the first element in scan order */
    char *out;
    char *saved;              /* for opt.saves_terms: where element 0 is copied to */
    int64_t count, line_size; /* elements in the run, and per line */
    int padding;              /* less than SCAN_STEP */
    const masks *masks;       /* null if the run lies within one line */
} run;

/* For float32, x[i - 1] is loaded and converted a second time, since that costs less than
 * shifting its float64 form across registers. */
INLINE bool loads_twice(options opt, kernel_spec spec) {
    return spec.in == OM_FLOAT32 && opt.channels == 1 && OCTET_PARTS > 1;
}

/* The padding that aligns the stores to `bytes`. It is the number of elements that lie, in scan
 * order, between the last multiple of `bytes` and the run's first output. */
INLINE int padding_to_align(const char *out, int bytes, kernel_spec spec) {
    const uintptr_t edge =
        spec.backward ? -(uintptr_t)(out + element_bytes(spec.out)) : (uintptr_t)out;
    return (int)(edge % bytes) / element_bytes(spec.out);
}

/* What is done to a step's terms besides adding them: the exactness test, the copy for undoing,
 * and the prefetch. It must come before the step's results are stored. */
INLINE void inspect_step(state *s, const run *r, int64_t at, options opt, kernel_spec spec) {
    const int64_t offset = offset_of(at, SCAN_STEP, spec.in, spec);
    UNROLL
    for (int done = 0; done < SCAN_STEP * element_bytes(spec.in); done += OM_CACHE_LINE)
        __builtin_prefetch(r->in + offset + done +
                           (spec.backward ? -PREFETCH_BYTES : PREFETCH_BYTES));
    if (!opt.pretested)
        note_magnitudes(&s->seen, r->in + offset, spec.in);
    if (opt.saves_terms)
        copy_piece(r->saved + offset, r->in + offset, SCAN_STEP * element_bytes(spec.in));
}

/* Loads an octet and returns x[i - 1] + x[i], the `pairs` of window.h. `intact` says that element
 * `at - 1` may be read: it belongs to the run, and an in-place scan has not overwritten it yet. */
INLINE octet load_pairs(state *s, const run *r, int64_t at, bool intact, options opt, mask_ref m,
                        kernel_spec spec) {
    const char *in = r->in + offset_of(at, OCTET, spec.in, spec);
    const octet x = octet_load(in, spec.in);
    if (!loads_twice(opt, spec) || !intact)
        return to_pairs(s, x, opt, m, spec);
    s->elements = x;
    return add_earlier(octet_load(in + offset_of(-1, 1, spec.in, spec), spec.in), x, BACK_1, m,
                       spec);
}

/* `inner` says that element `at - 1` belongs to the run. Both octets are loaded before either is
 * stored, so only the first can find its predecessor overwritten. */
INLINE void whole_step(state *s, const run *r, int64_t at, bool inner, options opt, mask_ref m,
                       kernel_spec spec) {
    octet results[2];
    inspect_step(s, r, at, opt, spec);
    UNROLL
    for (int k = 0; k < 2; k++, m.position += OCTET) {
        const bool intact = k > 0 || (inner && !opt.saves_terms);
        results[k] =
            scan_pairs(s, load_pairs(s, r, at + k * OCTET, intact, opt, m, spec), opt, m, spec);
    }
    char *const first = r->out + offset_of(at, OCTET, spec.out, spec);
    char *const second = r->out + offset_of(at + OCTET, OCTET, spec.out, spec);
    if (opt.stream && element_bytes(spec.out) >= 4) {
        octet_stream(first, results[0], spec.out);
        octet_stream(second, results[1], spec.out);
    } else {
        octet_store(first, results[0], spec.out);
        octet_store(second, results[1], spec.out);
    }
}

/* A step that the run covers only in part. */
INLINE void partial_step(state *s, const run *r, int64_t at, options opt, mask_ref m,
                         kernel_spec spec) {
#pragma GCC unroll 1
    for (int k = 0; k < 2; k++, at += OCTET, m.position += OCTET) {
        if (at >= r->count)
            break;
        /* The run covers the octet's elements from `first` to `end` - 1. */
        const int end = (int)om_min(om_max(r->count - at, 0), OCTET);
        const int first = (int)om_min(om_max(-at, 0), end);
        const octet_range lanes =
            spec.backward ? (octet_range){OCTET - end, OCTET - first} : (octet_range){first, end};
        const octet x =
            octet_load_range(r->in + offset_of(at, OCTET, spec.in, spec), lanes, spec.in);
        const octet results = scan_pairs(s, to_pairs(s, x, opt, m, spec), opt, m, spec);
        char *out = r->out + offset_of(at, OCTET, spec.out, spec);
        if (opt.stream && spec.out == OM_FLOAT32)
            octet_stream_f32_range(out, results, lanes);
        else
            octet_store_range(out, results, lanes, spec.out);
    }
}

/* Unmasked whole steps from `at` to `end`. There is at least one. */
INLINE void simple_loop(state *s, const run *r, int64_t at, int64_t end, options opt,
                        kernel_spec spec) {
    do
        whole_step(s, r, at, true, opt, (mask_ref){0}, spec);
    while ((at += SCAN_STEP) != end);
}

/* A software pipeline. From its load to its store, an octet of floats takes more cycles than the
 * core's out-of-order window covers. So each tick runs five stages on five different octets, and
 * each stage takes what the stage before it made one tick earlier:
 *
 *     tick       0   1   2   3   4   ...  n-1   n     n+1   n+2   n+3
 *     LOAD       o0  o1  o2  o3  o4       last                          x and pairs
 *     WINDOW         o0  o1  o2  o3             last                    fours or eights
 *     SUM                o0  o1  o2                   last              adds the carry
 *     BASE                   o0  o1                         last        adds state.base
 *     STORE                      o0                               last
 */
enum { LOAD, WINDOW, SUM, BASE, STORE, STAGES };
enum { PIPELINE_DEPTH = (STAGES - 1) * OCTET };

/* Runs the stages from `first` to `last`: fewer than all while the pipeline fills or drains.
 * LOAD takes the octet at `at`. latest[k] is the latest result of stage k, so the stages run
 * from the last to the first. */
INLINE void tick(state *s, const run *r, int64_t at, octet latest[STORE], int first, int last,
                 options opt, kernel_spec spec) {
    const mask_ref none = {0};
    if (last == STORE)
        store_octet(r->out + offset_of(at - PIPELINE_DEPTH, OCTET, spec.out, spec), latest[BASE],
                    spec.out, opt.stream);
    if (first <= BASE && last >= BASE)
        latest[BASE] = to_results(s, latest[SUM], opt);
    if (first <= SUM && last >= SUM)
        latest[SUM] = to_sums(s, latest[WINDOW], opt, none, spec);
    if (first <= WINDOW && last >= WINDOW)
        latest[WINDOW] = to_windows(s, latest[LOAD], opt, none, spec);
    if (first == LOAD)
        latest[LOAD] = load_pairs(s, r, at, last > LOAD || !opt.saves_terms, opt, none, spec);
}

/* Does what simple_loop does, for at least PIPELINE_DEPTH elements. Its three loops fill the
 * pipeline, run it and drain it. */
INLINE void pipelined_loop(state *s, const run *r, int64_t at, int64_t end, options opt,
                           kernel_spec spec) {
    octet latest[STORE] = {0};
    UNROLL
    for (int last = LOAD; last < STORE; last++, at += OCTET) {
        if (last % 2 == 0)
            inspect_step(s, r, at, opt, spec);
        tick(s, r, at, latest, LOAD, last, opt, spec);
    }
    for (; at != end; at += SCAN_STEP) {
        inspect_step(s, r, at, opt, spec);
        tick(s, r, at, latest, LOAD, STORE, opt, spec);
        tick(s, r, at + OCTET, latest, LOAD, STORE, opt, spec);
    }
    UNROLL
    for (int first = WINDOW; first < STAGES; first++, at += OCTET)
        tick(s, r, at, latest, first, STORE, opt, spec);
}

/* The pipeline is for groups of floats, and needs an octet to fit in two registers. */
INLINE bool pipelines(options opt) {
    return opt.adds_base && OCTET_PARTS <= 2;
}

INLINE void tuned_loop(state *s, const run *r, int64_t at, int64_t end, options opt,
                       kernel_spec spec) {
    if (pipelines(opt))
        pipelined_loop(s, r, at, end, opt, spec);
    else
        simple_loop(s, r, at, end, opt, spec);
}

/* Most of the time is spent here. Every branch does the same thing, but each likely set of
 * options is spelled out as constants, and so gets a loop without tests in it. `stream` alone
 * may stay a variable. The last branch takes any options. */
INLINE void unmasked_steps(state *s, const run *r, int64_t at, int64_t end, options opt,
                           kernel_spec spec) {
    const bool stream = opt.stream && element_bytes(spec.out) >= 4;
    const bool long_enough = !pipelines(opt) || end - at >= PIPELINE_DEPTH;
    const bool common = long_enough && opt.common;
    const bool other_float32 =
        long_enough && !opt.common && pipelines(opt) && spec.in == OM_FLOAT32 && !opt.saves_terms;
    if (common && opt.saves_terms)
        tuned_loop(s, r, at, end,
                   (options){.channels = 1, .adds_base = opt.adds_base, .saves_terms = true}, spec);
    else if (common && opt.pretested && stream)
        tuned_loop(s, r, at, end,
                   (options){.channels = 1, .stream = true, .adds_base = true, .pretested = true},
                   spec);
    else if (common && opt.pretested)
        tuned_loop(s, r, at, end, (options){.channels = 1, .adds_base = true, .pretested = true},
                   spec);
    else if (common && stream)
        tuned_loop(s, r, at, end,
                   (options){.channels = 1, .stream = true, .adds_base = opt.adds_base}, spec);
    else if (common)
        tuned_loop(s, r, at, end, (options){.channels = 1, .adds_base = opt.adds_base}, spec);
    else if (other_float32 && opt.channels == 1 && opt.exclusive)
        tuned_loop(s, r, at, end,
                   (options){.channels = 1, .exclusive = true, .stream = stream, .adds_base = true},
                   spec);
    else if (other_float32 && opt.channels == 2 && !opt.exclusive)
        tuned_loop(s, r, at, end, (options){.channels = 2, .stream = stream, .adds_base = true},
                   spec);
    else if (other_float32 && opt.channels == 4 && !opt.exclusive)
        tuned_loop(s, r, at, end, (options){.channels = 4, .stream = stream, .adds_base = true},
                   spec);
    else
        simple_loop(s, r, at, end, opt, spec);
}

/* Scans all the whole steps from `at` on, and returns the index after them. */
INLINE int64_t whole_steps(state *s, const run *r, int64_t at, cursor *c, options opt,
                           kernel_spec spec) {
    if (opt.common && r->masks && c->line_size <= OCTET) {
        opt.tiny_lines = true;
        for (; at + SCAN_STEP <= r->count; at += SCAN_STEP, advance(c, c->step))
            whole_step(s, r, at, true, opt, (mask_ref){r->masks, (int)c->position}, spec);
        return at;
    }
    while (at + SCAN_STEP <= r->count) {
        if (r->masks && needs_masks(c)) {
            whole_step(s, r, at, true, opt, (mask_ref){r->masks, mask_position(c)}, spec);
            at += SCAN_STEP;
            advance(c, c->step);
            continue;
        }
        /* No masks are needed up to the end of this line. `count` is rounded down to whole
         * steps. */
        const int64_t end = r->masks ? om_min(at + c->line_size - c->position, r->count) : r->count;
        const int64_t count = (end - at) & -SCAN_STEP;
        unmasked_steps(s, r, at, at + count, opt, spec);
        at += count;
        advance(c, count);
    }
    return at;
}

/* Scans a run. If it is a single line, add_totals can then take each channel's total from the
 * state. A run of floats must be at least one step long. */
INLINE void scan_run(state *s, const run *r, options opt, kernel_spec spec) {
    cursor c = r->masks ? first_cursor(r->line_size, r->padding) : (cursor){0};
    int64_t at = -r->padding;
    /* inspect_step reads a whole step, so for a partial step at either end it is given the run's
     * first or last SCAN_STEP terms. The last ones are inspected now, before an in-place scan
     * overwrites some of them. */
    if ((r->count + r->padding) % SCAN_STEP != 0)
        inspect_step(s, r, r->count - SCAN_STEP, opt, spec);
    /* The first step is special if it is partial, or if it would load element -1. */
    if (r->padding || loads_twice(opt, spec)) {
        const mask_ref m = {r->masks, mask_position(&c)};
        if (r->padding) {
            inspect_step(s, r, 0, opt, spec);
            partial_step(s, r, at, opt, m, spec);
        } else {
            whole_step(s, r, at, false, opt, m, spec);
        }
        at += SCAN_STEP;
        advance(&c, c.step);
    }
    at = whole_steps(s, r, at, &c, opt, spec);
    if (at < r->count)
        partial_step(s, r, at, opt, (mask_ref){r->masks, mask_position(&c)}, spec);
}

/* For dry runs: adds each channel's elements to its entry of `totals`, in no particular order,
 * and returns their magnitudes. `count` is a multiple of SCAN_STEP. */
INLINE magnitudes total_run(scan_sum *totals, const char *in, int64_t count, int channels,
                            kernel_spec spec) {
    const bool is_float = om_dtype_is_float(spec.out);
    magnitudes seen = no_magnitudes();
    octet parts[2] = {0};
    for (int64_t at = 0; at < count; at += SCAN_STEP) {
        const char *step = in + offset_of(at, SCAN_STEP, spec.in, spec);
        __builtin_prefetch(step + (spec.backward ? -PREFETCH_BYTES : PREFETCH_BYTES));
        note_magnitudes(&seen, step, spec.in);
        UNROLL
        for (int k = 0; k < 2; k++) {
            const octet x = octet_load(step + k * OCTET * element_bytes(spec.in), spec.in);
            /* With only two registers of sums, the loop is bound by latency, and an addition has
             * a shorter latency than the multiply-add of octet_add_aside. */
            parts[k] = OCTET_PARTS == 1 ? octet_add(parts[k], x, is_float)
                                        : octet_add_aside(parts[k], x, is_float);
        }
    }
    /* Lanes that are `channels` apart hold the same channel. Halving folds them together. */
    scan_sum folded[OCTET];
    octet_store(folded, octet_add(parts[0], parts[1], is_float), OM_UINT64);
    for (int half = QUAD; half >= channels; half /= 2)
        for (int k = 0; k < half; k++)
            add_to(&folded[k], folded[k + half], is_float);
    for (int channel = 0; channel < channels; channel++)
        add_to(&totals[channel], folded[lane_of(channel, spec) & (channels - 1)], is_float);
    return seen;
}

#endif
