#include "sources/trace/timeline.h"

#include <stdlib.h>

#include "sources/coverage.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A call comes before those within it. */
static int by_nesting(const void *left, const void *right) {
    const span *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? COMPARE(b->end_ns, a->end_ns) : COMPARE(a->order, b->order);
}

/* The innermost span that is open at that time, among `at` and those around it. */
static int32_t open_span(const timeline *of, int32_t at, int32_t thread, int64_t time_ns) {
    while (at != NO_SPAN && !(of->spans[at].thread == thread && time_ns < of->spans[at].end_ns))
        at = of->spans[at].parent;
    return at;
}

static bool nest(timeline *of) {
    for (int32_t at = 0; at < (int32_t)of->span_count; at++) {
        span *call = &of->spans[at];
        call->parent = open_span(of, at - 1, call->thread, call->start_ns);
        span *parent = call->parent == NO_SPAN ? NULL : &of->spans[call->parent];
        if (parent && call->end_ns > parent->end_ns) /* rounded times can overhang */
            call->end_ns = parent->end_ns;
        call->self_ns = call->end_ns - call->start_ns;
        if (parent)
            parent->self_ns -= call->self_ns;
        else if ((of->host_ns += call->self_ns) > MAX_MODEL_NS)
            return false;
    }
    return true;
}

enum { UNKNOWN_SPAN = -2 };

/* From a number by which a GPU's work refers to a call, to the call's span. */
typedef struct reference {
    uint32_t number;
    int32_t span;
} reference;

typedef struct reference_table {
    reference *entries;
    size_t count;
} reference_table;

static int by_number(const void *left, const void *right) {
    return COMPARE(((const reference *)left)->number, ((const reference *)right)->number);
}

static const reference *look_up(const reference_table *table, uint32_t number) {
    return number == 0 ? NULL
                       : bsearch(&(reference){number}, table->entries, table->count,
                                 sizeof(reference), by_number);
}

static reference_table spans_by_id(const timeline *of) {
    const reference_table table = {zeroed(of->span_count, sizeof(reference)), of->span_count};
    for (size_t at = 0; at < of->span_count; at++)
        table.entries[at] = (reference){of->spans[at].id, (int32_t)at};
    qsort(table.entries, table.count, sizeof(reference), by_number);
    return table;
}

static int by_launch_time(const void *left, const void *right) {
    const launch_call *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                  : COMPARE(a->start_ns, b->start_ns);
}

static bool starts_by(const span *call, const launch_call *launch) {
    return call->thread != launch->thread ? call->thread < launch->thread
                                          : call->start_ns <= launch->start_ns;
}

/* A launch belongs to the call within which it lies. Some traces number the launches' threads in
 * another way than the calls', and then only the launch's id can tell. */
static reference_table spans_by_correlation(timeline *of, const reference_table *by_id) {
    reference_table table = {zeroed(of->launch_count, sizeof(reference))};
    if (of->launch_count > 0)
        qsort(of->launches, of->launch_count, sizeof(launch_call), by_launch_time);
    const int32_t count = (int32_t)of->span_count;
    int32_t next = 0, open = NO_SPAN;
    for (const launch_call *launch = of->launches; launch < of->launches + of->launch_count;
         launch++) {
        while (next < count && starts_by(&of->spans[next], launch))
            open = next++;
        open = open_span(of, open, launch->thread, launch->start_ns);
        const bool has_calls = (next > 0 && of->spans[next - 1].thread == launch->thread) ||
                               (next < count && of->spans[next].thread == launch->thread);
        const reference *named = has_calls ? NULL : look_up(by_id, launch->id);
        table.entries[table.count++] = (reference){launch->correlation, has_calls ? open
                                                                        : named   ? named->span
                                                                                  : UNKNOWN_SPAN};
    }
    qsort(table.entries, table.count, sizeof(reference), by_number);
    return table;
}

/* The correlation comes first, because some versions of PyTorch write wrong ids on kernels. */
static bool link_work(timeline *of) {
    const reference_table by_id = spans_by_id(of), by_launch = spans_by_correlation(of, &by_id);
    int64_t total_ns = 0;
    for (gpu_work *work = of->work; work < of->work + of->work_count; work++) {
        if ((total_ns += work->ns) > MAX_MODEL_NS)
            break;
        const reference *owner = look_up(&by_launch, work->correlation);
        const bool lacks_launch = !owner && work->correlation != 0 && of->launch_count > 0;
        owner = owner && owner->span != UNKNOWN_SPAN ? owner : look_up(&by_id, work->id);
        work->linked = owner && owner->span != NO_SPAN;
        if (lacks_launch && !owner) {
            of->earlier_ns += work->ns;
            work->ns = 0;
        }
        if (work->linked)
            of->spans[owner->span].ns += work->ns;
        of->on_gpu |= work->linked;
    }
    free(by_id.entries);
    free(by_launch.entries);
    for (span *call = of->spans; of->on_gpu && call < of->spans + of->span_count; call++) {
        call->self_ns = call->ns;
        call->ns = 0;
    }
    return total_ns <= MAX_MODEL_NS;
}

bool timeline_build(timeline *of) {
    if (of->span_count == 0)
        return true;
    qsort(of->spans, of->span_count, sizeof *of->spans, by_nesting);
    if (!nest(of) || (of->work_count > 0 && !link_work(of)))
        return false;
    for (int32_t at = (int32_t)of->span_count - 1; at >= 0; at--) {
        span *call = &of->spans[at];
        call->ns += call->self_ns;
        call->past = call->past ? call->past : at + 1;
        if (call->parent == NO_SPAN)
            continue;
        span *parent = &of->spans[call->parent];
        parent->ns += call->ns;
        parent->past = parent->past ? parent->past : call->past;
    }
    return true;
}

void timeline_free(timeline *of) {
    free(of->spans);
    free(of->launches);
    free(of->work);
}
