#include "mkl/distributions.h"

#include <float.h>
#include <math.h>
#include <string.h>

static bool is_wide(const mkl_piece *piece) {
    return piece->dtype == OM_FLOAT64;
}

static float *floats_of(const mkl_piece *piece) {
    return piece->dtype == OM_FLOAT32 ? piece->out : piece->thread->floats;
}

/* Calls vdRng<name> or vsRng<name>, with the piece's own arguments first. */
#define DRAW_REALS(piece, name, ...)                                                        \
    (is_wide(piece) ? vdRng##name((piece)->method, (piece)->thread->stream, (piece)->count, \
                                  (piece)->out, __VA_ARGS__)                                \
                    : vsRng##name((piece)->method, (piece)->thread->stream, (piece)->count, \
                                  floats_of(piece), __VA_ARGS__))

static int store_between(const mkl_piece *piece, int status, double least, double most) {
    if (piece->dtype == OM_FLOAT16)
        piece->passes->floats_to_halves(piece->out, piece->thread->floats, piece->count,
                                        (float)least, (float)most);
    return status;
}

static int store_reals(const mkl_piece *piece, int status) {
    return store_between(piece, status, -INFINITY, INFINITY);
}

static int store_zeros(const mkl_piece *piece) {
    const size_t size = piece->dtype == OM_FLOAT16 ? 2 : is_wide(piece) ? 8 : 4;
    memset(piece->out, 0, (size_t)piece->count * size);
    return VSL_STATUS_OK;
}

/* The greatest value of the dtype that is no more than x. */
static double round_down(double x, om_dtype dtype) {
    if (dtype == OM_FLOAT64)
        return x;
    if (dtype == OM_FLOAT32)
        return (float)x > x ? nextafterf((float)x, -INFINITY) : (float)x;
    const double step = fabs(x) < 0x1p-14 ? 0x1p-24 : ldexp(1, ilogb(x) - 10);
    return floor(x / step) * step;
}

/* VSL's result can reach its upper bound, and by the plain method can round past either. Moving
 * the bounds in by a few units in the last place keeps it inside with no second pass. */
static int uniform(const mkl_piece *piece) {
    const double low = piece->params[0].real, high = piece->params[1].real;
    const bool exact = piece->method != VSL_RNG_METHOD_UNIFORM_STD;
    if (exact || piece->dtype == OM_FLOAT16) {
        const double least = -round_down(-low, piece->dtype);
        const double most = round_down(nextafter(high, -INFINITY), piece->dtype);
        const bool clamped = piece->dtype == OM_FLOAT16;
        return store_between(
            piece, DRAW_REALS(piece, Uniform, clamped ? low : least, clamped ? high : most), least,
            most);
    }
    const double margin =
        2 * (is_wide(piece) ? DBL_EPSILON : FLT_EPSILON) * (fabs(low) + fabs(high));
    if (margin > 0x1p-18 * (high - low))
        return MKL_UNSUITED;
    return DRAW_REALS(piece, Uniform, low + margin, high - margin);
}

static int normal(const mkl_piece *piece) {
    return store_reals(piece,
                       DRAW_REALS(piece, Gaussian, piece->params[0].real, piece->params[1].real));
}

/* Occasionally VSL's float32 exponential gives 103 times its scale, which is -log of the smallest
 * subnormal. Its geometric has the same flaw. That fails verification, so both are capped at
 * -log(2^-32) times the scale, the most that a 32-bit random word can give. */
static const double EXPONENTIAL_BOUND = 22.2;

static int store_exponentials(const mkl_piece *piece, int status, double scale) {
    const double most = EXPONENTIAL_BOUND * scale;
    if (piece->dtype != OM_FLOAT16)
        piece->passes->cap(piece->out, piece->dtype, piece->count, most);
    return store_between(piece, status, 0, most);
}

static int exponential(const mkl_piece *piece) {
    const double scale = 1 / piece->params[0].real;
    return store_exponentials(piece, DRAW_REALS(piece, Exponential, 0, scale), scale);
}

static int gamma_draws(const mkl_piece *piece) {
    const double shape = piece->params[0].real, scale = piece->params[1].real;
    if (shape == 0 || scale == 0)
        return store_zeros(piece);
    const int status = DRAW_REALS(piece, Gamma, shape, 0, scale);
    return shape == 1 ? store_exponentials(piece, status, scale) : store_reals(piece, status);
}

static int gamma_of_shape_one(const mkl_piece *piece) {
    if (piece->params[0].real != 1)
        return MKL_UNSUITED;
    const double scale = piece->params[1].real;
    return store_exponentials(piece, DRAW_REALS(piece, Exponential, 0, scale), scale);
}

/* Rounding to float16 could leave each element's own interval. */
static int uniform_each(const mkl_piece *piece) {
    if (piece->dtype == OM_FLOAT16)
        return MKL_UNSUITED;
    const int status = DRAW_REALS(piece, Uniform, 0, 1);
    piece->passes->scale_uniforms(piece->out, is_wide(piece), piece->each[0], piece->each[1],
                                  piece->count);
    return status;
}

