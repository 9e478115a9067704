/* The tables with which Rader's method turns a prime transform into a convolution. */
#include <stdlib.h>

#include "fft/chain.h"

/* Up to here, the weights allow for the chain's gain, and those of a double-precision plan are
 * worked out in long double. A short prime would otherwise be well behind plain summation. */
enum { MAX_WIDE_LENGTH = 1280 };

static int64_t power_modulo(int64_t base, int64_t exponent, int64_t modulus) {
    int64_t result = 1;
    for (; exponent; exponent /= 2, base = base * base % modulus)
        if (exponent % 2)
            result = result * base % modulus;
    return result;
}

static bool generates(int64_t candidate, int64_t prime) {
    for (int64_t d = 2; d * d < prime; d++)
        if ((prime - 1) % d == 0 && (power_modulo(candidate, d, prime) == 1 ||
                                     power_modulo(candidate, (prime - 1) / d, prime) == 1))
            return false;
    return true;
}

/* Halfway through, the powers repeat with the opposite sign. */
static void list_powers(uint32_t *powers, int64_t prime) {
    int64_t generator = 2;
    while (!generates(generator, prime))
        generator++;
    for (int64_t j = 0, power = 1; j < prime / 2; j++, power = power * generator % prime) {
        powers[j] = (uint32_t)power;
        powers[j + prime / 2] = (uint32_t)(prime - power);
    }
}

/* b[-t] = w^(g^t), for t up to twice the period if there is padding: the exponent of w in b[j], or
 * 0 where b[j] is padding. */
static int64_t exponent_at(const fft_rader *rader, int64_t period, int64_t j) {
    const int64_t t = j ? rader->chain->length - j : 0;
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

/* A butterfly's rounded constants make every output a little too large or too small. Unlike random
 * errors, that adds up over the stages and doubles on the way back, so the weights divide it out.
 * Returns the factor by which the chain multiplies the energy of noise, which is ideally its
 * length; 0 if there is no memory. */
static long double measure_gain(const fft_kernels *kernels, const fft_chain *chain) {
    const int64_t count = 2 * kernels->lanes * chain->length;
    void *noise = om_alloc((size_t)(count * kernels->real_bytes));
    if (!noise)
        return 0;
    uint64_t state = 0;
    for (int64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        om_fft_set_real(noise, kernels->real_bytes, i, (double)(int64_t)state * 0x1p-63);
    }
    const long double before = energy_of(noise, kernels->real_bytes, count);
    fft_aids aids;
    om_fft_ahead_idle(&aids.ahead);
    kernels->transform(&(fft_tile){noise, &aids, chain->length, 1}, &(fft_recipe){.chain = chain});
    const long double after = energy_of(noise, kernels->real_bytes, count);
    om_free(noise);
    return after / before;
}

static bool weigh_in_double(const fft_builder *builder, const fft_rader *rader, int64_t prime,
                            const fft_roots *roots, double gain, void *weights) {
    const int64_t length = rader->chain->length;
    fft_complex *table = om_alloc((size_t)length * sizeof *table);
    for (int64_t j = 0; table && j < length; j++) {
        const int64_t exponent = exponent_at(rader, prime - 1, j);
        table[j] = exponent ? om_fft_root(roots, exponent) : (fft_complex){0};
    }
    const bool done = table && om_fft_transform_table(builder->isa, table, length);
    for (int64_t k = 0; done && k < length; k++)
        om_fft_set(weights, builder->kernels->real_bytes, rader->chain->places[k],
                   (fft_complex){table[k].re / gain, table[k].im / gain});
    om_free(table);
    return done;
}

/* A stage of a chain, on one line, with each output summed term by term. */
static void wide_stage(const fft_stage *stage, fft_wide *out, const fft_wide *in,
                       const fft_wide *circle, int64_t length) {
    const int64_t span = stage->span, block = stage->radix * span;
    for (int64_t at = 0; at < length; at++) {
        const int64_t j = at % span, leg = at % block / span;
        const fft_wide *term = in + at - leg * span;
        int64_t angle = j * leg * (length / block);
        fft_wide sum = {0};
        for (int64_t i = 0; i < stage->radix; i++, term += span) {
            sum.re += term->re * circle[angle].re - term->im * circle[angle].im;
            sum.im += term->re * circle[angle].im + term->im * circle[angle].re;
            angle += leg * (length / stage->radix);
            angle -= angle >= length ? length : 0;
        }
        out[at] = sum;
    }
}

static bool weigh_in_long_double(const fft_rader *rader, int64_t prime, const fft_roots *roots,
                                 long double gain, fft_complex *weights) {
    const fft_chain *chain = rader->chain;
    const int64_t length = chain->length;
    fft_wide *circle = calloc((size_t)(3 * length), sizeof *circle);
    fft_roots own;
    if (!circle || !om_fft_roots_init(&own, length)) {
        free(circle);
        return false;
    }
    fft_wide *tables[2] = {circle + length, circle + 2 * length};
    for (int64_t j = 0; j < length; j++) {
        const int64_t exponent = exponent_at(rader, prime - 1, j);
        tables[0][j] = exponent ? om_fft_wide_root(roots, exponent) : (fft_wide){0};
        circle[j] = om_fft_wide_root(&own, j);
    }
    for (int i = 0; i < chain->stage_count; i++)
        wide_stage(&chain->stages[i], tables[1 - i % 2], tables[i % 2], circle, length);
    const fft_wide *spectrum = tables[chain->stage_count % 2];
    for (int64_t k = 0; k < length; k++)
        weights[k] =
            (fft_complex){(double)(spectrum[k].re / gain), (double)(spectrum[k].im / gain)};
    om_fft_roots_free(&own);
    free(circle);
    return true;
}

const fft_rader *om_fft_rader(fft_builder *builder, int64_t prime, const fft_chain *chain) {
    fft_rader *rader = om_fft_arena_alloc(builder->arena, 1, sizeof *rader);
    uint32_t *powers = om_fft_arena_alloc(builder->arena, prime - 1, sizeof *powers);
    void *weights = om_fft_complex_table(builder, chain->length);
    const bool is_short = chain->length <= MAX_WIDE_LENGTH;
    const long double gain =
        is_short ? measure_gain(builder->kernels, chain) : (long double)chain->length;
    fft_roots roots;
    if (!rader || !powers || !weights || gain == 0 || !om_fft_roots_init(&roots, prime))
        return NULL;
    list_powers(powers, prime);
    *rader = (fft_rader){chain, powers, weights};
    const bool done = builder->kernels->real_bytes == 8 && is_short
                          ? weigh_in_long_double(rader, prime, &roots, gain, weights)
                          : weigh_in_double(builder, rader, prime, &roots, (double)gain, weights);
    om_fft_roots_free(&roots);
    return done ? rader : NULL;
}
