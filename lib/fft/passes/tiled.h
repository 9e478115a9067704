/* The general pass, with one line per lane. It gathers a tile of lines into scratch memory,
 * transforms it there, and scatters it back. Any lines can share a group, and no line's result
 * depends on which do. */
#ifndef OM_FFT_PASSES_TILED_H
#define OM_FFT_PASSES_TILED_H

#include "fft/passes/pass.h"

/* The cost of the whole pass; infinite if it cannot be done this way. */
double om_fft_tiled_cost(const fft_builder *builder, const fft_pass *pass);
bool om_fft_tiled_plan(fft_builder *builder, fft_pass *pass);
/* Transforms lines [begin, end). */
void om_fft_tiled_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                      int64_t end, fft_scales scales, char *scratch);

#endif
