/* The complex transform of one contiguous line, with all lanes and all threads on it. */
#ifndef OM_FFT_SPLIT_H
#define OM_FFT_SPLIT_H

#include "fft/chain.h"

typedef struct fft_line fft_line;

/* Infinite for a line too short to fill the narrowest vectors. */
double om_fft_line_cost(const fft_builder *builder, int64_t length);
const fft_line *om_fft_line_plan(fft_builder *builder, int64_t length, bool inverse, double scale);
int64_t om_fft_line_scratch(const fft_line *line);
/* `out` may be `in`. Returns false if a thread found no scratch of its own. */
bool om_fft_line_run(const fft_line *line, void *out, const void *in, char *scratch);

#endif
