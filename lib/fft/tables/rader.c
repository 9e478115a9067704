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

/* The filter of a convolution is b[-t] = w^(g^t). If the convolution is zero-padded, t runs over
 * almost two periods. For the Hartley transform, the filter is the cosine plus the sine instead,
 * and its even and odd elements are taken separately. */
typedef struct filter {
    int64_t prime, length;
    const uint32_t *powers;
    fft_roots roots;
    enum { WHOLE, EVEN_HARTLEY, ODD_HARTLEY } part;
} filter;

static fft_long_complex element_of(const filter *b, int64_t j) {
    const int64_t period = b->prime - 1, halves = b->part == WHOLE ? 1 : 2;
    const int64_t index = halves * j + (b->part == ODD_HARTLEY);
    const int64_t t = index ? halves * b->length - index : 0;
    if (t >= 2 * period - 1)
        return (fft_long_complex){0};
    const fft_long_complex root =
        om_fft_long_root(&b->roots, b->powers[t < period ? t : t - period]);
    return b->part == WHOLE ? root : (fft_long_complex){root.re - root.im, 0};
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

static bool spectrum_in_double(const fft_builder *builder, const filter *b,
                               fft_long_complex *spectrum) {
    fft_complex *table = om_alloc((size_t)b->length * sizeof *table);
    for (int64_t j = 0; table && j < b->length; j++) {
        const fft_long_complex element = element_of(b, j);
        table[j] = (fft_complex){(double)element.re, (double)element.im};
    }
    const bool done = table && builder->transform_table(builder->isa, table, b->length);
    for (int64_t k = 0; done && k < b->length; k++)
        spectrum[k] = (fft_long_complex){table[k].re, table[k].im};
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

static bool spectrum_in_long_double(const fft_stages *stages, const filter *b,
                                    fft_long_complex *spectrum) {
    const int64_t length = b->length;
    fft_long_complex *circle = calloc((size_t)(3 * length), sizeof *circle);
    fft_roots own;
    if (!circle || !om_fft_roots_init(&own, length)) {
        free(circle);
        return false;
    }
    fft_long_complex *tables[2] = {circle + length, circle + 2 * length};
    for (int64_t j = 0; j < length; j++) {
        tables[0][j] = element_of(b, j);
        circle[j] = om_fft_long_root(&own, j);
    }
    for (int i = 0; i < stages->count; i++)
        long_double_stage(&stages->list[i], tables[1 - i % 2], tables[i % 2], circle, length);
    for (int64_t k = 0; k < length; k++)
        spectrum[k] = tables[stages->count % 2][stages->positions[k]];
    om_fft_roots_free(&own);
    free(circle);
    return true;
}

/* The spectra of the `count` parts of a filter from b->part on, in natural order and divided by the
 * gain of a transform. This also lists the filter's powers. The caller frees the result. */
static fft_long_complex *new_spectra(fft_builder *builder, filter *b, int count,
                                     const fft_stages *stages, bool refines) {
    const bool is_short = b->length <= FFT_MAX_REFINED_RADER;
    const long double gain =
        is_short && refines ? measure_gain(builder->kernels, stages) : (long double)b->length;
    uint32_t *powers = om_arena_alloc(builder->arena, b->prime - 1, sizeof *powers);
    if (gain == 0 || !powers || !om_fft_roots_init(&b->roots, b->prime))
        return NULL;
    list_powers(powers, b->prime);
    b->powers = powers;
    fft_long_complex *spectra = calloc((size_t)(count * b->length), sizeof *spectra);
    bool done = spectra;
    for (int i = 0; done && i < count; i++, b->part++)
        done = builder->kernels->real_bytes == 8 && is_short
                   ? spectrum_in_long_double(stages, b, spectra + i * b->length)
                   : spectrum_in_double(builder, b, spectra + i * b->length);
    om_fft_roots_free(&b->roots);
    if (!done) {
        free(spectra);
        return NULL;
    }
    for (int64_t k = 0; k < count * b->length; k++)
        spectra[k] = (fft_long_complex){spectra[k].re / gain, spectra[k].im / gain};
    return spectra;
}

static void set_weight(const fft_builder *builder, void *weights, int64_t at,
                       fft_long_complex value) {
    om_fft_set(weights, builder->kernels->real_bytes, at,
               (fft_complex){(double)value.re, (double)value.im});
}

const fft_rader *om_fft_rader(fft_builder *builder, int64_t prime, const fft_stages *stages) {
    fft_rader *rader = om_arena_alloc(builder->arena, 1, sizeof *rader);
    void *weights = om_fft_complex_table(builder, stages->length);
    filter b = {.prime = prime, .length = stages->length, .part = WHOLE};
    fft_long_complex *spectrum =
        rader && weights ? new_spectra(builder, &b, 1, stages, true) : NULL;
    if (!spectrum)
        return NULL;
    for (int64_t k = 0; k < stages->length; k++)
        set_weight(builder, weights, stages->positions[k], spectrum[k]);
    free(spectrum);
    *rader = (fft_rader){.stages = stages, .powers = b.powers, .weights = weights};
    return rader;
}

static fft_long_complex product(fft_long_complex a, fft_long_complex b) {
    return (fft_long_complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Untangling the spectrum of the packed reals, multiplying it by the filter's, and packing it again
 * make one linear step. With u = w_length^k, and E and O the spectra of the filter's two parts:
 *
 *     own = E (1 + u) / 2            mirrored = E (1 - u) / 2 + i u O
 */
const fft_real_prime *om_fft_real_rader(fft_builder *builder, int64_t prime, int64_t length,
                                        const fft_stages *stages, bool refines) {
    fft_real_prime *tables = om_arena_alloc(builder->arena, 1, sizeof *tables);
    void *weights = om_fft_complex_table(builder, 2 * length);
    filter b = {.prime = prime, .length = length, .part = EVEN_HARTLEY};
    fft_long_complex *even =
        tables && weights ? new_spectra(builder, &b, 2, stages, refines) : NULL;
    fft_roots roots;
    if (!even || !om_fft_roots_init(&roots, length)) {
        free(even);
        return NULL;
    }
    for (int64_t k = 0; k < length; k++) {
        const fft_long_complex u = om_fft_long_root(&roots, k);
        const fft_long_complex own = product(even[k], (fft_long_complex){(1 + u.re) / 2, u.im / 2});
        const fft_long_complex odd = product(even[length + k], u);
        set_weight(builder, weights, k, own);
        set_weight(builder, weights, length + k,
                   (fft_long_complex){even[k].re - own.re - odd.im, even[k].im - own.im + odd.re});
    }
    om_fft_roots_free(&roots);
    free(even);
    *tables = (fft_real_prime){
        .length = prime, .elements = length, .powers = b.powers, .weights = weights};
    return tables;
}
