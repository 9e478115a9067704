#include "fft/passes/incache.h"

#include <math.h>

#include "core/arith.h"
#include "fft/support/cost.h"
#include "fft/tables/stages.h"

static bool has_rows(const fft_pass *pass, int lanes) {
    return pass->operands[FFT_SOURCE].step == 2 && pass->operands[FFT_TARGET].step == 2 &&
           2 * pass->length >= lanes;
}

static bool has_columns(const fft_pass *pass) {
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    return inner->strides[FFT_SOURCE] == 2 && inner->strides[FFT_TARGET] == 2 &&
           pass->operands[FFT_SOURCE].step % 2 == 0;
}

static double group_cost(const fft_pass *pass) {
    return om_fft_stages_cost(pass->length) + FFT_COST.incache.each * (double)pass->length +
           FFT_COST.incache.fixed;
}

double om_fft_incache_cost(const fft_builder *builder, const fft_pass *pass) {
    const int lanes = builder->kernels->lanes;
    const int64_t count = pass->batch[pass->rank - 1].count;
    if (pass->form != FFT_COMPLEX || pass->length == 1 || pass->operands[FFT_SOURCE].imag != 1 ||
        pass->operands[FFT_TARGET].imag != 1 || count < lanes ||
        pass->lines * pass->length > FFT_MAX_INCACHE_BYTES / (2 * builder->kernels->real_bytes) ||
        !(has_rows(pass, lanes) || has_columns(pass)))
        return INFINITY;
    const int64_t groups = pass->lines / count * om_ceil_div(count, lanes);
    return (double)groups * group_cost(pass);
}

/* An inverse transform is a forward one whose output j is read from (n - j) modulo n. */
static const uint32_t *list_positions(fft_builder *builder, const fft_stages *stages,
                                      bool inverse) {
    uint32_t *positions = om_arena_alloc(builder->arena, stages->length, sizeof *positions);
    for (int64_t j = 0; positions && j < stages->length; j++)
        positions[j] = stages->positions[inverse && j ? stages->length - j : j];
    return positions;
}

bool om_fft_incache_plan(fft_builder *builder, fft_pass *pass) {
    const fft_kernels *kernels = builder->kernels;
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    fft_incache *incache = om_arena_alloc(builder->arena, 1, sizeof *incache);
    if (!incache)
        return false;
    *incache = (fft_incache){.kernels = kernels,
                             .in_gap = inner->strides[FFT_SOURCE],
                             .out_gap = inner->strides[FFT_TARGET],
                             .out_step = pass->operands[FFT_TARGET].step,
                             .inverse = pass->inverse,
                             .scale = pass->scale};
    if (!om_fft_columns(builder, kernels, &incache->matrix, pass->length,
                        pass->operands[FFT_SOURCE].step / 2))
        return false;
    const fft_stages *stages = incache->matrix.stages;
    pass->method = FFT_INCACHE;
    pass->incache = incache;
    pass->unit = kernels->lanes;
    pass->cost = group_cost(pass);
    pass->scratch_bytes =
        (2 * incache->matrix.pitch + stages->rader_scratch) * om_fft_vcomplex_bytes(kernels);
    if (!has_rows(pass, kernels->lanes))
        return true;
    incache->positions = list_positions(builder, stages, pass->inverse);
    return incache->positions;
}

/* Groups start at multiples of `lanes` along the innermost axis, wherever the threads cut the
 * range. A group belongs to the range that holds its first line, and the lines left over at the end
 * of the axis go with the last full group. */
void om_fft_incache_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                        int64_t end, char *scratch) {
    const fft_incache *incache = pass->incache;
    const int64_t size = incache->kernels->real_bytes, lanes = pass->unit;
    const int64_t count = pass->batch[pass->rank - 1].count;
    char *out = buffers[pass->operands[FFT_TARGET].buffer],
         *in = buffers[pass->operands[FFT_SOURCE].buffer];
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    while (begin < end) {
        const int64_t index = cursor.index[pass->rank - 1];
        const int64_t run = om_min(end - begin, count - index), skip = -index & (lanes - 1);
        const int64_t stop = (index + run + lanes - 1) & -lanes;
        const int64_t lines = (stop + lanes > count ? count : stop) - index - skip;
        if (lines >= lanes)
            incache->kernels->incache_lines(
                incache, out + (cursor.starts[FFT_TARGET] + skip * incache->out_gap) * size,
                in + (cursor.starts[FFT_SOURCE] + skip * incache->in_gap) * size, lines, scratch);
        om_fft_advance(&cursor, pass, run);
        begin += run;
    }
}
