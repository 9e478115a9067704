/* The public samplers, other than the categorical ones. Each checks its tensors here and its
 * parameters' values in validate.c, and then runs on the CPU (run.c) or the GPU. */
#include <opmark/random.h>

#include "core/cuda.h"
#include "core/dtype.h"
#include "core/status.h"
#include "core/tensor.h"
#include "random/dispatch.h"
#include "random/dtype_limits.h"
#include "random/run.h"
#include "random/validate.h"

static om_status check_out_dtype(om_sampler sampler, om_dtype dtype) {
    const bool integer = sampler <= OM_SAMPLE_RANDINT, count = sampler >= OM_SAMPLE_POISSON;
    if (om_dtype_is_integer(dtype) ? integer || count : om_dtype_is_float(dtype) && !integer)
        return OM_OK;
    return OM_FAIL(OM_ERROR_DTYPE, "out is %s; it must be %s type", om_dtype_name(dtype),
                   integer ? "an integer"
                   : count ? "a float or integer"
                           : "a float");
}

static bool broadcasts(const om_tensor *tensor, const om_tensor *out) {
    bool fits = tensor->rank <= out->rank;
    for (int axis = 0; fits && axis < tensor->rank; axis++)
        fits = tensor->shape[axis] == 1 ||
               tensor->shape[axis] == out->shape[axis + out->rank - tensor->rank];
    return fits;
}

static om_status check_argument(const om_request *request, const om_argument *argument,
                                const om_extent *out_extent) {
    const om_tensor *tensor = argument->tensor, *out = request->out;
    om_extent extent;
    OM_TRY(om_check_input(tensor, argument->name, &extent));
    OM_TRY(om_check_same_device(tensor, argument->name, out, "out"));
    const bool integer = request->sampler == OM_SAMPLE_RANDINT;
    if (integer ? !om_dtype_is_integer(tensor->dtype) : om_dtype_is_complex(tensor->dtype))
        return OM_FAIL(OM_ERROR_DTYPE, "%s is %s; it must be %s type", argument->name,
                       om_dtype_name(tensor->dtype), integer ? "an integer" : "a real");
    if (!broadcasts(tensor, out))
        return OM_FAIL(OM_ERROR_SHAPE, "%s has shape %s, which does not broadcast to %s",
                       argument->name, om_format_shape(tensor->rank, tensor->shape).text,
                       om_format_shape(out->rank, out->shape).text);
    return om_check_disjoint(out_extent, "out", &extent, argument->name);
}

/* Checks the dtypes, shapes and memory of the tensors, and counts the output's elements. */
static om_status check_tensors(const om_request *request, int64_t *elements) {
    om_extent extent;
    OM_TRY(om_check_output(request->out, "out", &extent));
    OM_TRY(check_out_dtype(request->sampler, request->out->dtype));
    for (int k = 0; k < 2; k++)
        if (request->arguments[k].tensor)
            OM_TRY(check_argument(request, &request->arguments[k], &extent));
    *elements = extent.elements;
    return OM_OK;
}

static om_status run_on_gpu(const om_request *request, om_philox philox) {
    const om_tensor *out = request->out;
    om_draw_problem problem = {.request = *request, .philox = philox};
    om_allowed_params(request->sampler, out->dtype, problem.allowed);
    return OM_CUDA_CALL(om_cuda_draw, out->device.index, &problem);
}

/* Under strict limits, a float type holds counts only as far as it holds every whole number. */
static om_limits limits_for(om_sampler sampler, om_dtype dtype, bool strict) {
    om_limits limits = *om_limits_of(dtype);
    limits.strict = strict;
    if (strict && sampler >= OM_SAMPLE_POISSON && om_dtype_is_float(dtype))
        limits.largest = (double)((int64_t)1 << limits.digits);
    return limits;
}

/* Options of sample(). */
enum { STRICT = 1, INCLUSIVE = 2 };

static om_status sample(om_rng *rng, om_sampler sampler, om_argument first, om_argument second,
                        const om_tensor *out, unsigned options) {
    if (!rng)
        return OM_FAIL(OM_ERROR_ARGUMENT, "rng is null");
    const om_philox philox = om_philox_for_call(rng);
    om_request request = {.sampler = sampler,
                          .arguments = {first, second},
                          .out = out,
                          .inclusive = options & INCLUSIVE};
    const om_random_kernels *kernels;
    int64_t elements = 0;
    OM_TRY(om_random_get_kernels(&kernels));
    OM_TRY(check_tensors(&request, &elements));
    request.limits = limits_for(sampler, out->dtype, options & STRICT);
    if (!om_on_gpu(out) || (!first.tensor && !second.tensor))
        OM_TRY(om_check_params(&request, kernels));
    if (elements == 0)
        OM_TRY(om_use_method("empty"));
    else if (om_on_gpu(out))
        OM_TRY(run_on_gpu(&request, philox));
    else
        OM_TRY(om_run_request(&request, kernels, philox, elements));
    rng->position++;
    return OM_OK;
}

