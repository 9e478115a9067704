/* Factors lengths and estimates what each algorithm would cost. model.h has the numbers and says
 * what their unit is. These choices decide the last bits of a result. */
#ifndef OM_FFT_SUPPORT_COST_H
#define OM_FFT_SUPPORT_COST_H

#include "fft/support/model.h"

typedef struct fft_factors {
    int count;
    int64_t radices[FFT_MAX_STAGES];
} fft_factors;

/* The cost and the radices of the cheapest stages. The length is at most FFT_MAX_STAGED_LENGTH, or
 * is one that om_fft_rader_length gave. */
double om_fft_stages_cost(int64_t length);
fft_factors om_fft_factor(int64_t length);

/* The length of Rader's convolution for a prime; 0 if a direct DFT is cheaper. */
int64_t om_fft_rader_length(int64_t prime);

/* The best radix for a group of real lines, and the cost of their transform. It is 0 if a direct
 * DFT is cheaper. */
int om_fft_real_radix(int64_t length, double *cost);

/* A matrix for the four-step method. */
typedef struct fft_sides {
    int64_t rows;       /* 0 if no matrix has at least a group of rows and of columns */
    bool has_head;      /* the first step is one butterfly */
    fft_line_fn *whole; /* the kernel that does both steps, or null */
    double cost;        /* infinite if there is none */
} fft_sides;

fft_sides om_fft_four_step_matrix(int64_t length, const fft_kernels *kernels);

/* The cheapest stages of Stockham's algorithm. Their cost is infinite if there are none. */
fft_factors om_fft_stockham_factors(int64_t length, const fft_kernels *kernels, double *cost);

/* Infinite if the direct DFT of a single line cannot serve this length. */
double om_fft_direct_cost(fft_form form, int64_t length, int lanes);

/* Whether a length has a prime factor for which Bluestein's algorithm is worth its error. */
bool om_fft_has_large_prime(int64_t length);

/* The length of the rows of a single line's convolution, and its cost; see line/convolution.h. */
int64_t om_fft_convolution_columns(int64_t length, const fft_kernels *kernels, double *cost);

/* The length of Bluestein's convolution, and its cost. */
int64_t om_fft_bluestein_length(int64_t length, const fft_kernels *kernels, double *cost);

#endif
