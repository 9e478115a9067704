/* Builds the tables of a chain. */
#ifndef OM_FFT_CHAIN_H
#define OM_FFT_CHAIN_H

#include "fft/kernels.h"
#include "fft/memory.h"
#include "fft/roots.h"

/* What all parts of a plan are built with. Functions that take one fail only for want of memory. */
typedef struct fft_builder {
    fft_arena *arena;
    om_isa isa;
    const fft_kernels *kernels;
    int chain_count;
    const fft_chain *chains[2 * OM_MAX_RANK]; /* to share among axes */
} fft_builder;

const fft_kernels *om_fft_kernels(om_isa isa, int real_bytes);

static inline int64_t om_fft_bundle_bytes(const fft_kernels *kernels) {
    return 2 * kernels->lanes * kernels->real_bytes;
}

static inline void *om_fft_complex_table(fft_builder *builder, int64_t count) {
    return om_fft_arena_alloc(builder->arena, count, 2 * builder->kernels->real_bytes);
}

const fft_chain *om_fft_chain(fft_builder *builder, int64_t length);

/* `kernels` may be narrower than the builder's. */
bool om_fft_columns(fft_builder *builder, const fft_kernels *kernels, fft_columns *matrix,
                    int64_t rows, int64_t count);

/* `chain` is the convolution's. */
const fft_rader *om_fft_rader(fft_builder *builder, int64_t prime, const fft_chain *chain);

/* [rows][radix - 1]: the roots of order n at row * leg, for legs from 1. */
void *om_fft_twiddles(fft_builder *builder, int64_t n, int64_t rows, int64_t radix);

/* Transforms a table forwards in place. Defined with the plans, since it makes one. */
bool om_fft_transform_table(om_isa isa, fft_complex *table, int64_t length);

#endif
