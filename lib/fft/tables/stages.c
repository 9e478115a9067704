/* Builds the tables of the Cooley-Tukey stages that kernels/stages.h runs. */
#include "fft/tables/stages.h"

#include "core/arith.h"
#include "fft/support/cost.h"
#include "fft/tables/rader.h"

/* This much goes through all remaining stages at a time. Any L1 cache holds it. */
enum { DEPTH_FIRST_BYTES = 20 << 10 };

void *om_fft_twiddles(fft_builder *builder, int64_t n, int64_t rows, int64_t first, int64_t radix) {
    void *table = om_fft_complex_table(builder, rows * (radix - first));
    fft_roots roots;
    if (!table || !om_fft_roots_init(&roots, n))
        return NULL;
    const int real_bytes = builder->kernels->real_bytes;
    for (int64_t row = 0, at = 0; row < rows; row++)
        for (int64_t leg = first; leg < radix; leg++)
            om_fft_set(table, real_bytes, at++, om_fft_root(&roots, row * leg));
    om_fft_roots_free(&roots);
    return table;
}

void *om_fft_direct_roots(fft_builder *builder, int64_t n, int64_t first, int rows, bool inverse) {
    const int64_t half = n / 2;
    void *matrix = om_fft_complex_table(builder, om_round_up(half + 1 - first, rows) * half);
    fft_roots roots;
    if (!matrix || !om_fft_roots_init(&roots, n))
        return NULL;
    for (int64_t at = 0; first <= half; first += rows) {
        for (int64_t term = 1; term <= half; term++) {
            for (int64_t k = first; k < first + rows; k++) {
                const fft_complex root = om_fft_root(&roots, term * k % n);
                om_fft_set(matrix, builder->kernels->real_bytes, at++,
                           (fft_complex){root.re, inverse ? -root.im : root.im});
            }
        }
    }
    om_fft_roots_free(&roots);
    return matrix;
}

static const fft_stages *build_stages(fft_builder *builder, int64_t length, bool may_use_rader);

static bool build_stage(fft_builder *builder, fft_stage *stage, bool may_use_rader) {
    const int64_t radix = stage->radix, block = radix * stage->span;
    stage->blocks_at_once =
        om_max(1, DEPTH_FIRST_BYTES / om_fft_vcomplex_bytes(builder->kernels) / block);
    if (stage->span > 1) {
        stage->twiddles = om_fft_twiddles(builder, block, stage->span, 1, radix);
        if (!stage->twiddles)
            return false;
    }
    if (om_fft_has_butterfly(radix))
        return true;
    const int64_t convolution = may_use_rader ? om_fft_rader_length(radix) : 0;
    if (convolution) {
        const fft_stages *stages = build_stages(builder, convolution, false);
        stage->rader = stages ? om_fft_rader(builder, radix, stages) : NULL;
    } else {
        stage->direct_roots = om_fft_direct_roots(builder, radix, 1, FFT_DIRECT_ROWS, true);
    }
    return stage->rader || stage->direct_roots;
}

static const fft_stages *build_stages(fft_builder *builder, int64_t length, bool may_use_rader) {
    fft_stages *stages = om_arena_alloc(builder->arena, 1, sizeof *stages);
    uint32_t *positions = om_arena_alloc(builder->arena, length + 1, sizeof *positions);
    if (!stages || !positions)
        return NULL;
    const fft_factors factors = om_fft_factor(length);
    *stages = (fft_stages){.length = length, .count = factors.count, .positions = positions};
    positions[0] = 0;
    positions[length] = (uint32_t)length;
    int64_t placed = 1;
    for (int i = 0; i < factors.count; i++) {
        fft_stage *stage = &stages->list[i];
        stage->radix = factors.radices[i];
        stage->span = length / placed / stage->radix;
        if (!build_stage(builder, stage, may_use_rader))
            return NULL;
        if (stage->rader)
            stages->rader_scratch = om_max(stages->rader_scratch, stage->rader->stages->length);
        /* Digit reversal: this stage adds the next higher digit of k, with the weight `span`. */
        for (int64_t k = placed; k < placed * stage->radix; k++)
            positions[k] = positions[k - placed] + (uint32_t)stage->span;
        placed *= stage->radix;
    }
    return stages;
}

const fft_stages *om_fft_stages(fft_builder *builder, int64_t length) {
    for (int i = 0; i < builder->built_count; i++)
        if (builder->built[i]->length == length)
            return builder->built[i];
    const fft_stages *stages = build_stages(builder, length, true);
    if (stages && builder->built_count < (int)(sizeof builder->built / sizeof *builder->built))
        builder->built[builder->built_count++] = stages;
    return stages;
}
