/* The public functions for categorical draws and their backward pass. Each checks its arguments,
 * and then runs on the CPU (draw.c, backward.c) or the GPU. */
#include <inttypes.h>
#include <opmark/scan.h>

#include "core/cuda.h"
#include "core/dtype.h"
#include "core/status.h"
#include "random/categorical/backward.h"
#include "random/categorical/draw.h"
#include "random/dtype_limits.h"

static om_status check_log_probs(const om_tensor *log_probs, const om_tensor *out,
                                 const om_extent *probs_extent, const om_extent *out_extent) {
    om_extent extent;
    OM_TRY(om_check_output(log_probs, "log_probs", &extent));
    OM_TRY(om_check_same_device(log_probs, "log_probs", out, "out"));
    if (!om_dtype_is_float(log_probs->dtype))
        return OM_FAIL(OM_ERROR_DTYPE, "log_probs is %s; it must be a float type",
                       om_dtype_name(log_probs->dtype));
    OM_TRY(om_check_shape(log_probs, "log_probs", out->rank, out->shape));
    OM_TRY(om_check_disjoint(&extent, "log_probs", probs_extent, "probs"));
    return om_check_disjoint(&extent, "log_probs", out_extent, "out");
}

static om_status check_classes_fit(int64_t classes, om_dtype dtype) {
    const int digits = om_limits_of(dtype)->digits;
    if (digits > 62 || classes - om_dtype_is_float(dtype) <= (int64_t)1 << digits)
        return OM_OK;
    return OM_FAIL(OM_ERROR_ARGUMENT, "probs has %" PRId64 " classes, which %s cannot tell apart",
                   classes, om_dtype_name(dtype));
}

static om_status run_on_gpu(const om_rng *rng, const om_weights *weights, const om_tensor *probs,
                            const om_tensor *out, const om_tensor *log_probs) {
    const int device = probs->device.index;
    om_tensor sums;
    OM_TRY(om_tensor_init(&sums, NULL, OM_FLOAT64, probs->rank, probs->shape, NULL));
    sums.device = probs->device;
    OM_TRY(om_cuda_alloc(device, (size_t)om_tensor_elements(probs) * sizeof(double), &sums.data));
    const om_categorical_problem problem = {
        .probs = probs,
        .draws = out,
        .log_probs = log_probs,
        .classes = weights->classes,
        .per_row = weights->draws,
        .philox = om_philox_for_call(rng),
        .running_sums = sums.data,
        .allowed = om_allowed_sums(probs->dtype, weights->classes, log_probs)};
    om_status status = om_cumsum(&sums, probs, -1, 0);
    if (status == OM_OK)
        status = OM_CUDA_CALL(om_cuda_categorical, device, &problem);
    om_cuda_free(device, sums.data);
    return status;
}

om_status om_random_categorical(om_rng *rng, const om_tensor *probs, const om_tensor *out,
                                const om_tensor *log_probs) {
    if (!rng)
        return OM_FAIL(OM_ERROR_ARGUMENT, "rng is null");
    om_weights weights;
    om_extent probs_extent, out_extent;
    OM_TRY(om_check_rows(probs, out, "out", &weights, &probs_extent, &out_extent));
    OM_TRY(om_check_writable(out, "out"));
    OM_TRY(om_check_disjoint(&out_extent, "out", &probs_extent, "probs"));
    OM_TRY(check_classes_fit(weights.classes, out->dtype));
    if (log_probs)
        OM_TRY(check_log_probs(log_probs, out, &probs_extent, &out_extent));
    if (!om_on_gpu(out))
        OM_TRY(om_check_weights(probs, &weights, log_probs != NULL));
    if (out_extent.elements == 0)
        OM_TRY(om_use_method("empty"));
    else if (om_on_gpu(out))
        OM_TRY(run_on_gpu(rng, &weights, probs, out, log_probs));
    else
        OM_TRY(om_draw_classes(om_philox_for_call(rng), &weights, out, log_probs));
    rng->position++;
    return OM_OK;
}

static om_status check_gradient(const om_tensor *gradient, const char *name, const om_tensor *like,
                                om_extent *extent) {
    OM_TRY(om_check_input(gradient, name, extent));
    OM_TRY(om_check_same_device(gradient, name, like, "probs"));
    if (!om_dtype_is_float(gradient->dtype))
        return OM_FAIL(OM_ERROR_DTYPE, "%s is %s; it must be a float type", name,
                       om_dtype_name(gradient->dtype));
    return om_check_shape(gradient, name, like->rank, like->shape);
}

om_status om_random_categorical_backward(const om_tensor *grad, const om_tensor *probs,
                                         const om_tensor *draws, const om_tensor *grad_probs) {
    om_weights weights;
    om_extent probs_extent, draws_extent, grad_extent, extent;
    OM_TRY(om_check_rows(probs, draws, "draws", &weights, &probs_extent, &draws_extent));
    OM_TRY(check_gradient(grad, "grad", draws, &grad_extent));
    OM_TRY(check_gradient(grad_probs, "grad_probs", probs, &extent));
    OM_TRY(om_check_writable(grad_probs, "grad_probs"));
    OM_TRY(om_check_disjoint(&extent, "grad_probs", &grad_extent, "grad"));
    OM_TRY(om_check_disjoint(&extent, "grad_probs", &probs_extent, "probs"));
    OM_TRY(om_check_disjoint(&extent, "grad_probs", &draws_extent, "draws"));
    if (extent.elements == 0)
        return om_use_method("empty");
    if (om_on_gpu(probs)) {
        const om_categorical_problem problem = {.probs = probs,
                                                .draws = draws,
                                                .log_probs = grad,
                                                .grad_probs = grad_probs,
                                                .classes = weights.classes,
                                                .per_row = weights.draws};
        return OM_CUDA_CALL(om_cuda_categorical_backward, probs->device.index, &problem);
    }
    OM_TRY(om_check_weights(probs, &weights, false));
    return om_sum_gradients(&weights, grad, draws, grad_probs);
}
