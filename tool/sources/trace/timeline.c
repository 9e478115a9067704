#include "sources/trace/timeline.h"

#include <stdlib.h>

#include "base/fault.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Every sum stays exact in a double, for readers of JSON. */
static const int64_t MAX_TOTAL_NS = 100LL * 24 * 3600 * 1000000000;

/* A call comes before those within it. */
static int by_nesting(const void *left, const void *right) {
    const span *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? COMPARE(b->end_ns, a->end_ns) : COMPARE(a->order, b->order);
}

static bool starts_within(const span *inner, const span *outer) {
    return outer && inner->thread == outer->thread && inner->start_ns < outer->end_ns;
}

/* vmap, tensor subclasses and dispatch modes record a call as the user made it, and then call the
 * same operator on the tensors that really exist. Only those inner calls do the work. A quantized
 * comparison is no such wrapper, though it ends by comparing floats. */
static void unwrap(span *spans, size_t count, size_t names) {
    span **latest = zeroed(2 * names, sizeof *latest);
    for (span *call = spans; call < spans + count; call++) {
        span **same = &latest[2 * call->name + call->quantized];
        if (starts_within(call, *same))
            (*same)->replay = NO_CASE;
        *same = call;
    }
    free(latest);
}

static int by_id(const void *left, const void *right) {
    return COMPARE(((const gpu_work *)left)->id, ((const gpu_work *)right)->id);
}

/* Sums the GPU's work per call, and sorts it by id. */
static bool merge_launches(timeline *of) {
    if (of->launch_count > 0)
        qsort(of->launches, of->launch_count, sizeof *of->launches, by_id);
    size_t kept = 0;
    int64_t total = 0;
    for (size_t k = 0; k < of->launch_count; k++) {
        const gpu_work work = of->launches[k];
        if ((total += work.ns) > MAX_TOTAL_NS)
            return false;
        if (kept > 0 && of->launches[kept - 1].id == work.id)
            of->launches[kept - 1].ns += work.ns;
        else
            of->launches[kept++] = work;
    }
    of->launch_count = kept;
    return true;
}

/* Takes the GPU's time for these calls out of the timeline, so that it counts only once. */
static int64_t take_gpu_time(timeline *of, const span *call, const span *end) {
    int64_t ns = 0;
    for (; of->launch_count > 0 && call < end; call++) {
        gpu_work *work =
            bsearch(&(gpu_work){call->id}, of->launches, of->launch_count, sizeof *work, by_id);
        if (work) {
            ns += work->ns;
            work->ns = 0;
        }
    }
    return ns;
}

/* The first span after those within this one. */
static span *past(span *outer, const span *end) {
    span *next = outer + 1;
    while (next < end && starts_within(next, outer))
        next++;
    return next;
}

/* Divides the time of a top-level call. The spans up to `end` are the calls within it. */
static void share_top(timeline *of, span *top, const span *end, shares *into) {
    int64_t gpu_ns = 0, cpu_cases_ns = 0, covered_ns = 0;
    for (span *call = top, *next; call < end; call = next) {
        if (call->end_ns > top->end_ns) /* rounded times can overhang */
            call->end_ns = top->end_ns;
        next = call->replay == NO_CASE ? call + 1 : past(call, end);
        const int64_t launched_ns = take_gpu_time(of, call, next);
        gpu_ns += launched_ns;
        if (call->replay == NO_CASE)
            continue;
        const int64_t ns = launched_ns ? launched_ns : call->end_ns - call->start_ns;
        cpu_cases_ns += launched_ns ? 0 : ns;
        covered_ns += ns;
        span_tally *of_case = &into->by_case[call->replay];
        *of_case = (span_tally){of_case->count + 1, of_case->ns + ns,
                                of_case->approximate || call->approximate};
    }
    const int64_t ns = gpu_ns ? gpu_ns + cpu_cases_ns : top->end_ns - top->start_ns;
    into->total_ns += ns;
    into->covered_ns += covered_ns;
    into->gpu_ns += gpu_ns;
    into->by_name[top->name].count += top->replay == NO_CASE;
    into->by_name[top->name].ns += ns - covered_ns;
}

bool timeline_share(timeline *of, shares *into) {
    if (of->span_count == 0)
        return true;
    qsort(of->spans, of->span_count, sizeof *of->spans, by_nesting);
    unwrap(of->spans, of->span_count, of->name_count);
    bool fits = merge_launches(of);
    const span *end = of->spans + of->span_count;
    for (span *top = of->spans, *next; fits && top < end; top = next) {
        next = past(top, end);
        share_top(of, top, next, into);
        fits = into->total_ns <= MAX_TOTAL_NS;
    }
    return fits;
}
