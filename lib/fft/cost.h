/* The cost model, which factors lengths and picks methods. Costs are about cycles for one group.
 * Nothing here is timed or read from the machine, so a plan gives the same bits everywhere. */
#ifndef OM_FFT_COST_H
#define OM_FFT_COST_H

#include "fft/kernels.h"

enum { FFT_MAX_CHAIN = 1 << 22 };

typedef struct fft_factors {
    int count;
    int64_t radices[FFT_MAX_STAGES];
} fft_factors;

/* For a length up to FFT_MAX_CHAIN, or one that om_fft_rader_length gave. */
double om_fft_chain_cost(int64_t length);
fft_factors om_fft_factor(int64_t length);

/* The length of Rader's convolution for a prime; 0 if summing is cheaper. */
int64_t om_fft_rader_length(int64_t prime);

/* The best fold for a real line, and its cost. */
int om_fft_fold(int64_t length, double *cost);

/* The rows of the best matrix for a split line, and its cost; 0 if no matrix fills the lanes. */
int64_t om_fft_split_rows(int64_t length, int lanes, double *cost);

/* Infinite unless a line can be summed term by term. */
double om_fft_summed_cost(int64_t length, int lanes);

/* The length of Bluestein's convolution, and its cost; 0 if the length has no need of one. */
int64_t om_fft_chirp_length(int64_t length, int lanes, double *cost);

#endif
