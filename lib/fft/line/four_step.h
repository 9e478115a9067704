/* Plans the four-step method for one line, and shares its two steps among threads.
 * kernels/four_step.h has the formulas. */
#ifndef OM_FFT_LINE_FOUR_STEP_H
#define OM_FFT_LINE_FOUR_STEP_H

#include "fft/tables/builder.h"

typedef struct fft_four_step_plan {
    const fft_kernels *kernels;
    fft_four_step steps;
    int64_t middle_bytes; /* of the matrix between the steps */
    int64_t tile_bytes;   /* of the scratch that each thread needs */
    bool threaded;
    /* A line that is too long for the cache is copied in and out by tiles. */
    bool uncached, streams;
    int tile_groups;
    /* [inverse][step]. With tiles, an inverse transform swaps the real and imaginary parts on the
     * way in and out, which has the effect of conjugating. */
    const uint32_t *slots[2][2];
} fft_four_step_plan;

/* The vectors of `kernels` may be narrower than the builder's. The length must give a matrix. */
bool om_fft_four_step_plan(fft_builder *builder, const fft_kernels *kernels,
                           fft_four_step_plan *plan, int64_t length, bool inverse, double scale);
int64_t om_fft_four_step_scratch_bytes(const fft_four_step_plan *plan);
/* `out` may be `in`. Returns false if a thread found no memory for its own scratch. */
bool om_fft_four_step_run(const fft_four_step_plan *plan, void *out, const void *in, char *scratch);

#endif
