/* Roots of unity, to within about half an ulp of double precision, at one complex multiplication
 * each. Root k is the product of a coarse root, for the high bits of k, and a fine root, for the
 * low bits. It is computed as coarse + coarse * (fine - 1), so the rounding errors fall on the
 * small term. */
#ifndef OM_FFT_TABLES_ROOTS_H
#define OM_FFT_TABLES_ROOTS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct fft_complex {
    double re, im;
} fft_complex;

typedef struct fft_long_complex {
    long double re, im;
} fft_long_complex;

typedef struct fft_roots {
    int shift;
    fft_complex *coarse; /* every 2^shift-th root, each followed by its rounding error */
    fft_complex *fine;   /* the first 2^shift roots, minus one */
} fft_roots;

/* Returns false if there is no memory. */
bool om_fft_roots_init(fft_roots *roots, int64_t n);
void om_fft_roots_free(fft_roots *roots);

/* exp(-2 pi i k / n), for k in [0, n). */
static inline fft_complex om_fft_root(const fft_roots *roots, int64_t k) {
    const fft_complex *coarse = roots->coarse + 2 * (k >> roots->shift);
    const fft_complex a = coarse[0], b = roots->fine[k & (((int64_t)1 << roots->shift) - 1)];
    return (fft_complex){a.re + (coarse[1].re + (a.re * b.re - a.im * b.im)),
                         a.im + (coarse[1].im + (a.re * b.im + a.im * b.re))};
}

/* The same, with a few more bits. */
fft_long_complex om_fft_long_root(const fft_roots *roots, int64_t k);

/* Access to a table of reals, or (below) of complex numbers, in either precision. */
static inline void om_fft_set_real(void *table, int real_bytes, int64_t index, double value) {
    if (real_bytes == 4)
        ((float *)table)[index] = (float)value;
    else
        ((double *)table)[index] = value;
}

static inline double om_fft_get_real(const void *table, int real_bytes, int64_t index) {
    return real_bytes == 4 ? ((const float *)table)[index] : ((const double *)table)[index];
}

static inline void om_fft_set(void *table, int real_bytes, int64_t index, fft_complex value) {
    om_fft_set_real(table, real_bytes, 2 * index, value.re);
    om_fft_set_real(table, real_bytes, 2 * index + 1, value.im);
}

#endif