static int normal_each(const mkl_piece *piece) {
    const int status = DRAW_REALS(piece, Gaussian, 0, 1);
    piece->passes->scale_normals(is_wide(piece) ? piece->out : floats_of(piece), is_wide(piece),
                                 piece->each[0], piece->each[1], piece->count);
    return store_reals(piece, status);
}

static int exponential_each(const mkl_piece *piece) {
    const int status = DRAW_REALS(piece, Exponential, 0, 1);
    void *values = is_wide(piece) ? piece->out : floats_of(piece);
    piece->passes->cap(values, is_wide(piece) ? OM_FLOAT64 : OM_FLOAT32, piece->count,
                       EXPONENTIAL_BOUND);
    piece->passes->scale_exponentials(values, is_wide(piece), piece->each[0], piece->count);
    return store_reals(piece, status);
}

static int32_t *integers_of(const mkl_piece *piece) {
    return piece->dtype == OM_INT32 ? piece->out : piece->thread->integers;
}

/* Calls viRng<name>, with the piece's own arguments first. */
#define DRAW_INTEGERS(piece, name, ...)                                                       \
    viRng##name((piece)->method, (piece)->thread->stream, (piece)->count, integers_of(piece), \
                __VA_ARGS__)

static int store_integers(const mkl_piece *piece, int status, int64_t offset) {
    if (piece->dtype != OM_INT32)
        piece->passes->convert_integers(piece->out, piece->dtype, piece->thread->integers,
                                        piece->count, offset);
    return status;
}

/* VSL's counts are int32. */
static bool could_overflow(double mean, double odds) {
    return mean + 9 * sqrt(mean * (1 + odds)) + 40 * (1 + odds) > INT32_MAX;
}

static int poisson_of(const mkl_piece *piece, double mean) {
    if (mean == 0)
        return store_zeros(piece);
    if (could_overflow(mean, 0))
        return MKL_UNSUITED;
    return store_integers(piece, DRAW_INTEGERS(piece, Poisson, mean), 0);
}

static int poisson(const mkl_piece *piece) {
    return poisson_of(piece, piece->params[0].real);
}

static int poisson_of_rates(const mkl_piece *piece, const double *rates) {
    const int status = viRngPoissonV(VSL_RNG_METHOD_POISSONV_POISNORM, piece->thread->stream,
                                     piece->count, integers_of(piece), rates);
    return store_integers(piece, status, 0);
}

static int poisson_each(const mkl_piece *piece) {
    if (is_wide(piece))
        return poisson_of_rates(piece, piece->each[0]);
    piece->passes->floats_to_doubles(piece->thread->rates, piece->each[0], piece->count);
    return poisson_of_rates(piece, piece->thread->rates);
}

/* Ways to draw a Poisson count whose mean is a gamma draw. */
enum { NBAR, GEOMETRIC, GAMMA_THEN_POISSON };

static int mixed_poisson(const mkl_piece *piece, double shape, double odds) {
    if (shape == 0 || odds == 0)
        return store_zeros(piece);
    if (could_overflow(shape * odds, odds) || (piece->method == GEOMETRIC && shape != 1))
        return MKL_UNSUITED;
    mkl_thread *thread = piece->thread;
    const int count = piece->count;
    const double p = 1 / (1 + odds);
    int status;
    if (piece->method == GAMMA_THEN_POISSON) {
        /* PoissonV refuses a mean of 0, so the gamma is shifted up a little. */
        status = vsRngGamma(VSL_RNG_METHOD_GAMMA_GNORM, thread->stream, count, thread->floats,
                            (float)shape, FLT_MIN, (float)odds);
        if (shape == 1)
            piece->passes->cap(thread->floats, OM_FLOAT32, count, EXPONENTIAL_BOUND * odds);
        piece->passes->floats_to_doubles(thread->rates, thread->floats, count);
        return status < 0 ? status : poisson_of_rates(piece, thread->rates);
    }
    if (piece->method == GEOMETRIC)
        status = viRngGeometric(VSL_RNG_METHOD_GEOMETRIC_ICDF, thread->stream, count,
                                integers_of(piece), p);
    else
        status = viRngNegbinomial(VSL_RNG_METHOD_NEGBINOMIAL_NBAR, thread->stream, count,
                                  integers_of(piece), shape, p);
    if (shape == 1)
        piece->passes->cap(integers_of(piece), OM_INT32, count,
                           ceil(EXPONENTIAL_BOUND / -log1p(-p)));
    return store_integers(piece, status, 0);
}

static int negative_binomial(const mkl_piece *piece) {
    const double p = piece->params[1].real;
    return mixed_poisson(piece, piece->params[0].real, (1 - p) / p);
}

static int generalized(const mkl_piece *piece) {
    const double mean = piece->params[0].real, alpha = piece->params[1].real;
    if (alpha > 0)
        return mixed_poisson(piece, 1 / alpha, alpha * mean);
    mkl_piece plain = *piece;
    plain.method = VSL_RNG_METHOD_POISSON_POISNORM;
    return poisson_of(&plain, mean);
}

