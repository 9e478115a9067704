/* A complex pass over plain rows of a small tensor, with one line per lane. When there
 * is no memory to wait for, a tile's lists of lines and slots cost as much as the arithmetic, so
 * this pass does without them. */
#ifndef OM_FFT_PASSES_INCACHE_H
#define OM_FFT_PASSES_INCACHE_H

#include "fft/passes/pass.h"

/* The cost of the whole pass; infinite if it cannot be done this way. */
double om_fft_incache_cost(const fft_builder *builder, const fft_pass *pass);
bool om_fft_incache_plan(fft_builder *builder, fft_pass *pass);
/* Transforms lines [begin, end). */
void om_fft_incache_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                        int64_t end, fft_scales scales, char *scratch);

#endif
