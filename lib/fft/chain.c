#include "fft/chain.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "fft/cost.h"

OM_DISPATCH_TABLE(fft_kernels, om_fft_float32);
OM_DISPATCH_TABLE(fft_kernels, om_fft_float64);

/* Stages run one after the other over this much, which any first-level cache holds. */
enum { BATCH_BYTES = 20 << 10 };

const fft_kernels *om_fft_kernels(om_isa isa, int real_bytes) {
    return real_bytes == 4 ? om_fft_float32[isa] : om_fft_float64[isa];
}

void *om_fft_twiddles(fft_builder *builder, int64_t n, int64_t rows, int64_t radix) {
    void *table = om_fft_complex_table(builder, rows * (radix - 1));
    fft_roots roots;
    if (!table || !om_fft_roots_init(&roots, n))
        return NULL;
    const int real_bytes = builder->kernels->real_bytes;
    for (int64_t row = 0, at = 0; row < rows; row++)
        for (int64_t leg = 1; leg < radix; leg++)
            om_fft_set(table, real_bytes, at++, om_fft_root(&roots, row * leg));
    om_fft_roots_free(&roots);
    return table;
}

/* [block of outputs][term][output in the block]: a cosine and a sine. */
static void *direct_matrix(fft_builder *builder, int64_t prime) {
    const int64_t half = prime / 2;
    void *matrix = om_fft_complex_table(builder, om_round_up(half, FFT_DIRECT_ROWS) * half);
    fft_roots roots;
    if (!matrix || !om_fft_roots_init(&roots, prime))
        return NULL;
    for (int64_t first = 1, at = 0; first <= half; first += FFT_DIRECT_ROWS) {
        for (int64_t term = 1; term <= half; term++) {
            for (int64_t k = first; k < first + FFT_DIRECT_ROWS; k++) {
                const fft_complex root = om_fft_root(&roots, term * k % prime);
                om_fft_set(matrix, builder->kernels->real_bytes, at++,
                           (fft_complex){root.re, -root.im});
            }
        }
    }
    om_fft_roots_free(&roots);
    return matrix;
}

static const fft_chain *build_chain(fft_builder *builder, int64_t length, bool may_convolve);

static bool build_stage(fft_builder *builder, fft_stage *stage, bool may_convolve) {
    const int64_t radix = stage->radix, block = radix * stage->span;
    stage->batch = om_max(1, BATCH_BYTES / om_fft_bundle_bytes(builder->kernels) / block);
    if (stage->span > 1) {
        stage->twiddles = om_fft_twiddles(builder, block, stage->span, radix);
        if (!stage->twiddles)
            return false;
    }
    if (om_fft_has_butterfly(radix))
        return true;
    const int64_t convolution = may_convolve ? om_fft_rader_length(radix) : 0;
    if (convolution) {
        const fft_chain *chain = build_chain(builder, convolution, false);
        stage->rader = chain ? om_fft_rader(builder, radix, chain) : NULL;
    } else {
        stage->matrix = direct_matrix(builder, radix);
    }
    return stage->rader || stage->matrix;
}

static const fft_chain *build_chain(fft_builder *builder, int64_t length, bool may_convolve) {
    fft_chain *chain = om_fft_arena_alloc(builder->arena, 1, sizeof *chain);
    uint32_t *places = om_fft_arena_alloc(builder->arena, length + 1, sizeof *places);
    if (!chain || !places)
        return NULL;
    const fft_factors factors = om_fft_factor(length);
    *chain = (fft_chain){.length = length, .stage_count = factors.count, .places = places};
    places[0] = 0;
    places[length] = (uint32_t)length;
    int64_t placed = 1;
    for (int i = 0; i < factors.count; i++) {
        fft_stage *stage = &chain->stages[i];
        stage->radix = factors.radices[i];
        stage->span = length / placed / stage->radix;
        if (!build_stage(builder, stage, may_convolve))
            return NULL;
        if (stage->rader)
            chain->spare = om_max(chain->spare, stage->rader->chain->length);
        for (int64_t k = placed; k < placed * stage->radix; k++)
            places[k] = places[k - placed] + (uint32_t)stage->span;
        placed *= stage->radix;
    }
    return chain;
}

const fft_chain *om_fft_chain(fft_builder *builder, int64_t length) {
    for (int i = 0; i < builder->chain_count; i++)
        if (builder->chains[i]->length == length)
            return builder->chains[i];
    const fft_chain *chain = build_chain(builder, length, true);
    if (chain && builder->chain_count < (int)(sizeof builder->chains / sizeof *builder->chains))
        builder->chains[builder->chain_count++] = chain;
    return chain;
}

bool om_fft_columns(fft_builder *builder, const fft_kernels *kernels, fft_columns *matrix,
                    int64_t rows, int64_t count) {
    const fft_chain *chain = om_fft_chain(builder, rows);
    if (!chain)
        return false;
    const int64_t last = chain->stage_count ? chain->stages[chain->stage_count - 1].radix : 1;
    const int leaf = last > 1 && om_fft_has_butterfly(last) ? (int)last : 1;
    uint32_t *first = om_fft_arena_alloc(builder->arena, rows / leaf, sizeof *first);
    if (!first)
        return false;
    for (int64_t row = 0; row < rows / leaf; row++)
        first[chain->places[row] / leaf] = (uint32_t)row;
    *matrix = (fft_columns){
        chain, leaf, rows / leaf, first, count, om_ceil_div(count, kernels->lanes), rows | 1};
    return true;
}
