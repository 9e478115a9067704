#include "fft/tables/rader.h"

#include <stdlib.h>

#include "fft/support/model.h"

static int64_t power_modulo(int64_t base, int64_t exponent, int64_t modulus) {
    int64_t result = 1;
    for (; exponent; exponent /= 2, base = base * base % modulus)
        if (exponent % 2)
            result = result * base % modulus;
    return result;
}

/* A number generates the group modulo p if no proper divisor of p - 1 is its order. */
static bool generates(int64_t candidate, int64_t prime) {
    for (int64_t d = 2; d * d < prime; d++)
        if ((prime - 1) % d == 0 && (power_modulo(candidate, d, prime) == 1 ||
                                     power_modulo(candidate, (prime - 1) / d, prime) == 1))
            return false;
    return true;
}

/* The second half follows from g^((p - 1) / 2) = -1. */
static void list_powers(uint32_t *powers, int64_t prime) {
    int64_t generator = 2;
    while (!generates(generator, prime))
        generator++;
    for (int64_t j = 0, power = 1; j < prime / 2; j++, power = power * generator % prime) {
        powers[j] = (uint32_t)power;
        powers[j + prime / 2] = (uint32_t)(prime - power);
    }
}

/* The convolution's filter is b[-t] = w^(g^t). If the convolution is zero-padded, t runs over
 * almost two periods. Returns the exponent of w in b[j], or 0 if b[j] is padding. */
static int64_t exponent_at(const fft_rader *rader, int64_t period, int64_t j) {
    const int64_t t = j ? rader->stages->length - j : 0;
    return t < period ? rader->powers[t] : t < 2 * period - 1 ? rader->powers[t - period] : 0;
}

static long double energy_of(const void *reals, int real_bytes, int64_t count) {
    long double energy = 0;
    for (int64_t i = 0; i < count; i++) {
        const long double value = om_fft_get_real(reals, real_bytes, i);
        energy += value * value;
    }
    return energy;
}

/* The rounded constants of a butterfly make all its outputs slightly too large or too small. Unlike
 * random errors, this gain adds up over the stages and over the convolution's two transforms, so
 * the weights divide it out. Returns the factor by which the stages multiply the energy of noise,
 * which would ideally be their length, or 0 if there is no memory. */
static long double measure_gain(const fft_kernels *kernels, const fft_stages *stages) {
    const int64_t count = 2 * kernels->lanes * stages->length;
    void *noise = om_alloc((size_t)(count * kernels->real_bytes));
    if (!noise)
        return 0;
    uint64_t state = 0; /* of Knuth's MMIX linear congruential generator */
    for (int64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        om_fft_set_real(noise, kernels->real_bytes, i, (double)(int64_t)state * 0x1p-63);
    }
    const long double before = energy_of(noise, kernels->real_bytes, count);
    fft_context context;
    om_fft_prefetch_nothing(&context.prefetcher);
    kernels->transform(
        &(fft_tile){.data = noise, .context = &context, .pitch = stages->length, .groups = 1},
        &(fft_group_plan){.stages = stages});
    const long double after = energy_of(noise, kernels->real_bytes, count);
    om_free(noise);
    return after / before;
}

static bool weights_in_double(const fft_builder *builder, const fft_rader *rader, int64_t prime,
                              const fft_roots *roots, double gain, void *weights) {
    const int64_t length = rader->stages->length;
    fft_complex *table = om_alloc((size_t)length * sizeof *table);
    for (int64_t j = 0; table && j < length; j++) {
        const int64_t exponent = exponent_at(rader, prime - 1, j);
        table[j] = exponent ? om_fft_root(roots, exponent) : (fft_complex){0};
    }
    const bool done = table && builder->transform_table(builder->isa, table, length);
    for (int64_t k = 0; done && k < length; k++)
        om_fft_set(weights, builder->kernels->real_bytes, rader->stages->positions[k],
                   (fft_complex){table[k].re / gain, table[k].im / gain});
    om_free(table);
    return done;
}

/* One stage of decimation in frequency on one line, with each output summed directly. `circle`
 * holds the roots of unity of order `length`. */
static void long_double_stage(const fft_stage *stage, fft_long_complex *out,
                              const fft_long_complex *in, const fft_long_complex *circle,
                              int64_t length) {
    const int64_t span = stage->span, block = stage->radix * span;
    for (int64_t at = 0; at < length; at++) {
        const int64_t j = at % span, leg = at % block / span;
        const fft_long_complex *term = in + at - leg * span;
        int64_t angle = j * leg * (length / block);
        fft_long_complex sum = {0};
        for (int64_t i = 0; i < stage->radix; i++, term += span) {
            sum.re += term->re * circle[angle].re - term->im * circle[angle].im;
            sum.im += term->re * circle[angle].im + term->im * circle[angle].re;
            angle += leg * (length / stage->radix);
            angle -= angle >= length ? length : 0;
        }
        out[at] = sum;
    }
}

static bool weights_in_long_double(const fft_rader *rader, int64_t prime, const fft_roots *roots,
                                   long double gain, fft_complex *weights) {
    const fft_stages *stages = rader->stages;
    const int64_t length = stages->length;
    fft_long_complex *circle = calloc((size_t)(3 * length), sizeof *circle);
    fft_roots own;
    if (!circle || !om_fft_roots_init(&own, length)) {
        free(circle);
        return false;
    }
    fft_long_complex *tables[2] = {circle + length, circle + 2 * length};
    for (int64_t j = 0; j < length; j++) {
        const int64_t exponent = exponent_at(rader, prime - 1, j);
        tables[0][j] = exponent ? om_fft_long_root(roots, exponent) : (fft_long_complex){0};
        circle[j] = om_fft_long_root(&own, j);
    }
    for (int i = 0; i < stages->count; i++)
        long_double_stage(&stages->list[i], tables[1 - i % 2], tables[i % 2], circle, length);
    const fft_long_complex *spectrum = tables[stages->count % 2];
    for (int64_t k = 0; k < length; k++)
        weights[k] =
            (fft_complex){(double)(spectrum[k].re / gain), (double)(spectrum[k].im / gain)};
    om_fft_roots_free(&own);
    free(circle);
    return true;
}

const fft_rader *om_fft_rader(fft_builder *builder, int64_t prime, const fft_stages *stages) {
    fft_rader *rader = om_arena_alloc(builder->arena, 1, sizeof *rader);
    uint32_t *powers = om_arena_alloc(builder->arena, prime - 1, sizeof *powers);
    void *weights = om_fft_complex_table(builder, stages->length);
    const bool is_short = stages->length <= FFT_MAX_REFINED_RADER;
    const long double gain =
        is_short ? measure_gain(builder->kernels, stages) : (long double)stages->length;
    fft_roots roots;
    if (!rader || !powers || !weights || gain == 0 || !om_fft_roots_init(&roots, prime))
        return NULL;
    list_powers(powers, prime);
    *rader = (fft_rader){.stages = stages, .powers = powers, .weights = weights};
    const bool done = builder->kernels->real_bytes == 8 && is_short
                          ? weights_in_long_double(rader, prime, &roots, gain, weights)
                          : weights_in_double(builder, rader, prime, &roots, (double)gain, weights);
    om_fft_roots_free(&roots);
    return done ? rader : NULL;
}
