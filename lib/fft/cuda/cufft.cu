/* Calls cuFFT, and keeps its plans in a bounded cache. The library takes hundreds of megabytes, so
 * it is loaded only when a transform needs it. */
#include <cufft.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "cuda/support.cuh"

extern "C" {
#include "fft/cuda/steps.h"
}

namespace om {
namespace {

// clang-format off
#define EACH_FUNCTION(X)                                                                    \
    X(Create) X(Destroy) X(SetAutoAllocation) X(MakePlanMany64) X(SetStream) X(SetWorkArea) \
    X(ExecC2C) X(ExecR2C) X(ExecC2R) X(ExecZ2Z) X(ExecD2Z) X(ExecZ2D)
// clang-format on

struct {
#define DECLARE(name) decltype(&cufft##name) name;
    EACH_FUNCTION(DECLARE)
    bool loaded;
} cufft;

struct Plan {
    fft_library_step step;
    int device;
    cufftHandle handle;
    size_t work_bytes;
    cufftResult refusal; /* cached too, so that a refused layout is not tried in every call */
};

constexpr int CACHED_PLANS = 32;

/* Also held while a transform is being queued, because the stream and the work area are set in the
 * plan itself. */
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
Plan plans[CACHED_PLANS]; /* the most recently used first */
int plan_count;

om_status load_library() {
    char name[32];
    snprintf(name, sizeof name, "libcufft.so.%d", CUFFT_VER_MAJOR);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    bool found = library;
#define FIND(function)                                                                 \
    found = found && (cufft.function = (decltype(cufft.function))dlsym(library, "cuff" \
                                                                                "t" #function));
    EACH_FUNCTION(FIND)
    cufft.loaded = found;
    if (!found)
        set_error("Fourier transforms on a GPU need cuFFT; put its folder, which pip makes under "
                  "site-packages/nvidia, on LD_LIBRARY_PATH (%s)",
                  dlerror());
    return found ? OM_OK : OM_ERROR_DEVICE;
}

om_status outcome(cufftResult result, const char *doing) {
    if (result == CUFFT_SUCCESS)
        return OM_OK;
    if (result == CUFFT_ALLOC_FAILED)
        set_error("the GPU is out of memory; cuFFT cannot %s", doing);
    else
        set_error("cuFFT cannot %s: its error is number %d", doing, (int)result);
    return result == CUFFT_ALLOC_FAILED ? OM_ERROR_MEMORY : OM_ERROR_DEVICE;
}

cufftType type_of(const fft_library_step &step) {
    if (step.kind == OM_FFT_COMPLEX)
        return step.single ? CUFFT_C2C : CUFFT_Z2Z;
    if (step.kind == OM_FFT_REAL_TO_HALF)
        return step.single ? CUFFT_R2C : CUFFT_D2Z;
    return step.single ? CUFFT_C2R : CUFFT_Z2D;
}

om_status make_plan(Plan *plan) {
    fft_library_step step = plan->step;
    OM_TRY(outcome(cufft.Create(&plan->handle), "start"));
    cufftResult result = cufft.SetAutoAllocation(plan->handle, 0);
    if (result == CUFFT_SUCCESS)
        result =
            cufft.MakePlanMany64(plan->handle, step.rank, step.lengths, step.in.embed,
                                 step.in.stride, step.in.distance, step.out.embed, step.out.stride,
                                 step.out.distance, type_of(step), step.batch, &plan->work_bytes);
    if (result != CUFFT_SUCCESS)
        cufft.Destroy(plan->handle);
    plan->refusal = result;
    return result == CUFFT_ALLOC_FAILED ? outcome(result, "plan this transform") : OM_OK;
}

/* Waits for the device first, as queued work may still read the plan's tables. */
void destroy_oldest() {
    const Plan &plan = plans[--plan_count];
    if (plan.refusal != CUFFT_SUCCESS)
        return;
    int before = 0;
    cudaGetDevice(&before);
    cudaSetDevice(plan.device);
    cudaDeviceSynchronize();
    cufft.Destroy(plan.handle);
    cudaSetDevice(before);
}

om_status bring_to_front(const fft_library_step &step, int device) {
    int place = 0;
    while (place < plan_count &&
           (plans[place].device != device || memcmp(&plans[place].step, &step, sizeof step) != 0))
        place++;
    Plan plan = place < plan_count ? plans[place] : Plan{step, device, 0, 0, CUFFT_SUCCESS};
    if (place == plan_count) {
        OM_TRY(make_plan(&plan));
        if (plan_count == CACHED_PLANS)
            destroy_oldest();
        place = plan_count++;
    }
    memmove(plans + 1, plans, (size_t)place * sizeof plan);
    plans[0] = plan;
    return OM_OK;
}

cufftResult execute(const Plan &plan, void *out, void *in) {
    using Single = cufftComplex;
    using Double = cufftDoubleComplex;
    const int direction = plan.step.inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    switch (type_of(plan.step)) {
    case CUFFT_C2C:
        return cufft.ExecC2C(plan.handle, (Single *)in, (Single *)out, direction);
    case CUFFT_Z2Z:
        return cufft.ExecZ2Z(plan.handle, (Double *)in, (Double *)out, direction);
    case CUFFT_R2C:
        return cufft.ExecR2C(plan.handle, (float *)in, (Single *)out);
    case CUFFT_D2Z:
        return cufft.ExecD2Z(plan.handle, (double *)in, (Double *)out);
    case CUFFT_C2R:
        return cufft.ExecC2R(plan.handle, (Single *)in, (float *)out);
    default:
        return cufft.ExecZ2D(plan.handle, (Double *)in, (double *)out);
    }
}

om_status run_locked(om_place place, const fft_library_step &step, void *out, void *in) {
    if (!cufft.loaded)
        OM_TRY(load_library());
    OM_TRY(bring_to_front(step, place.device));
    const Plan &plan = plans[0];
    if (outcome(plan.refusal, "plan this transform") != OM_OK)
        return FFT_STEP_HAS_NO_PLAN;
    Scratch scratch(place);
    if (plan.work_bytes > 0) {
        char *work;
        OM_TRY(scratch.take((int64_t)plan.work_bytes, &work));
        OM_TRY(outcome(cufft.SetWorkArea(plan.handle, work), "use its work area"));
    }
    OM_TRY(outcome(cufft.SetStream(plan.handle, stream_of(place)), "use the stream"));
    return outcome(execute(plan, out, in), "run this transform");
}

} // namespace

om_status fft_step(om_place place, const fft_library_step *step, void *out, void *in) {
    pthread_mutex_lock(&mutex);
    const om_status status = run_locked(place, *step, out, in);
    pthread_mutex_unlock(&mutex);
    return status;
}

void fft_clear_cache() {
    pthread_mutex_lock(&mutex);
    while (plan_count > 0)
        destroy_oldest();
    pthread_mutex_unlock(&mutex);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_fft_step, om::fft_step);
OM_CUDA_EXPORT_PLAIN(om_cuda_fft_clear, om::fft_clear_cache);
