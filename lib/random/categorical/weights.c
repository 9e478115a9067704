#include "random/categorical/weights.h"

#include <float.h>

#include "core/arith.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "random/dispatch.h"
#include "random/dtype_limits.h"
#include "random/fault.h"

/* Very long rows take this many classes per group, which keeps the memory for their running sums
 * under 1% of the weights'. */
enum { LARGE_GROUP = 1024 };

om_status om_check_rows(const om_tensor *probs, const om_tensor *draws, const char *draws_name,
                        om_weights *weights, om_extent *probs_extent, om_extent *draws_extent) {
    const om_random_kernels *kernels;
    OM_TRY(om_random_get_kernels(&kernels));
    OM_TRY(om_check_input(probs, "probs", probs_extent));
    OM_TRY(om_check_input(draws, draws_name, draws_extent));
    OM_TRY(om_check_same_device(draws, draws_name, probs, "probs"));
    if (om_dtype_is_complex(probs->dtype))
        return OM_FAIL(OM_ERROR_DTYPE, "probs is %s; it must be a real type",
                       om_dtype_name(probs->dtype));
    if (!om_dtype_is_integer(draws->dtype) && !om_dtype_is_float(draws->dtype))
        return OM_FAIL(OM_ERROR_DTYPE, "%s is %s; it must be a float or integer type", draws_name,
                       om_dtype_name(draws->dtype));
    const int leading = probs->rank - 1;
    if (leading < 0 || probs->shape[leading] == 0)
        return OM_FAIL(OM_ERROR_SHAPE, "probs has shape %s; it needs a last axis of classes",
                       om_format_shape(probs->rank, probs->shape).text);
    bool fits = draws->rank >= leading;
    for (int axis = 0; fits && axis < leading; axis++)
        fits = draws->shape[axis] == probs->shape[axis];
    if (!fits)
        return OM_FAIL(OM_ERROR_SHAPE,
                       "%s has shape %s, which must start with the %s rows of probs", draws_name,
                       om_format_shape(draws->rank, draws->shape).text,
                       om_format_shape(leading, probs->shape).text);

    weights->classes = probs->shape[leading];
    weights->rows = probs_extent->elements / weights->classes;
    weights->draws = weights->rows ? draws_extent->elements / weights->rows : 0;
    weights->group =
        weights->classes / OM_SMALL_GROUP < OM_MAX_TABULATED ? OM_SMALL_GROUP : LARGE_GROUP;
    if (weights->rows > 0)
        om_operand_init(&weights->operand, kernels, probs);
    return OM_OK;
}

const double *om_weights_at(const om_weights *weights, om_window *window, int64_t first,
                            int count) {
    if (first < window->first || first + count > window->end) {
        const int64_t left = weights->rows * weights->classes - first;
        const int read = weights->classes <= OM_BATCH ? (int)om_min(OM_BATCH, left) : count;
        om_operand_read(&weights->operand, first, read, window->values, OM_FLOAT64);
        window->first = first;
        window->end = first + read;
    }
    return window->values + (first - window->first);
}

double om_sum_row(const om_weights *weights, om_window *window, int64_t row, double *ends) {
    double sum = 0, unwanted[OM_BATCH / OM_SMALL_GROUP];
    for (int64_t done = 0; done < weights->classes; done += OM_BATCH) {
        const int count = (int)om_min(OM_BATCH, weights->classes - done);
        const double *values = om_weights_at(weights, window, row * weights->classes + done, count);
        sum = weights->operand.kernels->sum_groups(values, count, weights->group, sum,
                                                   ends ? ends + done / weights->group : unwanted);
    }
    return sum;
}

typedef struct validation {
    const om_weights *weights;
    om_interval sums; /* that are allowed */
    om_first_fault row;
} validation;

static void validate_rows(void *context, int64_t begin, int64_t end) {
    validation *work = context;
    om_window window;
    window.first = window.end = 0;
    const om_weights *weights = work->weights;
    const int together = om_rows_together(weights), classes = (int)weights->classes;
    double totals[OM_BATCH];
    for (int64_t row = begin; row < end; row += together) {
        const int rows = (int)om_min(together, end - row);
        if (together > 1)
            weights->operand.kernels->sum_rows(
                om_weights_at(weights, &window, row * classes, rows * classes), rows, classes,
                totals);
        else
            totals[0] = om_sum_row(weights, &window, row, NULL);
        for (int k = 0; k < rows; k++) {
            if (!(totals[k] > 0 && totals[k] >= work->sums.least && totals[k] <= work->sums.most)) {
                om_note_fault(&work->row, row + k);
                return;
            }
        }
    }
}

__attribute__((cold)) static om_status refuse_row(const om_tensor *probs, const om_weights *weights,
                                                  int64_t row) {
    om_window window;
    window.first = window.end = 0;
    for (int64_t at = row * weights->classes; at < (row + 1) * weights->classes; at++) {
        const double weight = *om_weights_at(weights, &window, at, 1);
        if (!(weight >= 0 && weight <= DBL_MAX))
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "probs%s is %.15g; it must be finite and not negative",
                           om_format_index(probs->rank, probs->shape, at).text, weight);
    }
    const double total = om_sum_row(weights, &window, row, NULL);
    return OM_FAIL(OM_ERROR_ARGUMENT, "the weights of probs%s sum to %.9g%s",
                   om_format_index(probs->rank - 1, probs->shape, row).text, total,
                   total > 0 && total <= DBL_MAX ? "; for log-probabilities they must sum to 1"
                                                 : "");
}

/* The sums that count as 1. Each weight may have been rounded a few times, or be subnormal. And
 * the weights may have been divided by a total that was summed in float32, even if they are
 * float64. */
static om_interval sums_near_one(om_dtype dtype, int64_t classes) {
    enum { ROUNDINGS = 8, MAX_SUMMED = 1 << 17 }; /* so summing accounts for 2^-7 at most */
    if (!om_dtype_is_float(dtype))
        return (om_interval){1, 1};
    const om_limits *limits = om_limits_of(dtype);
    const double roundoff = 1 / (double)(1 << om_min(limits->digits, FLT_MANT_DIG));
    const double summing = (double)om_min(classes, MAX_SUMMED) * 0x1p-24;
    const double error = roundoff * (ROUNDINGS + (double)classes * limits->least_normal) + summing;
    return (om_interval){1 - error, 1 + error};
}

om_interval om_allowed_sums(om_dtype dtype, int64_t classes, bool normalised) {
    return normalised ? sums_near_one(dtype, classes) : (om_interval){0, DBL_MAX};
}

om_status om_check_weights(const om_tensor *probs, const om_weights *weights, bool normalised) {
    validation work = {weights, om_allowed_sums(probs->dtype, weights->classes, normalised),
                       INT64_MAX};
    om_parallel_for(weights->rows, 2 * om_grain(OM_GRAIN_RANDOM_ELEMENTS) / (weights->classes + 32),
                    validate_rows, &work);
    return work.row == INT64_MAX ? OM_OK : refuse_row(probs, weights, work.row);
}
