/* The complex transform of one contiguous line, with all the lanes, and if it is long all the
 * threads, working on that line. It is done by the four-step method, by Stockham's or Bluestein's
 * algorithm, or directly. */
#ifndef OM_FFT_LINE_LINE_H
#define OM_FFT_LINE_LINE_H

#include "fft/line/four_step.h"
#include "fft/support/method.h"
#include "fft/tables/builder.h"

typedef struct fft_line fft_line;

typedef struct fft_line_cost {
    double cost;
    /* Where several lines share a call, which prefetches the next ones; else infinite. */
    double in_batch;
} fft_line_cost;

/* `wanted` is one of those four methods, or FFT_ANY_METHOD. The cost is infinite if it cannot
 * serve this length, as when the line is too short to fill the narrowest vectors. */
fft_line_cost om_fft_line_cost(const fft_builder *builder, fft_method wanted, int64_t length);
/* The cost must be finite. */
const fft_line *om_fft_line_plan(fft_builder *builder, fft_method wanted, int64_t length,
                                 bool inverse, const fft_line_batch *batch);
fft_method om_fft_line_method(const fft_line *line);
int64_t om_fft_line_scratch_bytes(const fft_line *line);
/* How many lines of the batch one call may take. */
int64_t om_fft_line_at_once(const fft_line *line);
fft_line_runner om_fft_line_runner(const fft_line *line);

#endif
