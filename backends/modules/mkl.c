/* Intel MKL: its Fourier transforms, and its random number generators (VSL) by whichever generator
 * and method prove fastest for each case. docs/reference/random.md describes the search. */
#include <mkl_service.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "mkl/search.h"
#include "spectral/steps.h"

static const mkl_passes *best_passes(void) {
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return &mkl_passes_avx512;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &mkl_passes_avx2
                                                                           : &mkl_passes_baseline;
}

static bool gives_dtype(const mkl_law *law, om_dtype dtype) {
    if (law->integers)
        return dtype == OM_INT32 || dtype == OM_INT64;
    return dtype == OM_FLOAT16 || dtype == OM_FLOAT32 || dtype == OM_FLOAT64;
}

static void describe_case(const backend_call *call, mkl_job *job) {
    const om_tensor *out = &call->outputs[0];
    const bool by_row = call->inputs[0].rank > 0;
    job->rows = by_row ? out->shape[0] : 1;
    job->row_draws = 1;
    for (int axis = by_row; axis < out->rank; axis++)
        job->row_draws *= out->shape[axis];
    for (int k = 0; k < 2 && job->law->params[k]; k++) {
        const json_t *value = json_object_get(call->params, job->law->params[k]);
        if (by_row)
            job->arrays[k] = call->inputs[k].data;
        else if (job->law->integers)
            job->scalars[k].integer = json_integer_value(value);
        else
            job->scalars[k].real = json_number_value(value);
    }
}

static bool prepare(backend_call *call) {
    mkl_job *job = BACKEND_STATE(call, mkl_job);
    *job = (mkl_job){&mkl_laws[call->op->variant], best_passes(), call->outputs[0].dtype,
                     .seed = call->seed};
    if (!gives_dtype(job->law, job->dtype))
        return BACKEND_REFUSE(call, "VSL does not give this dtype");
    describe_case(call, job);
    if (job->rows * job->row_draws == 0)
        return true;
    const size_t bytes = (size_t)call->threads * sizeof *job->lanes;
    if (!(job->lanes = aligned_alloc(_Alignof(mkl_lane), bytes)))
        return BACKEND_REFUSE(call, "out of memory");
    const int status = mkl_search(job, call->threads);
    if (status == MKL_UNSUITED)
        return BACKEND_REFUSE(call, "VSL has no method for these parameters%s",
                              job->law->counts ? "; its counts are int32" : "");
    if (status < 0)
        return BACKEND_REFUSE(call, "VSL failed with status %d", status);
    snprintf(call->message, sizeof call->message, "%s, %s%s", job->plan.generator->name,
             job->plan.method->name, job->plan.threads < call->threads ? ", on one thread" : "");
    return true;
}

static bool run(backend_call *call) {
    mkl_job *job = BACKEND_STATE(call, mkl_job);
    for (int k = 0; k < call->input_count; k++)
        job->arrays[k] = call->inputs[k].data;
    const int status = mkl_fill(job, 0, job->rows * job->row_draws, call->outputs[0].data);
    return status >= 0 || BACKEND_REFUSE(call, "VSL failed with status %d", status);
}

static void release(backend_call *call) {
    mkl_job *job = BACKEND_STATE(call, mkl_job);
    mkl_close_streams(job);
    free(job->lanes);
}

static bool start(backend_start *start) {
    mkl_set_interface_layer(MKL_INTERFACE_LP64);
    mkl_set_threading_layer(MKL_THREADING_GNU);
    /* Each thread of the pool drives a stream of its own, so only the transforms may start more. */
    mkl_set_num_threads(1);
    mkl_domain_set_num_threads(start->threads, MKL_DOMAIN_FFT);
    MKLVersion version;
    mkl_get_version(&version);
    snprintf(start->text, sizeof start->text, "%d.%d%s", version.MajorVersion,
             version.UpdateVersion,
             __builtin_cpu_is("intel") ? "" : " (its generic code, as the CPU is not Intel's)");
    return true;
}

#define OP(name, law) \
    { name, prepare, run, release, law }
#define BOTH_OPS(name, law) OP("random_" name, law), OP("sample_" name, law)

static const backend_op ops[] = {
    BOTH_OPS("uniform", MKL_UNIFORM),
    BOTH_OPS("normal", MKL_NORMAL),
    BOTH_OPS("gamma", MKL_GAMMA),
    BOTH_OPS("exponential", MKL_EXPONENTIAL),
    BOTH_OPS("poisson", MKL_POISSON),
    BOTH_OPS("negative_binomial", MKL_NEGATIVE_BINOMIAL),
    BOTH_OPS("generalized_negative_binomial", MKL_GENERALIZED),
    OP("random_randint", MKL_RANDINT),
    SPECTRAL_OPS,
    {0},
};

OM_API const backend module_backend = {start, ops};
