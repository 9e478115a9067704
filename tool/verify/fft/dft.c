#include "verify/fft/dft.h"

#include <math.h>
#include <stdlib.h>

#include "base/fault.h"

static wide_complex times(wide_complex a, wide_complex b) {
    return (wide_complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* The roots of unity of one order. Root k is coarse[k / FINE] * fine[k % FINE]. */
enum { FINE = 1024 };
typedef struct roots {
    int64_t order;
    wide_complex *fine, *coarse;
} roots;

static wide_complex *powers(int64_t count, int64_t step, int64_t order, int sign) {
    wide_complex *table = zeroed((size_t)count, sizeof *table);
    for (int64_t k = 0; k < count; k++) {
        const long double angle = 2 * M_PIl * (long double)(sign * k * step) / (long double)order;
        table[k] = (wide_complex){cosl(angle), sinl(angle)};
    }
    return table;
}

static roots roots_of(int64_t order, int sign) {
    return (roots){order, powers(order < FINE ? order : FINE, 1, order, sign),
                   powers(order / FINE + 1, FINE, order, sign)};
}

static wide_complex root(const roots *of, int64_t power) {
    return times(of->coarse[power / FINE], of->fine[power % FINE]);
}

static void roots_free(roots *of) {
    free(of->fine);
    free(of->coarse);
}

/* Radix 2, from `in` with its stride to the dense `out`. */
static void halve(wide_complex *out, const wide_complex *in, int64_t n, const roots *of) {
    if (n == 1) {
        *out = *in;
        return;
    }
    const int64_t stride = of->order / n;
    halve(out, in, n / 2, of);
    halve(out + n / 2, in + stride, n / 2, of);
    for (int64_t k = 0; k < n / 2; k++) {
        const wide_complex even = out[k], odd = times(out[k + n / 2], root(of, k * stride));
        out[k] = (wide_complex){even.re + odd.re, even.im + odd.im};
        out[k + n / 2] = (wide_complex){even.re - odd.re, even.im - odd.im};
    }
}

static void transform_power_of_two(wide_complex *values, int64_t n, int sign) {
    wide_complex *copy = zeroed((size_t)n, sizeof *copy);
    for (int64_t k = 0; k < n; k++)
        copy[k] = values[k];
    roots of = roots_of(n, sign);
    halve(values, copy, n, &of);
    roots_free(&of);
    free(copy);
}

static int64_t padded_length(int64_t n) {
    int64_t padded = 1;
    while (padded < n)
        padded *= 2;
    return padded == n ? n : 2 * padded;
}

static wide_complex chirp(const roots *of, int64_t k) {
    return root(of, (int64_t)(__extension__(__int128) k * k % of->order));
}

/* Bluestein's algorithm: with jk = (j² + k² - (k - j)²) / 2, the transform is a convolution with a
 * chirp. */
static void transform_by_convolution(wide_complex *values, int64_t n, int sign) {
    const int64_t padded = padded_length(n);
    roots of = roots_of(2 * n, sign);
    wide_complex *signal = zeroed((size_t)padded, sizeof *signal);
    wide_complex *filter = zeroed((size_t)padded, sizeof *filter);
    for (int64_t k = 0; k < n; k++) {
        const wide_complex turn = chirp(&of, k);
        signal[k] = times(values[k], turn);
        filter[k] = filter[k ? padded - k : 0] =
            (wide_complex){turn.re / padded, -turn.im / padded};
    }
    transform_power_of_two(signal, padded, -1);
    transform_power_of_two(filter, padded, -1);
    for (int64_t k = 0; k < padded; k++)
        signal[k] = times(signal[k], filter[k]);
    transform_power_of_two(signal, padded, 1);
    for (int64_t k = 0; k < n; k++)
        values[k] = times(signal[k], chirp(&of, k));
    free(signal);
    free(filter);
    roots_free(&of);
}

void dft_transform(wide_complex *values, int64_t n, int sign) {
    if (padded_length(n) == n)
        transform_power_of_two(values, n, sign);
    else
        transform_by_convolution(values, n, sign);
}

int64_t dft_bytes(int64_t n) {
    return (padded_length(n) == n ? n : 3 * padded_length(n)) * (int64_t)sizeof(wide_complex);
}
