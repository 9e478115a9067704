/* A complex pass over columns that lie side by side, a strip at a time. Unlike a tiled pass, it
 * does not copy: its first and last stages work on the caller's memory. */
#ifndef OM_FFT_PASSES_STRIPS_H
#define OM_FFT_PASSES_STRIPS_H

#include "fft/passes/pass.h"

/* The cost of the whole pass; infinite if it cannot be done this way. */
double om_fft_strips_cost(const fft_builder *builder, const fft_pass *pass);
bool om_fft_strips_plan(fft_builder *builder, fft_pass *pass);
/* Transforms lines [begin, end). */
void om_fft_strips_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                       int64_t end, fft_scales scales, char *scratch);

#endif
