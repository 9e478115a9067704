/* Plans and runs the transform of a strip: a few groups of adjacent columns, whose first stage
 * reads the caller's memory and whose last stage writes it. kernels/strips.h has the kernels' side.
 */
#ifndef OM_FFT_STRIP_STRIP_H
#define OM_FFT_STRIP_STRIP_H

#include "fft/kernels/strips.h"
#include "fft/tables/builder.h"

typedef struct fft_strip_plan {
    const fft_kernels *kernels;
    const fft_stages *stages;
    const fft_stage *first, *end;            /* the stages that run in place in the tile */
    fft_stage_fn *functions[FFT_MAX_STAGES]; /* from `first` on */
    fft_entry entry;                         /* its function is null if the caller fills the tile */
    fft_exit exit; /* likewise, if the result stays there, digit-reversed */
    bool streams;
} fft_strip_plan;

/* How a strip meets the caller's memory. Steps count reals. */
typedef struct fft_strip_side {
    int64_t step; /* from row to row */
    bool prefetches, streams;
    /* Only for an exit: several strips may follow one another in each group, `gap` apart. */
    int64_t lines, gap;
} fft_strip_side;

/* Either side may be null. The vectors of `kernels` may be narrower than the builder's. */
bool om_fft_strip_plan(fft_builder *builder, const fft_kernels *kernels, fft_strip_plan *plan,
                       int64_t length, const fft_strip_side *in, const fft_strip_side *out);

/* The best width for strips of a matrix with `columns` columns and rows `step` reals apart, which
 * is in main memory if it `is_far`. It is a whole number of groups. */
int64_t om_fft_strip_width(const fft_kernels *kernels, int64_t length, int64_t step,
                           int64_t columns, bool is_far);

/* The scratch memory that the context needs, for strips of up to `width` columns. */
int64_t om_fft_strip_context_bytes(const fft_strip_plan *plan, int64_t width);

/* Everything after the entry, on `lines` strips. */
void om_fft_strip_finish(const fft_strip_plan *plan, const fft_strip *strip, void *out,
                         int64_t lines);

/* Transforms `columns` columns, in strips that are `most` wide. It sets the width of `strip`. */
void om_fft_strips_across(const fft_strip_plan *plan, fft_strip *strip, void *out, const void *in,
                          int64_t columns, int64_t most);

/* The end of the strip that starts at `first`, if strips are `most` columns wide and the range ends
 * at `end`. Less than a group cannot stand alone, so it joins the strip before it. */
static inline int64_t om_fft_strip_end(int64_t first, int64_t most, int64_t end, int lanes) {
    return first + most + lanes > end ? end : first + most;
}

#endif
