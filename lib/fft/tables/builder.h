/* What every part of a plan is built with. A function that takes a builder returns false or null
 * only if there is no memory. */
#ifndef OM_FFT_TABLES_BUILDER_H
#define OM_FFT_TABLES_BUILDER_H

#include <opmark/core.h>

#include "core/arena.h"
#include "fft/kernels/kernels.h"
#include "fft/tables/roots.h"

typedef struct fft_builder {
    om_arena *arena; /* holds the plan's tables */
    om_isa isa;
    const fft_kernels *kernels;
    /* A forward FFT in place, for the tables of Rader's and Bluestein's algorithms. It needs a plan
     * of its own, so the planner supplies it. */
    bool (*transform_table)(om_isa isa, fft_complex *table, int64_t length);
    /* Stages that have been built, so that axes of one length share them. */
    int built_count;
    const fft_stages *built[2 * OM_MAX_RANK];
} fft_builder;

const fft_kernels *om_fft_kernels(om_isa isa, int real_bytes);

/* Room for `count` complex numbers of the plan's precision. */
static inline void *om_fft_complex_table(fft_builder *builder, int64_t count) {
    return om_arena_alloc(builder->arena, count, 2 * builder->kernels->real_bytes);
}

#endif
