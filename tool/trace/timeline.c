#include "trace/timeline.h"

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

bool timeline_share(span *spans, size_t count, size_t names, shares *into) {
    if (count > 0)
        qsort(spans, count, sizeof *spans, by_nesting);
    unwrap(spans, count, names);
    const span *top = NULL, *replayed = NULL;
    for (span *call = spans; call < spans + count; call++) {
        if (starts_within(call, replayed))
            continue;
        if (!starts_within(call, top))
            top = call;
        else if (call->end_ns > top->end_ns) /* by rounding */
            call->end_ns = top->end_ns;
        const int64_t ns = call->end_ns - call->start_ns;
        if (call == top) {
            into->total_ns += ns;
            if (into->total_ns > MAX_TOTAL_NS)
                return false;
            into->by_name[top->name].count += call->replay == NO_CASE;
            into->by_name[top->name].ns += ns;
        }
        if (call->replay == NO_CASE)
            continue;
        replayed = call;
        into->covered_ns += ns;
        into->by_name[top->name].ns -= ns;
        tally *of_case = &into->by_case[call->replay];
        *of_case = (tally){of_case->count + 1, of_case->ns + ns,
                           of_case->approximate || call->approximate};
    }
    return true;
}
