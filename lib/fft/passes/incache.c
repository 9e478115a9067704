#include "fft/passes/incache.h"

#include <math.h>

#include "core/arith.h"
#include "cpu/caches.h"
#include "fft/passes/tiled.h"
#include "fft/support/cost.h"
#include "fft/tables/stages.h"

static bool has_rows(const fft_pass *pass, int lanes) {
    return pass->operands[FFT_SOURCE].step == 2 && pass->operands[FFT_TARGET].step == 2 &&
           2 * pass->length >= lanes;
}

static int64_t bytes_of(const fft_builder *builder, const fft_pass *pass, int64_t lines) {
    return lines * pass->length * 2 * builder->kernels->real_bytes;
}

static double group_cost(const fft_pass *pass) {
    return om_fft_stages_cost(pass->length) + FFT_COST.incache.each * (double)pass->length +
           FFT_COST.incache.fixed;
}

double om_fft_incache_cost(const fft_builder *builder, const fft_pass *pass) {
    const int lanes = builder->kernels->lanes;
    const int64_t count = pass->batch[pass->rank - 1].count;
    if (pass->form != FFT_COMPLEX || pass->length == 1 || pass->operands[FFT_SOURCE].imag != 1 ||
        pass->operands[FFT_TARGET].imag != 1 || count < lanes || !has_rows(pass, lanes) ||
        bytes_of(builder, pass, lanes) > FFT_MAX_TILE_BYTES / 2)
        return INFINITY;
    /* A tiled pass gives the same bits. So the caches may decide between the two, as long as the
     * cost that the other methods must beat stays the same. */
    if (bytes_of(builder, pass, pass->lines) > FFT_MAX_INCACHE_BYTES)
        return pass->uncached && bytes_of(builder, pass, lanes) > om_cache_sizes()->l1 / 8
                   ? INFINITY
                   : om_fft_tiled_cost(builder, pass);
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
    const fft_stages *stages = om_fft_stages(builder, pass->length);
    if (!incache || !stages)
        return false;
    *incache = (fft_incache){
        .kernels = kernels,
        .stages = stages,
        .prefetches = bytes_of(builder, pass, kernels->lanes) <= om_cache_sizes()->l1 / 4 &&
                      bytes_of(builder, pass, pass->lines) > om_cache_sizes()->l1,
        .positions = list_positions(builder, stages, pass->inverse),
        .in_gap = inner->strides[FFT_SOURCE],
        .out_gap = inner->strides[FFT_TARGET]};
    pass->method = FFT_INCACHE;
    pass->incache = incache;
    pass->unit = kernels->lanes;
    pass->cost = group_cost(pass);
    pass->scratch_bytes =
        (2 * (pass->length | 1) + stages->rader_scratch) * om_fft_vcomplex_bytes(kernels);
    return incache->positions;
}

void om_fft_incache_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                        int64_t end, fft_scales scales, char *scratch) {
    const fft_incache *incache = pass->incache;
    const fft_kernels *kernels = incache->kernels;
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    for (int64_t left = end - begin; left > 0;) {
        char *out = om_fft_address(pass, buffers, &cursor, FFT_TARGET, kernels);
        const char *in = om_fft_address(pass, buffers, &cursor, FFT_SOURCE, kernels);
        const fft_range lines = om_fft_take_groups(&cursor, pass, &left);
        const int64_t skip = lines.first * kernels->real_bytes;
        if (lines.count)
            kernels->incache_lines(incache, out + skip * incache->out_gap,
                                   in + skip * incache->in_gap, lines.count, scales, scratch);
    }
}
