/* Takes a run of elements through window.h, a step of two octets at a time. */
#ifndef OM_SCAN_KERNELS_RUN_H
#define OM_SCAN_KERNELS_RUN_H

#include "scan/kernels/window.h"

/* One line, or several that lie end to end. */
typedef struct run {
    const char *in; /* the first element in scan order */
    char *out;
    char *saved;           /* where the first element is copied to, if the options say so */
    int64_t count, period; /* elements in all, and in a line */
    int skipped;           /* steps start this many elements before the run */
    const masks *masks;    /* null for one line */
} run;

/* Loading float32 a second time, one element back, costs less than shifting its float64 form. */
INLINE bool loads_twice(options o, variant v) {
    return v.in == OM_FLOAT32 && o.lanes == 1 && OCTET_PARTS > 1;
}

/* How far before a run its steps must start, for their stores to be aligned to `bytes`. */
INLINE int elements_to_skip(const char *out, int bytes, variant v) {
    const uintptr_t edge = v.backward ? -(uintptr_t)(out + element_bytes(v.out)) : (uintptr_t)out;
    return (int)(edge % bytes) / element_bytes(v.out);
}

/* Notes the magnitudes of a step's terms, saves them if need be, and prefetches later ones. */
INLINE void inspect_step(state *s, const run *r, int64_t at, options o, variant v) {
    const int64_t offset = offset_of(at, SCAN_STEP, v.in, v);
    UNROLL
    for (int done = 0; done < SCAN_STEP * element_bytes(v.in); done += OM_CACHE_LINE)
        __builtin_prefetch(r->in + offset + done + (v.backward ? -PREFETCH_BYTES : PREFETCH_BYTES));
    if (!o.tested)
        note_magnitudes(&s->seen, r->in + offset, v.in);
    if (o.save)
        copy_piece(r->saved + offset, r->in + offset, SCAN_STEP * element_bytes(v.in));
}

/* `intact` says that the element before the octet is part of the run, and not yet overwritten. */
INLINE octet load_pairs(state *s, const run *r, int64_t at, bool intact, options o, mask_place m,
                        variant v) {
    const char *in = r->in + offset_of(at, OCTET, v.in, v);
    const octet x = octet_load(in, v.in);
    if (!loads_twice(o, v) || !intact)
        return to_pairs(s, x, o, m, v);
    s->elements = x;
    return add_earlier(octet_load(in + offset_of(-1, 1, v.in, v), v.in), x, BACK_1, m, v);
}

/* `inner` says that the run has an element before the step. */
INLINE void whole_step(state *s, const run *r, int64_t at, bool inner, options o, mask_place m,
                       variant v) {
    octet results[2];
    inspect_step(s, r, at, o, v);
    UNROLL
    for (int k = 0; k < 2; k++, m.position += OCTET) {
        const bool intact = k > 0 || (inner && !o.save);
        results[k] = scan_pairs(s, load_pairs(s, r, at + k * OCTET, intact, o, m, v), o, m, v);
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
        const octet results = scan_pairs(s, to_pairs(s, x, o, m, v), o, m, v);
        char *out = r->out + offset_of(at, OCTET, v.out, v);
        if (o.stream && v.out == OM_FLOAT32)
            octet_stream_f32_range(out, results, lanes);
        else
            octet_store_range(out, results, lanes, v.out);
    }
}

INLINE void simple_loop(state *s, const run *r, int64_t at, int64_t end, options o, variant v) {
    do
        whole_step(s, r, at, true, o, (mask_place){0}, v);
    while ((at += SCAN_STEP) != end);
}

/* A software pipeline. From load to store, an octet of floats takes longer than a core can look
 * ahead, so each stage works on what the stage before it made a tick earlier. */
enum { LOAD, WINDOW, SUM, OFFSET, STORE, STAGES };
enum { PIPELINE_DEPTH = (STAGES - 1) * OCTET };

