/* Intel MKL: its Fourier transforms, and its random number generators (VSL) by whichever generator
 * and method prove fastest for each case. docs/reference/backends.md describes the search. */
#include <mkl_service.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "mkl/search.h"
#include "spectral/steps.h"

static const mkl_passes *best_passes(void) {
#ifdef OM_BUILT_AVX512
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return &mkl_passes_avx512;
#endif
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &mkl_passes_avx2
                                                                           : &mkl_passes_baseline;
}

static bool gives_dtype(const mkl_distribution *distribution, om_dtype dtype) {
    if (distribution->integers)
        return dtype == OM_INT32 || dtype == OM_INT64;
    return dtype == OM_FLOAT16 || dtype == OM_FLOAT32 || dtype == OM_FLOAT64;
}

static void describe_case(om_plugin_call *call, mkl_job *job) {
    const om_tensor *out = &call->outputs[0];
    const bool by_row = call->input_count > 0;
    job->rows = by_row ? out->shape[0] : 1;
    job->row_draws = 1;
    for (int axis = by_row; axis < out->rank; axis++)
        job->row_draws *= out->shape[axis];
    for (int k = 0; k < 2 && job->distribution->params[k]; k++) {
        const char *name = job->distribution->params[k];
        if (by_row)
            job->arrays[k] = call->inputs[k].data;
        else if (job->distribution->integers)
            job->scalars[k].integer = backend_int(call, name);
        else
            job->scalars[k].real = backend_real(call, name);
    }
}

static om_plugin_result prepare(om_plugin_call *call) {
    mkl_job *job = BACKEND_STATE(call, mkl_job);
    *job = (mkl_job){&mkl_distributions[call->op->tag], best_passes(), call->outputs[0].dtype,
                     .seed = call->seed};
    if (!gives_dtype(job->distribution, job->dtype))
        return BACKEND_DECLINE(call, "VSL does not give this dtype");
    describe_case(call, job);
    if (job->rows * job->row_draws == 0)
        return OM_PLUGIN_OK;
    const size_t bytes = (size_t)call->threads * sizeof *job->per_thread;
    if (!(job->per_thread = aligned_alloc(_Alignof(mkl_thread), bytes)))
        return BACKEND_FAIL(call, "out of memory");
    const int status = mkl_search(job, call->threads);
    if (status == MKL_UNSUITED)
        return BACKEND_DECLINE(call, "VSL has no method for these parameters%s",
                               job->distribution->counts ? "; its counts are int32" : "");
    if (status < 0)
        return BACKEND_FAIL(call, "VSL failed with status %d", status);
    BACKEND_METHOD(call, "%s, %s%s", job->plan.generator->name, job->plan.method->name,
                   job->plan.threads < call->threads ? ", on one thread" : "");
    return OM_PLUGIN_OK;
}

static om_plugin_result run(om_plugin_call *call) {
    mkl_job *job = BACKEND_STATE(call, mkl_job);
    for (int k = 0; k < call->input_count; k++)
        job->arrays[k] = call->inputs[k].data;
    const int status = mkl_fill(job, 0, job->rows * job->row_draws, call->outputs[0].data);
    return status >= 0 ? OM_PLUGIN_OK : BACKEND_FAIL(call, "VSL failed with status %d", status);
}

static void release(om_plugin_call *call) {
    mkl_job *job = BACKEND_STATE(call, mkl_job);
    mkl_close_streams(job);
    free(job->per_thread);
}

static om_plugin_result start(om_plugin_start *start) {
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
    return OM_PLUGIN_OK;
}

#define OP(name, distribution) \
    { name, run, prepare, release, distribution }
#define BOTH_OPS(name, distribution) \
    OP("random_" name, distribution), OP("sample_" name, distribution)

static const om_plugin_op ops[] = {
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

MODULE_BACKEND(.ops = ops, .start = start);
