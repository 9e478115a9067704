/* A complex pass over plain rows or columns of a small tensor. With no memory to wait for, a tile's
 * lists of lines and slots would cost as much as the arithmetic, so it does without them. */
#include <math.h>

#include "core/arith.h"
#include "fft/cost.h"
#include "fft/pass.h"

/* Not read from the machine, since the method decides the last bits. */
enum { MAX_NEAR_BYTES = 1 << 20 };

static bool has_rows(const fft_pass *pass, int lanes) {
    return pass->sides[FFT_FROM].step == 2 && pass->sides[FFT_TO].step == 2 &&
           2 * pass->length >= lanes;
}

static bool has_columns(const fft_pass *pass) {
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    return inner->strides[FFT_FROM] == 2 && inner->strides[FFT_TO] == 2 &&
           pass->sides[FFT_FROM].step % 2 == 0;
}

static double group_cost(const fft_pass *pass) {
    return om_fft_chain_cost(pass->length) + 5.0 * (double)pass->length + 40;
}

double om_fft_near_cost(const fft_builder *builder, const fft_pass *pass) {
    const int lanes = builder->kernels->lanes;
    const int64_t count = pass->batch[pass->rank - 1].count;
    if (pass->form != FFT_COMPLEX || pass->length == 1 || pass->sides[FFT_FROM].imag != 1 ||
        pass->sides[FFT_TO].imag != 1 || count < lanes ||
        pass->lines * pass->length > MAX_NEAR_BYTES / (2 * builder->kernels->real_bytes) ||
        !(has_rows(pass, lanes) || has_columns(pass)))
        return INFINITY;
    const int64_t groups = pass->lines / count * om_ceil_div(count, lanes);
    return (double)groups * group_cost(pass);
}

/* An inverse transform is a forward one whose output is read backwards. */
static const uint32_t *list_places(fft_builder *builder, const fft_chain *chain, bool inverse) {
    uint32_t *places = om_fft_arena_alloc(builder->arena, chain->length, sizeof *places);
    for (int64_t j = 0; places && j < chain->length; j++)
        places[j] = chain->places[inverse && j ? chain->length - j : j];
    return places;
}

bool om_fft_near_plan(fft_builder *builder, fft_pass *pass) {
    const fft_kernels *kernels = builder->kernels;
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    fft_near *near = om_fft_arena_alloc(builder->arena, 1, sizeof *near);
    if (!near)
        return false;
    *near = (fft_near){.kernels = kernels,
                       .in_gap = inner->strides[FFT_FROM],
                       .out_gap = inner->strides[FFT_TO],
                       .out_step = pass->sides[FFT_TO].step,
                       .inverse = pass->inverse,
                       .scale = pass->scale};
    if (!om_fft_columns(builder, kernels, &near->matrix, pass->length,
                        pass->sides[FFT_FROM].step / 2))
        return false;
    const fft_chain *chain = near->matrix.chain;
    pass->near = near;
    pass->unit = kernels->lanes;
    pass->cost = group_cost(pass);
    pass->scratch_bytes = (2 * near->matrix.pitch + chain->spare) * om_fft_bundle_bytes(kernels);
    if (!has_rows(pass, kernels->lanes))
        return true;
    near->places = list_places(builder, chain, pass->inverse);
    return near->places;
}

/* A group belongs to the range that holds its first line, and the lines left over along the
 * innermost axis go with its last full group. */
void om_fft_near_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                     int64_t end, char *scratch) {
    const fft_near *near = pass->near;
    const int64_t size = near->kernels->real_bytes, lanes = pass->unit;
    const int64_t count = pass->batch[pass->rank - 1].count;
    char *out = buffers[pass->sides[FFT_TO].buffer], *in = buffers[pass->sides[FFT_FROM].buffer];
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    while (begin < end) {
        const int64_t index = cursor.index[pass->rank - 1];
        const int64_t run = om_min(end - begin, count - index), skip = -index & (lanes - 1);
        const int64_t stop = (index + run + lanes - 1) & -lanes;
        const int64_t lines = (stop + lanes > count ? count : stop) - index - skip;
        if (lines >= lanes)
            near->kernels->near_lines(
                near, out + (cursor.starts[FFT_TO] + skip * near->out_gap) * size,
                in + (cursor.starts[FFT_FROM] + skip * near->in_gap) * size, lines, scratch);
        om_fft_advance(&cursor, pass, run);
        begin += run;
    }
}
