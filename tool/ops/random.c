/* random_X draws with scalar parameters; sample_X draws a row for each entry of its inputs. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/variant_list.h"
#include "ops/shared/draw_count.h"
#include "verify/samplers/fit.h"
#include "verify/samplers/precision.h"

enum { MAX_ARGUMENTS = 2, FIRST_ARGUMENT = 2 /* after dtype and shape */, PROBE_SETS = 3 };

typedef enum domain { ANY, NOT_NEGATIVE, POSITIVE, PROBABILITY, NOT_BELOW_FIRST } domain;

typedef struct family {
    law (*law_of)(om_dtype dtype, double first, double second);
    int arguments;
    domain domains[MAX_ARGUMENTS];
    /* Arguments for variants. Each differs from set to set by its sign or a factor of 4, so one set
     * is far from a case's own in both. */
    double sets[PROBE_SETS][MAX_ARGUMENTS];
} family;

static law exponential_law(om_dtype dtype, double rate, double unused) {
    (void)unused;
    return law_gamma(dtype, 1, 1 / rate);
}

static law poisson_law(om_dtype dtype, double mean, double unused) {
    (void)unused;
    return law_poisson(dtype, mean);
}

static law negative_binomial_law(om_dtype dtype, double successes, double p) {
    return law_gamma_poisson(dtype, successes, (1 - p) / p);
}

static law generalized_law(om_dtype dtype, double mean, double dispersion) {
    return dispersion * mean < 0x1p-60
               ? law_poisson(dtype, mean)
               : law_gamma_poisson(dtype, 1 / dispersion, dispersion * mean);
}

/* The uniform widths are powers of 2, so that low + width * u does not round up to high. */
static const family uniform = {
    law_uniform, 2, {ANY, NOT_BELOW_FIRST}, {{-3.5, 0.5}, {-14, 2}, {-120, 8}}};
static const family normal = {law_normal, 2, {ANY, NOT_NEGATIVE}, {{-3, 0.25}, {5, 3}, {20, 12}}};
static const family gamma_family = {
    law_gamma, 2, {NOT_NEGATIVE, NOT_NEGATIVE}, {{0.625, 3}, {2.5, 0.25}, {10, 12}}};
static const family exponential = {exponential_law, 1, {POSITIVE}, {{0.25}, {3}, {12}}};
static const family poisson = {poisson_law, 1, {NOT_NEGATIVE}, {{0.5}, {4}, {16}}};
static const family negative_binomial = {
    negative_binomial_law, 2, {NOT_NEGATIVE, PROBABILITY}, {{2, 0.05}, {8, 0.2}, {32, 0.8}}};
static const family generalized = {
    generalized_law, 2, {NOT_NEGATIVE, NOT_NEGATIVE}, {{3, 2}, {12, 0.5}, {48, 0.125}}};
static const family integers = {NULL, 2, .sets = {{-7, 60}, {-40, 1000}, {-500, 9}}};

/* The parameters that the rows take in turn, as a backend receives them. */
typedef struct arguments {
    int period;
    double values[MAX_ARGUMENTS][OM_MAX_RANK];
} arguments;

static const family *family_of(const bench_case *c) {
    return c->op->variant;
}

static const char *argument_name(const bench_case *c, int argument) {
    return c->op->params[FIRST_ARGUMENT + argument].name;
}

static bool is_per_row(const bench_case *c) {
    return param_is_list(&c->op->params[FIRST_ARGUMENT]);
}

static om_dtype input_dtype(const bench_case *c) {
    return case_dtype(c, "dtype") == OM_FLOAT64 ? OM_FLOAT64 : OM_FLOAT32;
}

static arguments arguments_as_given(const bench_case *c) {
    arguments given = {1};
    for (int k = 0; k < family_of(c)->arguments; k++)
        if (is_per_row(c))
            given.period = case_reals(c, argument_name(c, k), given.values[k]);
        else
            given.values[k][0] = case_real(c, argument_name(c, k));
    return given;
}