static const om_argument NONE;

static om_status sample_reals(om_rng *rng, om_distribution distribution, om_param first,
                              om_param second, const om_tensor *out, bool strict) {
    static const struct {
        om_sampler sampler;
        const char *first, *second;
    } forms[] = {
        [OM_RANDOM_UNIFORM] = {OM_SAMPLE_UNIFORM, "low", "high"},
        [OM_RANDOM_NORMAL] = {OM_SAMPLE_NORMAL, "loc", "scale"},
        [OM_RANDOM_EXPONENTIAL] = {OM_SAMPLE_EXPONENTIAL, "scale", NULL},
        [OM_RANDOM_GAMMA] = {OM_SAMPLE_GAMMA, "shape", "scale"},
        [OM_RANDOM_POISSON] = {OM_SAMPLE_POISSON, "lam", NULL},
        [OM_RANDOM_NEGATIVE_BINOMIAL] = {OM_SAMPLE_NEGATIVE_BINOMIAL, "k", "p"},
        [OM_RANDOM_GENERALIZED_NEGATIVE_BINOMIAL] = {OM_SAMPLE_GENERALIZED, "mu", "alpha"},
    };
    if ((unsigned)distribution >= sizeof forms / sizeof *forms)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the distribution %d is unknown", (int)distribution);
    const om_argument a = {forms[distribution].first, first.tensor, {.real = first.value}};
    const om_argument b = {forms[distribution].second, second.tensor, {.real = second.value}};
    return sample(rng, forms[distribution].sampler, a, b.name ? b : NONE, out, strict ? STRICT : 0);
}

static om_argument integer(const char *name, om_int_param param) {
    return (om_argument){name, param.tensor, {.integer = param.value}};
}

om_status om_random_bits(om_rng *rng, const om_tensor *out) {
    return sample(rng, OM_SAMPLE_BITS, NONE, NONE, out, 0);
}

om_status om_random_randint(om_rng *rng, om_int_param low, om_int_param high,
                            const om_tensor *out) {
    return sample(rng, OM_SAMPLE_RANDINT, integer("low", low), integer("high", high), out, 0);
}

om_status om_random_randint_inclusive(om_rng *rng, om_int_param low, om_int_param high,
                                      const om_tensor *out) {
    return sample(rng, OM_SAMPLE_RANDINT, integer("low", low), integer("high", high), out,
                  INCLUSIVE);
}

om_status om_random_uniform(om_rng *rng, om_param low, om_param high, const om_tensor *out) {
    return sample_reals(rng, OM_RANDOM_UNIFORM, low, high, out, false);
}

om_status om_random_normal(om_rng *rng, om_param loc, om_param scale, const om_tensor *out) {
    return sample_reals(rng, OM_RANDOM_NORMAL, loc, scale, out, false);
}

om_status om_random_exponential(om_rng *rng, om_param scale, const om_tensor *out) {
    return sample_reals(rng, OM_RANDOM_EXPONENTIAL, scale, (om_param){0}, out, false);
}

om_status om_random_gamma(om_rng *rng, om_param shape, om_param scale, const om_tensor *out) {
    return sample_reals(rng, OM_RANDOM_GAMMA, shape, scale, out, false);
}

om_status om_random_poisson(om_rng *rng, om_param lam, const om_tensor *out) {
    return sample_reals(rng, OM_RANDOM_POISSON, lam, (om_param){0}, out, false);
}

om_status om_random_negative_binomial(om_rng *rng, om_param k, om_param p, const om_tensor *out) {
    return sample_reals(rng, OM_RANDOM_NEGATIVE_BINOMIAL, k, p, out, false);
}

om_status om_random_generalized_negative_binomial(om_rng *rng, om_param mu, om_param alpha,
                                                  const om_tensor *out) {
    return sample_reals(rng, OM_RANDOM_GENERALIZED_NEGATIVE_BINOMIAL, mu, alpha, out, false);
}

om_status om_random_strict(om_rng *rng, om_distribution distribution, om_param first,
                           om_param second, const om_tensor *out) {
    return sample_reals(rng, distribution, first, second, out, true);
}
