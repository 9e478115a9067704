/* Transforms drawn at random, and their check against the reference. */
#ifndef TESTS_FFT_PROBLEM_H
#define TESTS_FFT_PROBLEM_H

#include <stdbool.h>

#include "checker.h"
#include "fft_reference.h"

typedef struct fft_problem {
    om_fft_spec spec;
    bool single;
    int rank;
    int64_t shape[OM_MAX_RANK]; /* at full length */
    check_layout in_layout, out_layout;
} fft_problem;

fft_problem fft_draw_problem(check_rng *rng, int rank);
/* Large enough for threads and slabs. */
fft_problem fft_draw_large_problem(check_rng *rng);

om_tensor fft_describe(const fft_problem *p, bool output);
check_tensor fft_new_side(check_rng *rng, const fft_problem *p, bool output);
om_tensor fft_matrix(void *data, om_dtype dtype, int64_t rows, int64_t columns);
void fft_fill(check_rng *rng, const om_tensor *tensor);

void fft_check_problem(check_rng *rng, const fft_problem *p);

#endif
