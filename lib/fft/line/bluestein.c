#include "fft/line/bluestein.h"

#include <stdlib.h>

#include "fft/support/cost.h"

/* Fills in the chirp, and its conjugate as the filter. k^2 is reduced modulo 2 n in integers, so
 * the angles lose no accuracy. */
static bool list_chirp(void *chirp, int real_bytes, int64_t n, bool inverse, fft_complex *filter,
                       int64_t padded) {
    fft_roots roots;
    if (!om_fft_roots_init(&roots, 2 * n))
        return false;
    for (int64_t k = 0, square = 0; k < n; k++) {
        const fft_complex root = om_fft_root(&roots, square);
        const double im = inverse ? -root.im : root.im;
        om_fft_set(chirp, real_bytes, k, (fft_complex){root.re, im});
        filter[k] = filter[k ? padded - k : 0] = (fft_complex){root.re, -im};
        square += 2 * k + 1;
        square -= square >= 2 * n ? 2 * n : 0;
    }
    om_fft_roots_free(&roots);
    return true;
}

bool om_fft_bluestein_plan(fft_builder *builder, const fft_kernels *kernels, fft_convolution *plan,
                           int64_t length, bool inverse) {
    double cost;
    const int64_t padded = om_fft_bluestein_length(length, kernels, &cost);
    void *chirp = om_fft_complex_table(builder, length);
    fft_complex *table = calloc((size_t)padded, sizeof *table);
    bool done = chirp && table &&
                list_chirp(chirp, kernels->real_bytes, length, inverse, table, padded) &&
                builder->transform_table(builder->isa, table, padded);
    /* The spectrum is symmetric, and the mean of its two halves has less error than either. */
    for (int64_t k = 1; done && 2 * k < padded; k++)
        table[k] = table[padded - k] = (fft_complex){(table[k].re + table[padded - k].re) / 2,
                                                     (table[k].im + table[padded - k].im) / 2};
    done = done && om_fft_convolution_plan(builder, kernels, plan, padded, table, length, chirp);
    free(table);
    return done;
}
