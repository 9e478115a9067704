#include "ops/shared/sampler.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "model/case.h"
#include "model/elements.h"
#include "verify/samplers/fit.h"

/* The arguments, which the rows take in turn, starting again after `period` rows. */
typedef struct arguments {
    int period;
    double values[MAX_ARGUMENTS][OM_MAX_RANK];
} arguments;

static om_dtype input_dtype(const bench_case *c) {
    return case_dtype(c, "dtype") == OM_FLOAT64 ? OM_FLOAT64 : OM_FLOAT32;
}

static arguments arguments_as_given(const bench_case *c) {
    arguments given = {1};
    for (int k = 0; k < sampler_of(c)->arguments; k++)
        if (sampler_has_rows(c))
            given.period = case_reals(c, sampler_argument(c, k), given.values[k]);
        else
            given.values[k][0] = case_real(c, sampler_argument(c, k));
    return given;
}

/* As a backend receives them: rounded to the dtype of its inputs. */
static arguments arguments_of(const bench_case *c) {
    arguments given = arguments_as_given(c);
    for (int k = 0; sampler_has_rows(c) && k < MAX_ARGUMENTS; k++)
        for (int row = 0; row < given.period; row++)
            given.values[k][row] = rounded_to(input_dtype(c), given.values[k][row]);
    return given;
}

static distribution distribution_at(const bench_case *c, const arguments *given, int row) {
    return sampler_of(c)->distribution_of(case_dtype(c, "dtype"), given->values[0][row],
                                          given->values[1][row]);
}

/* Such as "sigma[1] is -2". */
static fault argument_is(const bench_case *c, int argument, int row) {
    fault text;
    fault_set(&text, "%s%s is %s", sampler_argument(c, argument),
              sampler_has_rows(c) ? text_short("[%d]", row).text : "",
              text_of_real(arguments_as_given(c).values[argument][row]).text);
    return text;
}

/* Returns the rule that a value breaks, or null. */
static const char *unmet(argument_range of, double value, double first) {
    if (of == NOT_NEGATIVE && value < 0)
        return "at least 0";
    if (of == POSITIVE && value <= 0)
        return "above 0";
    if (of == PROBABILITY && (value <= 0 || value > 1))
        return "above 0 and at most 1";
    return of == NOT_BELOW_FIRST && value < first ? "at least as large as low" : NULL;
}

static double largest_of(om_dtype dtype) {
    return dtype == OM_FLOAT16 ? 65504 : dtype == OM_FLOAT32 ? FLT_MAX : DBL_MAX;
}

static om_dtype dtype_to_hold(const bench_case *c, int argument) {
    const argument_fit fit = sampler_of(c)->fits[argument];
    return fit == FITS_DRAWS        ? case_dtype(c, "dtype")
           : fit == FITS_ARITHMETIC ? input_dtype(c)
                                    : OM_FLOAT64;
}

/* Such as "low is 1 and high is 2". */
static fault arguments_are(const bench_case *c, int row) {
    const bool two = sampler_of(c)->arguments > 1;
    fault text;
    fault_set(&text, "%s%s%s", argument_is(c, 0, row).text, two ? " and " : "",
              two ? argument_is(c, 1, row).text : "");
    return text;
}

/* Refuses at least what libopmark does, so that no case that is accepted can fail on its values. */
static bool check_row(bench_case *c, const arguments *given, int row, fault *why) {
    const sampler *of = sampler_of(c);
    for (int k = 0; k < of->arguments; k++) {
        const double value = given->values[k][row];
        const char *need = unmet(of->ranges[k], value, given->values[0][row]);
        if (isinf(value))
            return REFUSE(why, "%s, which its input of float32 cannot hold",
                          argument_is(c, k, row).text);
        if (need)
            return REFUSE(why, "%s, but must be %s", argument_is(c, k, row).text, need);
        if (fabs(value) > largest_of(dtype_to_hold(c, k)))
            return REFUSE(why, "%s, which %s cannot hold", argument_is(c, k, row).text,
                          om_dtype_name(dtype_to_hold(c, k)));
    }
    const distribution drawn = distribution_at(c, given, row);
    const om_dtype dtype = case_dtype(c, "dtype");
    const double low = given->values[0][row], high = given->values[1][row];
    if (of->is_interval && low < high && rounded_up_to(dtype, low) >= high)
        return REFUSE(why, "%s, an interval that holds no %s", arguments_are(c, row).text,
                      om_dtype_name(dtype));
    const double largest = drawn.whole ? fmin(largest_of(dtype), 0x1p63) : largest_of(dtype);
    /* An unbounded tail must stay a little below the dtype's end, or rounding could overflow. */
    const double limit = of->is_interval ? largest : largest * (1 - 0x1p-18);
    if (!(-drawn.lowest <= limit && drawn.highest <= limit &&
          isfinite(drawn.highest - drawn.lowest)))
        return REFUSE(why, "%s, so draws could be too large for %s", arguments_are(c, row).text,
                      largest == 0x1p63 ? "a count" : om_dtype_name(dtype));
    c->degenerate |= drawn.constant;
    return true;
}

