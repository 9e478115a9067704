#include "fft/tables/roots.h"

#include <math.h>
#include <stdlib.h>

/* With at least this many coarse roots, a fine root is so near 1 that its error is negligible. */
enum { LEAST_COARSE = 64 };

/* exp(-2 pi i k / n). The angle is reduced in integers to whole quarter turns, plus or minus at
 * most an eighth of a turn. */
static void exact_root(int64_t k, int64_t n, long double *re, long double *im) {
    const long double quarter_turn = 1.57079632679489661923132169163975144L;
    const int64_t quarters = (8 * k + n) / (2 * n);
    const long double angle = quarter_turn * (long double)(4 * k - quarters * n) / (long double)n;
    const long double s = sinl(angle), c = sqrtl(1 - s * s);
    const long double sign = quarters & 2 ? -1 : 1;
    *re = sign * (quarters & 1 ? -s : c);
    *im = sign * (quarters & 1 ? -c : -s);
}

bool om_fft_roots_init(fft_roots *roots, int64_t n) {
    int shift = 0;
    /* Both tables get about sqrt(n) entries. */
    while (n >> (2 * shift + 2) && n >> (shift + 1) >= LEAST_COARSE)
        shift++;
    const int64_t coarse = ((n - 1) >> shift) + 1, fine = (int64_t)1 << shift;
    fft_complex *memory = malloc((size_t)(2 * coarse + fine) * sizeof *memory);
    if (!memory)
        return false;
    *roots = (fft_roots){shift, memory, memory + 2 * coarse};
    long double re, im;
    for (int64_t k = 0; k < coarse; k++) {
        exact_root(k << shift, n, &re, &im);
        memory[2 * k] = (fft_complex){(double)re, (double)im};
        memory[2 * k + 1] = (fft_complex){(double)(re - (double)re), (double)(im - (double)im)};
    }
    for (int64_t k = 0; k < fine; k++) {
        exact_root(k, n, &re, &im);
        roots->fine[k] = (fft_complex){(double)(re - 1), (double)im};
    }
    return true;
}

fft_long_complex om_fft_long_root(const fft_roots *roots, int64_t k) {
    const fft_complex *coarse = roots->coarse + 2 * (k >> roots->shift);
    const fft_complex b = roots->fine[k & (((int64_t)1 << roots->shift) - 1)];
    const fft_long_complex a = {(long double)coarse[0].re + coarse[1].re,
                                (long double)coarse[0].im + coarse[1].im};
    return (fft_long_complex){a.re + (a.re * b.re - a.im * b.im),
                              a.im + (a.re * b.im + a.im * b.re)};
}

void om_fft_roots_free(fft_roots *roots) {
    free(roots->coarse);
}