/* Runs the stages from `first` to `last`. Stage k works on the octet k octets before `at`. */
INLINE void tick(state *s, const run *r, int64_t at, octet made[STORE], int first, int last,
                 options o, variant v) {
    const mask_place none = {0};
    if (last == STORE)
        put(r->out + offset_of(at - PIPELINE_DEPTH, OCTET, v.out, v), made[OFFSET], v.out,
            o.stream);
    if (first <= OFFSET && last >= OFFSET)
        made[OFFSET] = to_results(s, made[SUM], o);
    if (first <= SUM && last >= SUM)
        made[SUM] = to_sums(s, made[WINDOW], o, none, v);
    if (first <= WINDOW && last >= WINDOW)
        made[WINDOW] = to_windows(s, made[LOAD], o, none, v);
    if (first == LOAD)
        made[LOAD] = load_pairs(s, r, at, last > LOAD || !o.save, o, none, v);
}

INLINE void pipelined_loop(state *s, const run *r, int64_t at, int64_t end, options o, variant v) {
    octet made[STORE] = {0};
    UNROLL
    for (int last = LOAD; last < STORE; last++, at += OCTET) {
        if (last % 2 == 0)
            inspect_step(s, r, at, o, v);
        tick(s, r, at, made, LOAD, last, o, v);
    }
    for (; at != end; at += SCAN_STEP) {
        inspect_step(s, r, at, o, v);
        tick(s, r, at, made, LOAD, STORE, o, v);
        tick(s, r, at + OCTET, made, LOAD, STORE, o, v);
    }
    UNROLL
    for (int first = WINDOW; first < STAGES; first++, at += OCTET)
        tick(s, r, at, made, first, STORE, o, v);
}

/* The pipeline pays on the long stretches of a group of floats, if it fits the registers. */
INLINE bool pipelines(options o) {
    return o.offset && OCTET_PARTS <= 2;
}

INLINE void tuned_loop(state *s, const run *r, int64_t at, int64_t end, options o, variant v) {
    if (pipelines(o))
        pipelined_loop(s, r, at, end, o, v);
    else
        simple_loop(s, r, at, end, o, v);
}

/* Where most of the time goes, so the likely options get loops in which they are constants. */
INLINE void unmasked_steps(state *s, const run *r, int64_t at, int64_t end, options o, variant v) {
    const bool stream = o.stream && element_bytes(v.out) >= 4;
    const bool enough = !pipelines(o) || end - at >= PIPELINE_DEPTH;
    const bool usual = enough && o.usual;
    const bool likely = enough && !o.usual && pipelines(o) && v.in == OM_FLOAT32 && !o.save;
    if (usual && o.save)
        tuned_loop(s, r, at, end, (options){.lanes = 1, .offset = o.offset, .save = true}, v);
    else if (usual && o.tested && stream)
        tuned_loop(s, r, at, end,
                   (options){.lanes = 1, .stream = true, .offset = true, .tested = true}, v);
    else if (usual && o.tested)
        tuned_loop(s, r, at, end, (options){.lanes = 1, .offset = true, .tested = true}, v);
    else if (usual && stream)
        tuned_loop(s, r, at, end, (options){.lanes = 1, .stream = true, .offset = o.offset}, v);
    else if (usual)
        tuned_loop(s, r, at, end, (options){.lanes = 1, .offset = o.offset}, v);
    else if (likely && o.lanes == 1 && o.exclusive)
        tuned_loop(s, r, at, end,
                   (options){.lanes = 1, .exclusive = true, .stream = stream, .offset = true}, v);
    else if (likely && o.lanes == 2 && !o.exclusive)
        tuned_loop(s, r, at, end, (options){.lanes = 2, .stream = stream, .offset = true}, v);
    else if (likely && o.lanes == 4 && !o.exclusive)
        tuned_loop(s, r, at, end, (options){.lanes = 4, .stream = stream, .offset = true}, v);
    else
        simple_loop(s, r, at, end, o, v);
}

/* Takes the whole steps from `at`, and returns where they end. */
INLINE int64_t whole_steps(state *s, const run *r, int64_t at, cursor *c, options o, variant v) {
    if (o.usual && r->masks && c->period <= OCTET) {
        o.brief = true;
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
        for (int k = 0; k < 2; k++) {
            const octet x = octet_load(step + k * OCTET * element_bytes(v.in), v.in);
            /* Two vectors alone wait for their own additions, so they take the quicker unit. */
            parts[k] = OCTET_PARTS == 1 ? octet_add(parts[k], x, real)
                                        : octet_add_aside(parts[k], x, real);
        }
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

#endif
