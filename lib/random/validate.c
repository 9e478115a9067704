/* The kernels find the first invalid pair of parameters (kernels/validate.c). This file shares that
 * search among the threads, and puts the fault into words. */
#include "random/validate.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/arith.h"
#include "core/parallel.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "random/dtype_limits.h"
#include "random/fault.h"
#include "random/params.h"

typedef struct validation {
    const om_request *request;
    const om_random_kernels *kernels;
    om_param_reader reader;
    om_interval allowed[2];
    int rank;
    int64_t shape[OM_MAX_RANK], elements; /* of the two parameters broadcast together */
    om_first_fault fault;
} validation;

void om_allowed_params(om_sampler sampler, om_dtype dtype, om_interval allowed[2]) {
    const double largest = om_limits_of(dtype)->largest;
    const om_interval location = {-largest, largest}, scale = {0, largest}, any_size = {0, DBL_MAX};
    allowed[0] = allowed[1] = any_size;
    if (sampler == OM_SAMPLE_UNIFORM)
        allowed[0] = allowed[1] = location;
    else if (sampler == OM_SAMPLE_NORMAL)
        allowed[0] = location, allowed[1] = scale;
    else if (sampler == OM_SAMPLE_EXPONENTIAL)
        allowed[0] = scale;
    else if (sampler == OM_SAMPLE_GAMMA) /* a shape only has to fit the working precision */
        allowed[0].most = dtype == OM_FLOAT64 ? DBL_MAX : FLT_MAX, allowed[1] = scale;
    else if (sampler == OM_SAMPLE_NEGATIVE_BINOMIAL)
        allowed[1] = (om_interval){DBL_TRUE_MIN, 1};
}

__extension__ typedef __int128 int128;

static int128 integer_at(const validation *work, const om_params *params, int k, int i) {
    const uint64_t bits = params[k].integer[i];
    return work->reader.operands[k].dtype == OM_UINT64 ? (int128)bits : (int128)(int64_t)bits;
}

static int count_valid_bounds(const validation *work, const om_params *params, int count) {
    const om_dtype dtype = work->request->out->dtype;
    const int digits = om_limits_of(dtype)->digits;
    const int128 end = (int128)1 << digits,
                 least = digits % 8 ? -end : 0; /* signed if 7, 15, ... */
    int i = 0;
    for (; i < count; i++) {
        const int128 low = integer_at(work, params, 0, i);
        const int128 high = integer_at(work, params, 1, i) + work->request->inclusive;
        if (low < least || low >= high || high > end)
            break;
    }
    return i;
}

/* A shortcut for contiguous float32 parameters, whose ranges can be found without widening them.
 * The rules are monotone, so they hold for all pairs if they hold at the four corners of the two
 * ranges. If this returns false, the pairs must still be checked one by one. */
static bool corners_are_valid(const validation *work, int64_t first, int count, om_params *params) {
    const om_sampler sampler = work->request->sampler;
    const om_limits *limits = &work->request->limits;
    if (sampler <= OM_SAMPLE_UNIFORM || count < OM_PARAM_PAD)
        return false;
    for (int k = 0; k < 2; k++) {
        const om_operand *operand = &work->reader.operands[k];
        const float *values = om_operand_span(operand, first, count);
        om_interval range;
        if (om_operand_is_constant(operand)) {
            om_operand_read(operand, 0, 1, &range.least, OM_FLOAT64);
            range.most = range.least;
        } else if (values && operand->dtype == OM_FLOAT32) {
            range = work->kernels->float_range(values, count);
            /* Strict limits allow a scale of 0, but not one just above it. */
            const bool is_scale = k == 1 || sampler == OM_SAMPLE_EXPONENTIAL;
            if (limits->strict && sampler < OM_SAMPLE_POISSON && is_scale && range.least == 0)
                return false;
        } else {
            return false;
        }
        for (int corner = 0; corner < OM_PARAM_PAD; corner++)
            params[k].real[corner] = corner >> k & 1 ? range.most : range.least;
    }
    return work->kernels->count_valid(sampler, limits, work->allowed, params, 4) == 4;
}

static void validate_batches(void *context, int64_t begin, int64_t end) {
    validation *work = context;
    const om_sampler sampler = work->request->sampler;
    const om_limits *limits = &work->request->limits;
    om_params params[2];
    for (int64_t first = begin * OM_BATCH; first < end * OM_BATCH; first += OM_BATCH) {
        const int count = (int)om_min(OM_BATCH, work->elements - first);
        if (corners_are_valid(work, first, count, params))
            continue;
        om_read_params(&work->reader, first, count, false, params);
        const int valid =
            sampler == OM_SAMPLE_RANDINT
                ? count_valid_bounds(work, params, count)
                : work->kernels->count_valid(sampler, limits, work->allowed, params, count);
        if (valid < count) {
            om_note_fault(&work->fault, first + valid);
            return;
        }
    }
}

typedef struct description {
    char text[224];
} description;

