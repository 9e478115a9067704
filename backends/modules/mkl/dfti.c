/* MKL's Fourier transforms. A descriptor takes one batch axis, so threads loop over the others. */
#include <mkl_dfti.h>

#include "spectral/steps.h"

const bool fft_library_scales = true;

static int64_t count_loops(const fft_step *step) {
    int64_t loops = 1;
    for (int k = 0; k < step->batch_rank - 1; k++)
        loops *= step->batch[k].length;
    return loops;
}

static MKL_LONG configure(const fft_step *step, DFTI_DESCRIPTOR_HANDLE plan) {
    MKL_LONG in[1 + OM_MAX_RANK] = {0}, out[1 + OM_MAX_RANK] = {0};
    for (int k = 0; k < step->rank; k++)
        in[1 + k] = step->axes[k].in, out[1 + k] = step->axes[k].out;
    MKL_LONG status = DftiSetValue(plan, DFTI_PLACEMENT, DFTI_NOT_INPLACE);
#define SET(name, value) (status = status ? status : DftiSetValue(plan, name, value))
    SET(DFTI_INPUT_STRIDES, in);
    SET(DFTI_OUTPUT_STRIDES, out);
    SET(step->inverse ? DFTI_BACKWARD_SCALE : DFTI_FORWARD_SCALE, step->scale);
    SET(DFTI_THREAD_LIMIT, (MKL_LONG)(count_loops(step) > 1 ? 1 : step->threads));
    if (step->kind != STEP_COMPLEX)
        SET(DFTI_CONJUGATE_EVEN_STORAGE, DFTI_COMPLEX_COMPLEX);
    if (step->batch_rank > 0) {
        const step_axis *batch = &step->batch[step->batch_rank - 1];
        SET(DFTI_NUMBER_OF_TRANSFORMS, (MKL_LONG)batch->length);
        SET(DFTI_INPUT_DISTANCE, (MKL_LONG)batch->in);
        SET(DFTI_OUTPUT_DISTANCE, (MKL_LONG)batch->out);
    }
    return status ? status : DftiCommitDescriptor(plan);
}

const char *fft_library_plan(fft_step *step, void *in, void *out, bool may_measure) {
    (void)in, (void)out, (void)may_measure;
    MKL_LONG lengths[OM_MAX_RANK] = {0};
    for (int k = 0; k < step->rank; k++)
        lengths[k] = step->axes[k].length;
    const enum DFTI_CONFIG_VALUE precision = step->single ? DFTI_SINGLE : DFTI_DOUBLE;
    const enum DFTI_CONFIG_VALUE domain = step->kind == STEP_COMPLEX ? DFTI_COMPLEX : DFTI_REAL;
    DFTI_DESCRIPTOR_HANDLE plan = NULL;
    MKL_LONG status = step->rank == 1
                          ? (DftiCreateDescriptor)(&plan, precision, domain, 1, lengths[0])
                          : (DftiCreateDescriptor)(&plan, precision, domain, step->rank, lengths);
    status = status ? status : configure(step, plan);
    step->method = "planned without measuring";
    if (status == 0)
        step->plan = plan;
    else if (plan)
        DftiFreeDescriptor(&plan);
    return status ? DftiErrorMessage(status) : NULL;
}

static bool run_one(const fft_step *step, char *in, char *out, int64_t loop) {
    const int64_t real = step->single ? sizeof(float) : sizeof(double);
    for (int k = step->batch_rank - 2; k >= 0; loop /= step->batch[k--].length) {
        const int64_t index = loop % step->batch[k].length;
        in += index * step->batch[k].in * (step->kind == STEP_TO_HALF ? real : 2 * real);
        out += index * step->batch[k].out * (step->kind == STEP_FROM_HALF ? real : 2 * real);
    }
    return (step->inverse ? DftiComputeBackward : DftiComputeForward)(step->plan, in, out) == 0;
}

bool fft_library_run(const fft_step *step, void *in, void *out) {
    const int64_t loops = count_loops(step);
    if (loops == 1)
        return run_one(step, in, out, 0);
    bool ok = true;
#pragma omp parallel for num_threads(step->threads) reduction(&& : ok)
    for (int64_t loop = 0; loop < loops; loop++)
        ok = run_one(step, in, out, loop) && ok;
    return ok;
}

void fft_library_release(fft_step *step) {
    DFTI_DESCRIPTOR_HANDLE plan = step->plan;
    DftiFreeDescriptor(&plan);
}
