/* The reference Fourier transform: plain, slow, and more precise than anything that it judges. */
#ifndef TOOL_DFT_H
#define TOOL_DFT_H

#include <stdint.h>

typedef struct wide_complex {
    long double re, im;
} wide_complex;

/* In place and unscaled, with exp(sign * 2 pi i j k / n). Any length. */
void dft_transform(wide_complex *values, int64_t n, int sign);

/* The most memory that it takes. */
int64_t dft_bytes(int64_t n);

#endif
