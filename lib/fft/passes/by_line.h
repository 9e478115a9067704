/* A pass that takes one line at a time, for lines that are too few to fill the lanes or too long
 * for a tile. `wanted` is the method of its complex transforms, as in line/line.h. */
#ifndef OM_FFT_PASSES_BY_LINE_H
#define OM_FFT_PASSES_BY_LINE_H

#include "fft/passes/pass.h"

typedef struct fft_by_line {
    const fft_kernels *kernels;
    fft_line_runner line;
    fft_real_step real_step;   /* its radix is 0 if `line` does the whole transform */
    fft_untangling untangling; /* what the kernel for radix 2 is given instead */
    int64_t staging_bytes, sequence_bytes;
    int64_t at_once;
    int64_t untangling_grain; /* 0 if a line is too short for threads */
    bool prefetches;
} fft_by_line;

/* The cost of the whole pass; infinite if it cannot be done this way. */
double om_fft_by_line_cost(const fft_builder *builder, const fft_pass *pass, fft_method wanted);
bool om_fft_by_line_plan(fft_builder *builder, fft_pass *pass, fft_method wanted);
/* Transforms lines [begin, end). Returns false if a thread found no memory. */
bool om_fft_by_line_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                        int64_t end, fft_scales scales, char *scratch);

/* A shortcut for a plan's only pass, if that is one contiguous line that needs no staging.
 * Otherwise its function is null. */
fft_line_runner om_fft_plain_line(const fft_pass *pass);

#endif
