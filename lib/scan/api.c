/* The public functions. A call is checked and normalised (problem.c), planned (plan.c) and run
 * (run.c). */
#include <stdlib.h>

#include "core/cuda.h"
#include "core/plan_cache.h"
#include "core/status.h"
#include "scan/run.h"

om_status om_cumsum_plan_create(om_cumsum_plan **plan, const om_tensor *out, const om_tensor *in,
                                int axis, unsigned flags) {
    if (!plan)
        return OM_FAIL(OM_ERROR_ARGUMENT, "plan is null");
    *plan = NULL;
    om_cumsum_plan made;
    OM_TRY(om_scan_describe(&made.problem, out, in, axis, flags));
    if (!om_on_gpu(in))
        om_scan_plan(&made);
    *plan = malloc(sizeof made);
    if (!*plan)
        return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a plan");
    **plan = made;
    return OM_OK;
}

om_status om_cumsum_plan_run(const om_cumsum_plan *plan, void *out, const void *in) {
    if (!plan)
        return OM_FAIL(OM_ERROR_ARGUMENT, "plan is null");
    const scan_problem *problem = &plan->problem;
    OM_TRY(om_scan_check_data(problem, out, in));
    if (problem->device.kind == OM_DEVICE_CPU)
        return om_scan_run(plan, out, in);
    if (problem->in_extent.elements == 0)
        return om_use_method("empty");
    return OM_CUDA_CALL(om_cuda_scan, problem->device.index, problem, out, in);
}

void om_cumsum_plan_destroy(om_cumsum_plan *plan) {
    free(plan);
}

/* The tensors and the options of a cache key. */
enum { OUT, IN };
enum { AXIS, FLAGS };

static om_status make_cached(const om_plan_key *key, om_isa isa, void **plan, int64_t *bytes) {
    (void)isa;
    om_cumsum_plan *made;
    OM_TRY(om_cumsum_plan_create(&made, key->tensors[OUT], key->tensors[IN], key->options[AXIS],
                                 (unsigned)key->options[FLAGS]));
    *plan = made;
    *bytes = sizeof *made;
    return OM_OK;
}

static om_status run_cached(const void *plan, const om_plan_key *key) {
    return om_cumsum_plan_run(plan, key->tensors[OUT]->data, key->tensors[IN]->data);
}

om_status om_cumsum(const om_tensor *out, const om_tensor *in, int axis, unsigned flags) {
    static const om_plan_type type = {
        .make = make_cached, .run = run_cached, .destroy = free, .least_shared_bytes = INT64_MAX};
    const om_plan_key key = {.tensor_count = 2,
                             .tensors = {[OUT] = out, [IN] = in},
                             .option_count = 2,
                             .options = (const int[]){[AXIS] = axis, [FLAGS] = (int)flags}};
    return om_run_cached_plan(&type, &key);
}
