#include "fft/passes/strips.h"

#include <math.h>

#include "core/arith.h"
#include "cpu/tuning.h"
#include "fft/strip/strip.h"
#include "fft/support/cost.h"

enum { LEAST_STREAMED_BYTES = 512 }; /* in a row of a strip */

typedef struct fft_strips {
    fft_strip_plan plan;
    int64_t width, pitch, tile_bytes;
} fft_strips;

static double group_cost(const fft_pass *pass) {
    return om_fft_stages_cost(pass->length) + om_fft_cost_of(FFT_COST.strips, pass->length);
}

double om_fft_strips_cost(const fft_builder *builder, const fft_pass *pass) {
    const int lanes = builder->kernels->lanes;
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    if (pass->form != FFT_COMPLEX || pass->length == 1 || inner->count < lanes ||
        pass->length * om_fft_vcomplex_bytes(builder->kernels) > FFT_MAX_TILE_BYTES / 2)
        return INFINITY;
    for (int operand = FFT_SOURCE; operand <= FFT_TARGET; operand++)
        if (pass->operands[operand].imag != 1 || inner->strides[operand] != 2)
            return INFINITY;
    const int64_t groups = pass->lines / inner->count * om_ceil_div(inner->count, lanes);
    return (double)groups * group_cost(pass);
}

bool om_fft_strips_plan(fft_builder *builder, fft_pass *pass) {
    const fft_kernels *kernels = builder->kernels;
    const int64_t size = 2 * kernels->real_bytes, pitch = pass->length | 1;
    const int64_t group_bytes = pitch * om_fft_vcomplex_bytes(kernels);
    const bool prefetches = pass->uncached && pass->lines * pass->length * size >
                                                  om_stream_threshold(OM_STREAM_FFT_OUTPUT);
    const int64_t count = pass->batch[pass->rank - 1].count;
    const int64_t width = om_fft_strip_width(kernels, pass->length, pass->operands[FFT_SOURCE].step,
                                             count, prefetches);
    const fft_strip_side in = {.step = pass->operands[FFT_SOURCE].step, .prefetches = prefetches};
    const fft_strip_side out = {.step = pass->operands[FFT_TARGET].step,
                                .prefetches = prefetches,
                                .streams = pass->streams && width * size >= LEAST_STREAMED_BYTES,
                                .lines = 1};
    fft_strips *strips = om_arena_alloc(builder->arena, 1, sizeof *strips);
    if (!strips || !om_fft_strip_plan(builder, kernels, &strips->plan, pass->length, &in, &out))
        return false;
    strips->width = width;
    strips->pitch = pitch;
    /* The last strip of a row may have one group more. */
    strips->tile_bytes = (width / kernels->lanes + (count % kernels->lanes > 0)) * group_bytes;
    pass->method = FFT_STRIPS;
    pass->strips = strips;
    pass->unit = kernels->lanes;
    pass->cost = group_cost(pass);
    pass->scratch_bytes =
        strips->tile_bytes + om_fft_strip_context_bytes(&strips->plan, width + kernels->lanes);
    return true;
}

void om_fft_strips_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                       int64_t end, fft_scales scales, char *scratch) {
    const fft_strips *strips = pass->strips;
    const fft_strip_plan *plan = &strips->plan;
    const fft_kernels *kernels = plan->kernels;
    fft_context context;
    om_fft_start_context(&context, scratch + strips->tile_bytes);
    fft_strip strip = {.tile = scratch,
                       .pitch = strips->pitch,
                       .scales = scales,
                       .conjugates = pass->inverse,
                       .context = &context};
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    for (int64_t left = end - begin; left > 0;) {
        char *out = om_fft_address(pass, buffers, &cursor, FFT_TARGET, kernels);
        const char *in = om_fft_address(pass, buffers, &cursor, FFT_SOURCE, kernels);
        const fft_range columns = om_fft_take_groups(&cursor, pass, &left);
        const int64_t skip = 2 * columns.first * kernels->real_bytes;
        om_fft_strips_across(plan, &strip, out + skip, in + skip, columns.count, strips->width);
    }
    if (plan->streams)
        kernels->fence();
}