/* Text such as "scale[2, 0] is -1". The index is in the argument's own shape. */
static description describe(const validation *work, const om_params *params, int k) {
    const om_argument *argument = &work->request->arguments[k];
    const om_tensor *tensor = argument->tensor;
    int64_t joint = work->fault, own = 0, weight = 1;
    for (int back = 1; tensor && back <= tensor->rank; back++) {
        const int64_t length = tensor->shape[tensor->rank - back];
        own += joint % work->shape[work->rank - back] % length * weight;
        joint /= work->shape[work->rank - back];
        weight *= length;
    }
    char value[32];
    const int128 integer = integer_at(work, params, k, 0);
    if (work->request->sampler == OM_SAMPLE_RANDINT)
        snprintf(value, sizeof value, "%s%" PRIu64, integer < 0 ? "-" : "",
                 (uint64_t)(integer < 0 ? -integer : integer));
    else
        snprintf(value, sizeof value, "%.15g", params[k].real[0]);
    description result;
    snprintf(result.text, sizeof result.text, "%s%s is %s", argument->name,
             tensor ? om_format_index(tensor->rank, tensor->shape, own).text : "", value);
    return result;
}

static om_status refuse_value(const validation *work, const om_params *params, int k) {
    const om_interval allowed = work->allowed[k];
    const description what = describe(work, params, k);
    const double value = params[k].real[0];
    if (allowed.least > 0)
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s; it must be above 0 and at most 1", what.text);
    if (!(value >= -DBL_MAX && value <= DBL_MAX))
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s; it must be finite", what.text);
    if (value < 0 && allowed.least == 0)
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s; it must not be negative", what.text);
    return OM_FAIL(OM_ERROR_ARGUMENT, "%s, which %s cannot hold", what.text,
                   om_dtype_name(work->request->out->dtype));
}

__attribute__((cold, noinline)) static om_status refuse(const validation *work) {
    const om_sampler sampler = work->request->sampler;
    const om_dtype dtype = work->request->out->dtype;
    om_params params[2];
    om_read_params(&work->reader, work->fault, 1, false, params);
    for (int k = 0; k < 2 && sampler != OM_SAMPLE_RANDINT; k++)
        if (!(params[k].real[0] >= work->allowed[k].least &&
              params[k].real[0] <= work->allowed[k].most))
            return refuse_value(work, params, k);

    const bool inclusive = work->request->inclusive;
    const char *rule = "counts could be too large for ", *subject = om_dtype_name(dtype);
    if (sampler == OM_SAMPLE_RANDINT &&
        integer_at(work, params, 0, 0) >= integer_at(work, params, 1, 0) + inclusive)
        rule = inclusive ? "low must not exceed " : "low must be less than ", subject = "high";
    else if (sampler == OM_SAMPLE_RANDINT)
        rule = "that range does not fit ";
    else if (work->kernels->count_valid(sampler, om_limits_of(dtype), work->allowed, params, 1))
        rule = sampler < OM_SAMPLE_POISSON ? "draws would lie too close together for "
                                           : "counts could be too large to be exact in ";
    else if (sampler == OM_SAMPLE_UNIFORM && params[0].real[0] > params[1].real[0])
        rule = "low must not exceed ", subject = "high";
    else if (sampler == OM_SAMPLE_UNIFORM)
        rule = "that interval holds no ";
    else if (sampler < OM_SAMPLE_POISSON)
        rule = "draws could be too large for ";
    else if (om_limits_of(dtype)->largest > 0x1p63)
        rule = "counts could exceed ", subject = "2^63";
    const bool two = work->request->arguments[1].name;
    return OM_FAIL(OM_ERROR_ARGUMENT, "%s%s%s; %s%s", describe(work, params, 0).text,
                   two ? " and " : "", two ? describe(work, params, 1).text : "", rule, subject);
}

/* The shape of the two parameters broadcast together. An axis along which neither varies gets
 * length 1, as it needs checking only once. */
static void set_joint_shape(validation *work) {
    const om_argument *arguments = work->request->arguments;
    work->rank = arguments[0].tensor || arguments[1].tensor ? work->request->out->rank : 0;
    work->elements = 1;
    for (int back = 1; back <= work->rank; back++) {
        int64_t length = 1;
        for (int k = 0; k < 2; k++) {
            const om_tensor *tensor = arguments[k].tensor;
            const int axis = tensor ? tensor->rank - back : -1;
            if (axis >= 0 && tensor->shape[axis] != 1 &&
                (tensor->strides[axis] || !tensor->shape[axis]))
                length = tensor->shape[axis];
        }
        work->shape[work->rank - back] = length;
        work->elements *= length;
    }
}

om_status om_check_params(const om_request *request, const om_random_kernels *kernels) {
    validation work;
    work.request = request;
    work.kernels = kernels;
    set_joint_shape(&work);
    if (work.elements == 0 || request->sampler == OM_SAMPLE_BITS)
        return OM_OK;
    atomic_init(&work.fault, INT64_MAX);
    om_allowed_params(request->sampler, request->out->dtype, work.allowed);
    om_param_reader_init(&work.reader, request, kernels, work.rank, work.shape);
    om_parallel_for(om_ceil_div(work.elements, OM_BATCH),
                    om_grain(OM_GRAIN_RANDOM_ELEMENTS) / OM_BATCH, validate_batches, &work);
    return work.fault == INT64_MAX ? OM_OK : refuse(&work);
}