/* viRngUniform scales one word, so it favours some integers by up to range / 2^32. */
enum { MAX_SCALED_RANGE = 1 << 24 };

static int randint(const mkl_piece *piece) {
    const int64_t low = piece->params[0].integer, high = piece->params[1].integer;
    const uint64_t range = (uint64_t)high - (uint64_t)low;
    if (range > MAX_SCALED_RANGE && (range & (range - 1) || range > INT32_MAX))
        return MKL_UNSUITED;
    const int first = piece->dtype == OM_INT32 ? (int)low : 0;
    if (first + (int64_t)range > INT32_MAX)
        return MKL_UNSUITED;
    return store_integers(piece, DRAW_INTEGERS(piece, Uniform, first, first + (int)range), low);
}

/* Lemire's method on VSL's 64-bit words. */
static int randint_from_bits(const mkl_piece *piece) {
    __extension__ typedef unsigned __int128 uint128;
    const uint64_t low = (uint64_t)piece->params[0].integer;
    const uint64_t range = (uint64_t)piece->params[1].integer - low, threshold = -range % range;
    unsigned MKL_INT64 *words = (unsigned MKL_INT64 *)piece->thread->rates;
    const bool narrow = piece->dtype == OM_INT32;
    void *out = piece->out;
    for (int done = 0, left; (left = piece->count - done) > 0;) {
        const int status = viRngUniformBits64(piece->method, piece->thread->stream, left, words);
        if (status < 0)
            return status;
        for (int k = 0; k < left; k++) {
            const uint128 product = (uint128)words[k] * range;
            const uint64_t value = low + (uint64_t)(product >> 64);
            if (narrow)
                ((uint32_t *)out)[done] = (uint32_t)value;
            else
                ((uint64_t *)out)[done] = value;
            done += (uint64_t)product >= threshold;
        }
    }
    return VSL_STATUS_OK;
}

#define DIRECT(family, name, draw) \
    { #name, draw, VSL_RNG_METHOD_##family##_##name, .direct = true }
#define SCALED(family, name, draw) \
    { #name " then scaled", draw, VSL_RNG_METHOD_##family##_##name, .by_element = true }
#define MIXED_POISSON(draw)                                                                     \
    {                                                                                           \
        {"NBAR", draw, NBAR, .direct = true}, {"Geometric", draw, GEOMETRIC, .direct = true}, { \
            "Gamma then PoissonV", draw, GAMMA_THEN_POISSON                                     \
        }                                                                                       \
    }

const mkl_distribution mkl_distributions[MKL_DISTRIBUTION_COUNT] = {
    [MKL_UNIFORM] = {{"low", "high"},
                     .methods = {DIRECT(UNIFORM, STD, uniform),
                                 DIRECT(UNIFORM, STD_ACCURATE, uniform),
                                 SCALED(UNIFORM, STD, uniform_each)}},
    [MKL_NORMAL] = {{"loc", "scale"},
                    .methods = {DIRECT(GAUSSIAN, ICDF, normal), DIRECT(GAUSSIAN, BOXMULLER, normal),
                                DIRECT(GAUSSIAN, BOXMULLER2, normal),
                                SCALED(GAUSSIAN, ICDF, normal_each),
                                SCALED(GAUSSIAN, BOXMULLER2, normal_each)}},
    [MKL_GAMMA] = {{"alpha", "beta"},
                   .methods = {DIRECT(GAMMA, GNORM, gamma_draws),
                               DIRECT(GAMMA, GNORM_ACCURATE, gamma_draws),
                               {"Exponential", gamma_of_shape_one, VSL_RNG_METHOD_EXPONENTIAL_ICDF,
                                .direct = true}}},
    [MKL_EXPONENTIAL] = {{"lam"},
                         .methods = {DIRECT(EXPONENTIAL, ICDF, exponential),
                                     DIRECT(EXPONENTIAL, ICDF_ACCURATE, exponential),
                                     SCALED(EXPONENTIAL, ICDF, exponential_each)}},
    [MKL_POISSON] = {{"lam"},
                     .counts = true,
                     .methods = {DIRECT(POISSON, PTPE, poisson),
                                 DIRECT(POISSON, POISNORM, poisson),
                                 {"PoissonV", poisson_each, .by_element = true}}},
    [MKL_NEGATIVE_BINOMIAL] = {{"k", "p"},
                               .counts = true,
                               .methods = MIXED_POISSON(negative_binomial)},
    [MKL_GENERALIZED] = {{"mu", "alpha"}, .counts = true, .methods = MIXED_POISSON(generalized)},
    [MKL_RANDINT] = {{"low", "high"},
                     .counts = true,
                     .integers = true,
                     .methods = {DIRECT(UNIFORM, STD, randint),
                                 {"UniformBits64 then Lemire", randint_from_bits,
                                  VSL_RNG_METHOD_UNIFORMBITS64_STD}}},
};
