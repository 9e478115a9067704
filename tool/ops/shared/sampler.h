/* What the samplers of one distribution share. Most distributions have two operators: random_X has
 * scalar parameters, and sample_X has an input per parameter and draws a row per entry.
 *
 * Here the parameters of the distribution, such as a mean, are called its arguments. In an
 * operator's `params` they follow dtype and shape. */
#ifndef TOOL_OPS_SHARED_SAMPLER_H
#define TOOL_OPS_SHARED_SAMPLER_H

#include "model/operator.h"
#include "verify/samplers/distribution.h"

enum { MAX_ARGUMENTS = 2, FIRST_ARGUMENT = 2, OTHER_SETS = 3 };

typedef enum argument_range {
    ANY,
    NOT_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    NOT_BELOW_FIRST
} argument_range;

/* The dtype that must be able to hold an argument. */
typedef enum argument_fit {
    FITS_FLOAT64,
    FITS_DRAWS,      /* that of the draws, as for a location or a scale */
    FITS_ARITHMETIC, /* the one that the draws are made in: float32, unless they are float64 */
} argument_fit;

/* An operator's `context`. */
typedef struct sampler {
    distribution (*distribution_of)(om_dtype dtype, double first,
                                    double second); /* null for randint */
    int arguments;
    argument_range ranges[MAX_ARGUMENTS];
    /* Arguments for variants. Each differs from set to set by its sign or by a factor of 4, so one
     * set is far from a case's own in both arguments. */
    double sets[OTHER_SETS][MAX_ARGUMENTS];
    argument_fit fits[MAX_ARGUMENTS];
    bool is_interval;           /* draws lie from the first argument up to below the second */
    bool opperf_shows_defaults; /* the original's output has the arguments even at their defaults */
    bool opperf_counts_first;   /* it writes the list of first arguments as integers */
} sampler;

/* The functions of an op_def. */
bool sampler_describe_scalar(bench_case *c, fault *why);
bool sampler_describe_rows(bench_case *c, fault *why);
void sampler_fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed);
void sampler_check(const bench_case *c, readback *outputs, verdict *result);
void sampler_add_variants(const bench_case *c, variant_list *list);
json_t *sampler_opperf_inputs(const bench_case *c);

/* Adds the output that dtype and shape describe. */
bool sampler_add_output(bench_case *c, fault *why);

static inline const sampler *sampler_of(const bench_case *c) {
    return c->op->context;
}

static inline const char *sampler_argument(const bench_case *c, int argument) {
    return c->op->params[FIRST_ARGUMENT + argument].name;
}

static inline bool sampler_has_rows(const bench_case *c) {
    return param_is_list(&c->op->params[FIRST_ARGUMENT]);
}

#define DRAW_DTYPE_PARAM                                                         \
    {                                                                            \
        "dtype", PARAM_DTYPE, "float32", NAMES("float16", "float32", "float64"), \
            .meaning = "The type of the draws"                                   \
    }

#define SCALAR_ARGUMENT(name, fallback, its_meaning) \
    { name, PARAM_REAL, fallback, .keyword = true, .meaning = its_meaning }
#define ROW_ARGUMENT(name, its_meaning) \
    { name, PARAM_REALS, .meaning = its_meaning ", with one entry per row" }

/* The `params` and the functions of a random_ operator, for a sampler and its arguments. */
#define SCALAR_SAMPLER(of, ...)                                                        \
    (const param_def[]){DRAW_DTYPE_PARAM,                                              \
                        {"shape", PARAM_SHAPE, .meaning = "The shape of `out`"},       \
                        __VA_ARGS__,                                                   \
                        OUT_PARAM,                                                     \
                        {0}},                                                          \
        .context = &(of), .describe = sampler_describe_scalar, .check = sampler_check, \
        .add_variants = sampler_add_variants, .upstream.opperf_inputs = sampler_opperf_inputs

/* The same for a sample_ operator. */
#define ROW_SAMPLER(of, ...)                                                                     \
    (const param_def[]){DRAW_DTYPE_PARAM,                                                        \
                        {"shape", PARAM_SHAPE, .meaning = "The shape of one row's draws"},       \
                        __VA_ARGS__,                                                             \
                        {"rows", PARAM_INT, .optional = true,                                    \
                         .meaning = "The number of rows; the entries repeat cyclically to fill " \
                                    "them. By default, one row per entry"},                      \
                        OUT_PARAM,                                                               \
                        {0}},                                                                    \
        .context = &(of), .describe = sampler_describe_rows, .fill = sampler_fill,               \
        .check = sampler_check, .add_variants = sampler_add_variants,                            \
        .upstream.opperf_inputs = sampler_opperf_inputs

#define ROW_DEFINITION(scalar_form)               \
    "Row r of `out` is drawn as by `" scalar_form \
    "`, with entry r of each input. The inputs are float32, or float64 if the draws are."

/* For edge cases, after the arguments: each dtype, and for rows both long and short ones. */
#define SCALAR_FORMS \
    "shape: 3000, with: [{dtype: float16}, {dtype: float32, out: fresh}, {dtype: float64}]"
#define ROW_FORMS                                                                               \
    "with: [{shape: 3000, dtype: float16}, {shape: 2, rows: 1500, out: fresh}, {shape: 30x10, " \
    "dtype: float64}]"

#endif
