#include "measure/copies.h"

#include "base/stats.h"
#include "model/case.h"
#include "model/cost.h"
#include "model/protocol.h"
#include "process/machine.h"

/* Each buffer takes several of the 65,530 mappings that Linux allows a process by default. */
enum { MAX_BUFFERS = 4 * CASE_TENSOR_LIMIT };
/* A framework may pack or compile for each copy of a weight, so marked tensors get fewer. */
enum { MOST_MARKED_COPIES = 9 };
/* A branch predictor can learn the outcomes for some tens of thousands of elements. */
static const double UNLEARNABLE_ELEMENTS = 1 << 17;

/* One copy is for the untimed call. The others are for the calls of one sample, which need not do
 * more than the sweep before it, nor last longer than the time for one round. */
static double cold_copies(const bench_case *c, const settings *with, const copy_plan *plan) {
    const double sample_cost =
        with->runs ? INFINITY : with->time_s * COST_PER_SECOND / STATS_MIN_FOR_INTERVAL;
    const double call_cost = fmax(fmax((double)plan->copy_bytes, case_cost(c)), 1);
    return fmin(2 + floor(fmin((double)plan->evict_bytes, sample_cost) / call_cost),
                with->cold ? MAX_COPIES : MOST_MARKED_COPIES);
}

/* All of the inputs are drawn for each copy, so large ones limit the number too. */
static double varied_copies(const bench_case *c, double elements, const copy_plan *plan) {
    const double inputs = (double)case_total_bytes(c->inputs, c->input_count);
    return ceil(fmin(UNLEARNABLE_ELEMENTS / elements, (double)plan->evict_bytes / inputs));
}

copy_plan copies_plan(const bench_case *c, const settings *with) {
    copy_plan plan = {1, with->cold, with->cold ? case_total_bytes(c->outputs, c->output_count) : 0,
                      2 * machine_last_cache_bytes()};
    double varied_elements = 0;
    for (const case_tensor *input = c->inputs; input < c->inputs + c->input_count; input++) {
        const bool is_cold = with->cold || (input->marks.cold && c->bytes > 0);
        plan.is_cold |= is_cold;
        plan.copy_bytes += is_cold || input->marks.varied ? case_tensor_bytes(input) : 0;
        varied_elements += input->marks.varied ? (double)input->span : 0;
    }
    if (with->on_gpu || c->bytes >= plan.evict_bytes)
        return plan;
    const double wanted = fmax(plan.is_cold ? cold_copies(c, with, &plan) : 1,
                               varied_elements > 0 ? varied_copies(c, varied_elements, &plan) : 1);
    const double most = fmin(MAX_COPIES, MAX_BUFFERS / fmax(c->input_count + c->output_count, 1));
    plan.count = (int)fmin(wanted, most);
    return plan;
}
