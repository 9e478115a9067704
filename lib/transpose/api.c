/* The public functions: argument checks, plans, and the choice of device. */
#include "transpose/api.h"

#include <opmark/transpose.h>
#include <stdlib.h>

#include "core/method.h"
#include "core/plan_cache.h"
#include "core/status.h"
#include "transpose/contest.h"
#include "transpose/plan.h"
#include "transpose/run.h"

struct om_transpose_plan {
    uintptr_t element_bytes;
    om_schedule *schedule; /* null for a GPU or an empty tensor */
    om_contest *contest;   /* null if the first schedule is the only one */
    om_copy_layout layout;
};

void om_transpose_plan_destroy(om_transpose_plan *plan) {
    if (!plan)
        return;
    om_contest_destroy(plan->contest);
    free(plan->schedule);
    free(plan);
}

static om_status no_memory(om_transpose_plan *unfinished) {
    om_transpose_plan_destroy(unfinished);
    return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a transpose plan");
}

static om_status make_plan(om_transpose_plan **plan, const om_tensor *out, const om_tensor *in,
                           const int *perm, om_isa isa) {
    om_transpose_plan *made = malloc(sizeof *made);
    if (!made)
        return no_memory(NULL);
    const om_status status = om_transpose_layout(&made->layout, out, in, perm);
    if (status != OM_OK) {
        free(made);
        return status;
    }
    made->element_bytes = (uintptr_t)om_element_size(in->dtype);
    made->schedule = NULL;
    made->contest = NULL;
    if (!om_on_gpu(in) && made->layout.in_extent.elements > 0) {
        made->schedule = om_schedule_copy(&made->layout, isa, NULL);
        if (!made->schedule ||
            !om_contest_create(&made->contest, &made->layout, isa, made->schedule))
            return no_memory(made);
    }
    *plan = made;
    return OM_OK;
}

static om_status check_data(const om_copy_layout *layout, void *out, const void *in) {
    om_extent read = layout->in_extent, written = layout->out_extent;
    OM_TRY(om_check_data(in, layout->dtype, "the input", &read));
    OM_TRY(om_check_data(out, layout->dtype, "out", &written));
    return om_check_disjoint(&written, "out", &read, "the input");
}

/* The usual case of check_data, without its calls, which matter to a tiny transpose. */
static bool is_plainly_apart(const om_transpose_plan *plan, uintptr_t out, uintptr_t in) {
    const om_extent *read = &plan->layout.in_extent, *written = &plan->layout.out_extent;
    return out && in && ((out | in) & (plan->element_bytes - 1)) == 0 &&
           (out + written->high <= in + read->low || in + read->high <= out + written->low);
}

static inline om_status run_on_cpu(const om_schedule *schedule, char *out, const char *in,
                                   bool records_method) {
    if (records_method)
        OM_TRY(om_use_method(schedule->names[om_store_mode_for(schedule, out)]));
    om_run_schedule(schedule, out, in);
    return OM_OK;
}

static om_status run_in_contest(om_contest *contest, char *out, const char *in,
                                bool records_method) {
    const om_attempt attempt = om_begin_attempt(contest);
    const om_status status = run_on_cpu(attempt.schedule, out, in, records_method);
    om_end_turn(attempt.chooser, attempt.turn);
    return status;
}

static inline om_status run_plan(const om_transpose_plan *plan, void *out, const void *in,
                                 bool records_method) {
    const om_copy_layout *layout = &plan->layout;
    if (layout->in_extent.elements == 0)
        return records_method ? om_use_method("empty") : OM_OK;
    if (!is_plainly_apart(plan, (uintptr_t)out, (uintptr_t)in))
        OM_TRY(check_data(layout, out, in));
    if (layout->device.kind == OM_DEVICE_CUDA)
        return OM_CUDA_CALL(om_cuda_transpose, layout->device.index, layout, out, in);
    char *to = (char *)out + layout->out_start;
    const char *from = (const char *)in + layout->in_start;
    return plan->contest ? run_in_contest(plan->contest, to, from, records_method)
                         : run_on_cpu(plan->schedule, to, from, records_method);
}

om_status om_transpose_plan_create(om_transpose_plan **plan, const om_tensor *out,
                                   const om_tensor *in, const int *perm) {
    if (!plan)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the place for the plan is null");
    *plan = NULL;
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    return make_plan(plan, out, in, perm, isa);
}

om_status om_transpose_plan_run(const om_transpose_plan *plan, void *out, const void *in) {
    if (!plan)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the plan is null");
    return run_plan(plan, out, in, true);
}

om_status om_transpose_shape(int64_t *shape, const om_tensor *in, const int *perm) {
    om_extent extent;
    int axes[OM_MAX_RANK];
    OM_TRY(om_check_layout(in, "the input", &extent));
    const int rank = in->rank;
    if (!shape && rank > 0)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the place for the shape is null");
    OM_TRY(om_check_permutation(perm, rank, axes));
    for (int k = 0; k < rank; k++)
        shape[k] = in->shape[axes[k]];
    return OM_OK;
}

/* The tensors of a cache key. Its options are the permutation. */
enum { OUT, IN };

static om_status make_cached(const om_plan_key *key, om_isa isa, void **plan, int64_t *bytes) {
    om_transpose_plan *made = NULL;
    OM_TRY(make_plan(&made, key->tensors[OUT], key->tensors[IN], key->options, isa));
    *plan = made;
    *bytes = (int64_t)sizeof *made + (made->schedule ? made->schedule->heap_bytes : 0) +
             (made->contest ? om_contest_bytes(made->contest) : 0);
    return OM_OK;
}

static om_status run_cached(const void *plan, const om_plan_key *key) {
    const bool *records_method = key->context;
    return run_plan(plan, key->tensors[OUT]->data, key->tensors[IN]->data, *records_method);
}

static void destroy_cached(void *plan) {
    om_transpose_plan_destroy(plan);
}

static om_status transpose(const om_tensor *out, const om_tensor *in, const int *perm,
                           bool records_method) {
    static const om_plan_type type = {.make = make_cached,
                                      .run = run_cached,
                                      .destroy = destroy_cached,
                                      .least_shared_bytes = 2 << 10};
    const om_plan_key key = {.tensor_count = 2,
                             .tensors = {[OUT] = out, [IN] = in},
                             .option_count = perm && in ? in->rank : 0,
                             .options = perm,
                             .context = &records_method};
    return om_run_cached_plan(&type, &key);
}

om_status om_transpose(const om_tensor *out, const om_tensor *in, const int *perm) {
    return transpose(out, in, perm, true);
}

om_status om_strided_copy(const om_tensor *out, const om_tensor *in, const int *perm) {
    return transpose(out, in, perm, false);
}