static bool check_rows(bench_case *c, fault *why) {
    const arguments given = arguments_of(c);
    for (int row = 0; row < given.period; row++)
        if (!check_row(c, &given, row, why))
            return false;
    return true;
}

static bool add_draws(bench_case *c, int rank, const int64_t *shape, fault *why) {
    c->limit = LIMIT_FILL;
    return case_add_tensor(
        c, &(tensor_spec){"out", TENSOR_OUTPUT, case_dtype(c, "dtype"), rank, shape}, why);
}

bool sampler_add_output(bench_case *c, fault *why) {
    int64_t shape[OM_MAX_RANK];
    const int rank = case_ints(c, "shape", shape);
    return add_draws(c, rank, shape, why);
}

bool sampler_describe_scalar(bench_case *c, fault *why) {
    return check_rows(c, why) && sampler_add_output(c, why);
}

bool sampler_describe_rows(bench_case *c, fault *why) {
    const int count = sampler_of(c)->arguments;
    double unused[OM_MAX_RANK];
    const int period = case_reals(c, sampler_argument(c, 0), unused);
    const int last = case_reals(c, sampler_argument(c, count - 1), unused);
    if (last != period)
        return REFUSE(why, "%s has %d entries, but %s has %d", sampler_argument(c, 0), period,
                      sampler_argument(c, 1), last);
    if (period == 0)
        return REFUSE(why, "%s needs at least one entry", sampler_argument(c, 0));
    int64_t shape[OM_MAX_RANK + 1] = {case_has(c, "rows") ? case_int(c, "rows") : period};
    if (shape[0] < period)
        return REFUSE(why, "rows is %" PRId64 ", but %s has %d entries", shape[0],
                      sampler_argument(c, 0), period);
    if (shape[0] == period)
        json_object_del(c->params, "rows");
    const int rank = 1 + case_ints(c, "shape", shape + 1);
    if (rank > OM_MAX_RANK)
        return REFUSE(why, "shape has %d axes, which leaves none for the rows", rank - 1);
    if (!check_rows(c, why))
        return false;
    for (int k = 0; k < count; k++)
        if (!case_add_tensor(
                c, &(tensor_spec){sampler_argument(c, k), TENSOR_INPUT, input_dtype(c), 1, shape},
                why))
            return false;
    return add_draws(c, rank, shape, why);
}

void sampler_fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    (void)seed;
    const arguments given = arguments_of(c);
    const om_tensor *view = &c->inputs[input].view;
    const int64_t size = (int64_t)om_dtype_size(view->dtype);
    static double values[WINDOW + OM_MAX_RANK];
    for (int64_t k = 0; k < window_at(0, count) + given.period; k++)
        values[k] = given.values[input][k % given.period];
    for (int64_t at = first; at < first + count; at += WINDOW)
        elements_from_reals(view->dtype, values + at % given.period, window_at(at, first + count),
                            (char *)view->data + at * size);
}

void sampler_check(const bench_case *c, readback *outputs, verdict *result) {
    const arguments given = arguments_of(c);
    distribution distributions[OM_MAX_RANK];
    for (int row = 0; row < given.period; row++)
        distributions[row] = distribution_at(c, &given, row);
    const om_tensor *view = &c->outputs[0].view;
    const int64_t rows = sampler_has_rows(c) ? view->shape[0] : 1;
    const draws all = {outputs, view, rows, c->elements / rows};
    fit_distributions(&all, distributions, given.period, result);
}
