#include "random/plan.h"

#include "core/arith.h"
#include "core/method.h"
#include "cpu/tuning.h"

/* What the plan needs to know of each sampler. */
static const struct {
    const char *methods[2]; /* the names, with per-element and with shared parameters */
    /* Parameters are shared if at least this many consecutive elements have the same ones.
     * Samplers that only scale a standard draw gain least from sharing. */
    int min_shared_row;
    int cost; /* of a draw with shared parameters, in the units of OM_GRAIN_RANDOM_ELEMENTS */
} samplers[OM_SAMPLER_COUNT] = {
#define NAMES(name) .methods = {name "+per-element", name "+shared"}
    [OM_SAMPLE_BITS] = {NAMES("philox"), .min_shared_row = 96, .cost = 2},
    [OM_SAMPLE_RANDINT] = {NAMES("lemire"), .min_shared_row = 96, .cost = 2},
    [OM_SAMPLE_UNIFORM] = {NAMES("scaling"), .min_shared_row = 384, .cost = 2},
    [OM_SAMPLE_NORMAL] = {NAMES("box-muller"), .min_shared_row = 384, .cost = 4},
    [OM_SAMPLE_EXPONENTIAL] = {NAMES("logarithm"), .min_shared_row = 384, .cost = 4},
    [OM_SAMPLE_GAMMA] = {NAMES("marsaglia-tsang"), .min_shared_row = 96, .cost = 8},
    [OM_SAMPLE_POISSON] = {NAMES("quantile"), .min_shared_row = 96, .cost = 4},
    [OM_SAMPLE_NEGATIVE_BINOMIAL] = {NAMES("quantile"), .min_shared_row = 96, .cost = 4},
    [OM_SAMPLE_GENERALIZED] = {NAMES("quantile"), .min_shared_row = 96, .cost = 4},
};

enum { PER_ELEMENT_COST = 8 }; /* of a draw with parameters of its own */

void om_plan_request(om_random_plan *plan, const om_request *request,
                     const om_random_kernels *kernels, int64_t elements) {
    const om_sampler sampler = request->sampler;
    const om_tensor *out = request->out;
    plan->elements = elements;
    om_operand_init(&plan->out, kernels, out);
    om_param_reader_init(&plan->reader, request, kernels, out->rank, out->shape);
    plan->row = om_min(om_operand_run(&plan->reader.operands[0]),
                       om_operand_run(&plan->reader.operands[1]));
    plan->shared = om_prefer_method(
        "shared", "per-element", plan->row >= om_min(samplers[sampler].min_shared_row, elements));
    const int cost = plan->shared ? samplers[sampler].cost : PER_ELEMENT_COST;
    plan->grain = elements <= OM_BATCH ? 1 : om_grain(OM_GRAIN_RANDOM_ELEMENTS) / OM_BATCH / cost;
    plan->method = samplers[sampler].methods[plan->shared];
}