static arguments arguments_of(const bench_case *c) {
    arguments given = arguments_as_given(c);
    for (int k = 0; is_per_row(c) && k < MAX_ARGUMENTS; k++)
        for (int row = 0; row < given.period; row++)
            given.values[k][row] = rounded_to(input_dtype(c), given.values[k][row]);
    return given;
}

static law law_at(const bench_case *c, const arguments *given, int row) {
    return family_of(c)->law_of(case_dtype(c, "dtype"), given->values[0][row],
                                given->values[1][row]);
}

/* Such as "sigma[1] is -2". */
static fault argument_is(const bench_case *c, int argument, int row) {
    fault text;
    fault_set(&text, "%s%s is %s", argument_name(c, argument),
              is_per_row(c) ? text_short("[%d]", row).text : "",
              text_of_real(arguments_as_given(c).values[argument][row]).text);
    return text;
}

/* What a value fails to be, or null. */
static const char *unmet(domain of, double value, double first) {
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

/* A location or a scale must fit the draws' dtype, and a shape the precision they are made in. */
static om_dtype dtype_to_hold(const bench_case *c, int argument) {
    const family *of = family_of(c);
    if (of == &gamma_family && argument == 0)
        return input_dtype(c);
    return of == &uniform || of == &normal || of == &gamma_family ? case_dtype(c, "dtype")
                                                                  : OM_FLOAT64;
}

/* Such as "low is 1 and high is 2". */
static fault arguments_are(const bench_case *c, int row) {
    const bool two = family_of(c)->arguments > 1;
    fault text;
    fault_set(&text, "%s%s%s", argument_is(c, 0, row).text, two ? " and " : "",
              two ? argument_is(c, 1, row).text : "");
    return text;
}

/* Refuses at least what libopmark does, so that no case that is accepted can fail on its values. */
static bool check_row(bench_case *c, const arguments *given, int row, fault *why) {
    const family *of = family_of(c);
    for (int k = 0; k < of->arguments; k++) {
        const double value = given->values[k][row];
        const char *need = unmet(of->domains[k], value, given->values[0][row]);
        if (isinf(value))
            return REFUSE(why, "%s, which its input of float32 cannot hold",
                          argument_is(c, k, row).text);
        if (need)
            return REFUSE(why, "%s, but must be %s", argument_is(c, k, row).text, need);
        if (fabs(value) > largest_of(dtype_to_hold(c, k)))
            return REFUSE(why, "%s, which %s cannot hold", argument_is(c, k, row).text,
                          om_dtype_name(dtype_to_hold(c, k)));
    }
    const law drawn = law_at(c, given, row);
    const om_dtype dtype = case_dtype(c, "dtype");
    const double low = given->values[0][row], high = given->values[1][row];
    if (of == &uniform && low < high && rounded_up_to(dtype, low) >= high)
        return REFUSE(why, "%s, an interval that holds no %s", arguments_are(c, row).text,
                      om_dtype_name(dtype));
    const double largest = drawn.whole ? fmin(largest_of(dtype), 0x1p63) : largest_of(dtype);
    /* An open tail keeps clear of the end, where rounding could carry a draw over. */
    const double limit = of == &uniform ? largest : largest * (1 - 0x1p-18);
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

/* From 0 for equal numbers to 1 for opposite signs. One of them must not be 0. */
static double relative_distance(double a, double b) {
    return fabs(a - b) / (fabs(a) + fabs(b));
}

/* The set that is farthest from the case's first arguments, in the one that is nearer. */
static int farthest_set(const bench_case *c) {
    const family *of = family_of(c);
    const arguments given = arguments_as_given(c);
    int best = 0;
    double distances[PROBE_SETS];
    for (int set = 0; set < PROBE_SETS; set++) {
        distances[set] = 1;
        for (int k = 0; k < of->arguments; k++)
            distances[set] =
                fmin(distances[set], relative_distance(of->sets[set][k], given.values[k][0]));
        best = distances[set] > distances[best] ? set : best;
    }
    return best;
}

/* Such as "/mu=-3,5/sigma=0.25,3": `period` sets, from the farthest one on. */
static fault other_arguments(const bench_case *c, int period) {
    const family *of = family_of(c);
    const int first = farthest_set(c);
    fault changes = {0};
    for (int k = 0; k < of->arguments; k++) {
        fault_set(&changes, "%s/%s=", changes.text, argument_name(c, k));
        for (int row = 0; row < period; row++)
            fault_set(&changes, "%s%s%g", changes.text, row ? "," : "",
                      of->sets[(first + row) % PROBE_SETS][k]);
    }
    return changes;
}

/* One variant is at least as large as the case, and its arguments differ from row to row. The
 * regimes have just enough draws to be judged, whatever the size of the case. */
static void add_variants(const bench_case *c, variant_list *list) {
    const family *of = family_of(c);
    const int64_t rows = is_per_row(c) ? c->outputs[0].view.shape[0] : 1;
    const int period = rows < PROBE_SETS ? (int)rows : PROBE_SETS;
    const bool whole = !of->law_of || of->law_of(OM_FLOAT64, of->sets[0][0], of->sets[0][1]).whole;
    const int64_t for_precision = whole ? 0 : period * precision_draws(case_dtype(c, "dtype"));
    const int64_t wanted = for_precision > ENOUGH_DRAWS ? for_precision : ENOUGH_DRAWS;
    const bool is_small = c->outputs[0].span < wanted;
    variants_add(list, "%s%s%s%s", other_arguments(c, period).text,
                 rows > 1 ? text_short("/rows=%" PRId64, rows).text : "", is_small ? "/shape=" : "",
                 is_small ? shape_for_draws(c, rows, wanted).text : "");
    variants_set_base(list, "%s%s/shape=%s", other_arguments(c, 1).text,
                      rows > 1 ? text_short("/rows=%d", period).text : "",
                      shape_for_draws(c, period, ENOUGH_DRAWS).text);
}

static bool add_draws(bench_case *c, int rank, const int64_t *shape, fault *why) {
    c->limit = LIMIT_FILL;
    if (!case_add_output(c, case_dtype(c, "dtype"), rank, shape, why))
        return false;
    case_list_variants(c);
    return true;
}

static bool add_output_of_shape(bench_case *c, fault *why) {
    int64_t shape[OM_MAX_RANK];
    const int rank = case_ints(c, "shape", shape);
    return add_draws(c, rank, shape, why);
}

static bool describe_scalar(bench_case *c, fault *why) {
    return check_rows(c, why) && add_output_of_shape(c, why);
}

static bool describe_rows(bench_case *c, fault *why) {
    const int count = family_of(c)->arguments;
    double unused[OM_MAX_RANK];
    const int period = case_reals(c, argument_name(c, 0), unused);
    const int last = case_reals(c, argument_name(c, count - 1), unused);
    if (last != period)
        return REFUSE(why, "%s has %d entries, but %s has %d", argument_name(c, 0), period,
                      argument_name(c, 1), last);
    if (period == 0)
        return REFUSE(why, "%s needs at least one entry", argument_name(c, 0));
    int64_t shape[OM_MAX_RANK + 1] = {case_has(c, "rows") ? case_int(c, "rows") : period};
    if (shape[0] < period)
        return REFUSE(why, "rows is %" PRId64 ", but %s has %d entries", shape[0],
                      argument_name(c, 0), period);
    if (shape[0] == period)
        json_object_del(c->params, "rows");
    const int rank = 1 + case_ints(c, "shape", shape + 1);
    if (rank > OM_MAX_RANK)
        return REFUSE(why, "shape has %d axes, which leaves none for the rows", rank - 1);
    if (!check_rows(c, why))
        return false;
    for (int k = 0; k < count; k++)
        if (!case_add_input(c, input_dtype(c), 1, shape, NULL, why))
            return false;
    return add_draws(c, rank, shape, why);
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    (void)seed;
    const arguments given = arguments_of(c);
    const om_tensor *view = &c->inputs[input].view;
    const int64_t size = (int64_t)om_dtype_size(view->dtype);
    double values[WINDOW + OM_MAX_RANK];
    for (int64_t k = 0; k < window_at(0, count) + given.period; k++)
        values[k] = given.values[input][k % given.period];
    for (int64_t at = first; at < first + count; at += WINDOW)
        elements_from_reals(view->dtype, values + at % given.period, window_at(at, first + count),
                            (char *)view->data + at * size);
}

static void check(const bench_case *c, readback *outputs, verdict *result) {
    const arguments given = arguments_of(c);
    law laws[OM_MAX_RANK];
    for (int row = 0; row < given.period; row++)
        laws[row] = law_at(c, &given, row);
    const om_tensor *view = &c->outputs[0].view;
    const int64_t rows = is_per_row(c) ? view->shape[0] : 1;
    const draws all = {outputs, view, rows, c->elements / rows};
    fit_laws(&all, laws, given.period, result);
}

static bool describe_randint(bench_case *c, fault *why) {
    const int64_t low = case_int(c, "low"), high = case_int(c, "high");
    if (low >= high)
        return REFUSE(why, "high is %" PRId64 ", but must be above low, which is %" PRId64, high,
                      low);
    if (case_dtype(c, "dtype") == OM_INT32 && low < INT32_MIN)
        return REFUSE(why, "low is %" PRId64 ", which int32 cannot hold", low);
    if (case_dtype(c, "dtype") == OM_INT32 && high - 1 > INT32_MAX)
        return REFUSE(why, "high is %" PRId64 ", so draws could be too large for int32", high);
    c->degenerate = low == high - 1;
    return add_output_of_shape(c, why);
}

static void check_randint(const bench_case *c, readback *outputs, verdict *result) {
    const int64_t low = case_int(c, "low"), high = case_int(c, "high");
    const draws all = {outputs, &c->outputs[0].view, 1, c->elements, low};
    fit_integers(&all, (uint64_t)high - (uint64_t)low, result);
}

#define PARAMS(...)                                                                \
    (const param_def[]) {                                                          \
        {"dtype", PARAM_DTYPE, "float32", NAMES("float16", "float32", "float64")}, \
            {"shape", PARAM_SHAPE}, __VA_ARGS__, OUT_PARAM, {0},                   \
    }
#define SCALAR(name, fallback) \
    { name, PARAM_REAL, fallback, .keyword = true }
#define LIST(name) \
    { name, PARAM_REALS }
#define RANDOM_OP(name, summary, of, its_regimes, ...)                                 \
    {                                                                                  \
        "random_" name, summary, PARAMS(__VA_ARGS__), &of,                             \
            .describe = describe_scalar, .check = check, .add_variants = add_variants, \
            .regimes = its_regimes                                                     \
    }
#define SAMPLE_OP(name, summary, of, its_regimes, ...)                                             \
    {                                                                                              \
        "sample_" name, summary, PARAMS(__VA_ARGS__, {"rows", PARAM_INT, .optional = true}), &of,  \
            .describe = describe_rows, .fill = fill, .check = check, .add_variants = add_variants, \
            .regimes = its_regimes                                                                 \
    }

/* The last regime of each is narrow and far from the defaults, so that even one element that
 * ignores a parameter is impossible. The uniform one ends at 0, which no draw can round up to. */
#define UNIFORM_REGIMES NAMES("low=0/high=1", "low=0", "low=-0.015625/high=0")
#define NORMAL_REGIMES(mean, deviation) \
    NAMES(mean "=0", deviation "=1", deviation "=0", mean "=-8/" deviation "=0.015625")
#define GAMMA_REGIMES \
    NAMES("alpha=0.3", "alpha=1", "alpha=1.25", "alpha=7", "beta=1", "alpha=400/beta=0.015625")
#define EXPONENTIAL_REGIMES NAMES("lam=0.015625", "lam=1", "lam=1000")
/* Most samplers change their method at a mean of about 10, and exp(-lam) is 0 from 746 on. */
#define POISSON_REGIMES NAMES("lam=0", "lam=0.0625", "lam=7.5", "lam=40", "lam=5000")
#define NEGATIVE_BINOMIAL_REGIMES \
    NAMES("k=0.375", "k=1", "k=2.5", "p=1", "k=3/p=0.01", "k=2000/p=0.75")
#define GENERALIZED_REGIMES \
    NAMES("alpha=0", "alpha=0.375", "alpha=3", "mu=0.25", "mu=1000/alpha=0.001")
/* Ranges of a power of 2, below 0, beyond 2^31 and beyond 2^32. */
#define RANDINT_REGIMES                                                          \
    NAMES("low=0/high=2", "low=-90/high=-30", "low=-1500000000/high=1500000000", \
          "low=-1000000000000/high=3000000000000")

static const param_def randint_params[] = {
    {"dtype", PARAM_DTYPE, "int32", NAMES("int32", "int64")},
    {"shape", PARAM_SHAPE},
    {"low", PARAM_INT, .keyword = true},
    {"high", PARAM_INT, .keyword = true},
    OUT_PARAM,
    {0},
};

const op_def random_ops[] = {
    RANDOM_OP("uniform", "Uniform draws from [low, high)", uniform, UNIFORM_REGIMES,
              SCALAR("low", "0"), SCALAR("high", "1")),
    RANDOM_OP("normal", "Normal draws", normal, NORMAL_REGIMES("loc", "scale"), SCALAR("loc", "0"),
              SCALAR("scale", "1")),
    RANDOM_OP("gamma", "Gamma draws of shape alpha and scale beta", gamma_family, GAMMA_REGIMES,
              SCALAR("alpha", "1"), SCALAR("beta", "1")),
    RANDOM_OP("exponential", "Exponential draws of rate lam", exponential, EXPONENTIAL_REGIMES,
              SCALAR("lam", "1")),
    RANDOM_OP("poisson", "Poisson counts", poisson, POISSON_REGIMES, SCALAR("lam", "1")),
    RANDOM_OP("negative_binomial", "Failures before success number k", negative_binomial,
              NEGATIVE_BINOMIAL_REGIMES, SCALAR("k", "1"), SCALAR("p", "1")),
    RANDOM_OP("generalized_negative_binomial", "Counts of mean mu and dispersion alpha",
              generalized, GENERALIZED_REGIMES, SCALAR("mu", "1"), SCALAR("alpha", "1")),
    {"random_randint", "Equally likely integers from [low, high)", randint_params, &integers,
     .describe = describe_randint, .check = check_randint, .add_variants = add_variants,
     .regimes = RANDINT_REGIMES},
    SAMPLE_OP("uniform", "Uniform draws, with bounds per row", uniform, UNIFORM_REGIMES,
              LIST("low"), LIST("high")),
    SAMPLE_OP("normal", "Normal draws, with parameters per row", normal,
              NORMAL_REGIMES("mu", "sigma"), LIST("mu"), LIST("sigma")),
    SAMPLE_OP("gamma", "Gamma draws, with parameters per row", gamma_family, GAMMA_REGIMES,
              LIST("alpha"), LIST("beta")),
    SAMPLE_OP("exponential", "Exponential draws, with a rate per row", exponential,
              EXPONENTIAL_REGIMES, LIST("lam")),
    SAMPLE_OP("poisson", "Poisson counts, with a mean per row", poisson, POISSON_REGIMES,
              LIST("lam")),
    SAMPLE_OP("negative_binomial", "Negative binomial counts, with k and p per row",
              negative_binomial, NEGATIVE_BINOMIAL_REGIMES, LIST("k"), LIST("p")),
    SAMPLE_OP("generalized_negative_binomial", "Counts, with a mean and a dispersion per row",
              generalized, GENERALIZED_REGIMES, LIST("mu"), LIST("alpha")),
    {0},
};
