/* The public functions. A call is checked and normalised (problem.c), planned (plan.c) and run
 * (run.c). */
#include <stdlib.h>

#include "core/cuda.h"
#include "core/status.h"
#include "scan/run.h"

static om_status make_plan(om_cumsum_plan *plan, const om_tensor *out, const om_tensor *in,
                           int axis, unsigned flags) {
    OM_TRY(om_scan_describe(&plan->problem, out, in, axis, flags));
    if (!om_on_gpu(in))
        om_scan_plan(plan);
    return OM_OK;
}

/* There is no plan cache, as planning costs no more than a look-up would. */
om_status om_cumsum(const om_tensor *out, const om_tensor *in, int axis, unsigned flags) {
    om_cumsum_plan plan;
    OM_TRY(make_plan(&plan, out, in, axis, flags));
    return om_cumsum_plan_run(&plan, out->data, in->data);
}

om_status om_cumsum_plan_create(om_cumsum_plan **plan, const om_tensor *out, const om_tensor *in,
                                int axis, unsigned flags) {
    if (!plan)
        return OM_FAIL(OM_ERROR_ARGUMENT, "plan is null");
    *plan = NULL;
    om_cumsum_plan made;
    OM_TRY(make_plan(&made, out, in, axis, flags));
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
