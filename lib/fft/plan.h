/* A transform as a list of passes. The first reads the input, and the rest work in the output. */
#ifndef OM_FFT_PLAN_H
#define OM_FFT_PLAN_H

#include <opmark/fft.h>
#include <stdatomic.h>

#include "core/tensor.h"
#include "fft/pass.h"
#include "fft/split.h"

/* Fills the half of a real tensor's spectrum that was not computed. Strides count reals. */
typedef struct fft_mirror {
    int rank; /* 0 if there is nothing to fill */
    bool streams;
    struct {
        int64_t length, stride;
        int64_t first; /* the indices from here on are filled */
        bool reflected;
    } dims[OM_MAX_RANK]; /* outermost first */
} fft_mirror;

/* Passes that run together over one slab of the outermost axis after another, while it is cached.
 */
typedef struct fft_phase {
    const fft_pass *passes;
    int count;
    int64_t slabs, slabs_at_once;
    int64_t scratch_bytes;
    double cost; /* of a slab */
} fft_phase;

struct om_fft_plan {
    /* As given, but for the data pointers. */
    om_tensor out, in;
    om_fft_spec spec;
    om_isa isa;
    om_extent out_extent, in_extent;

    fft_arena arena;
    const fft_kernels *kernels;
    int phase_count;
    fft_phase phases[2 * OM_MAX_RANK];
    fft_mirror mirror;
    int64_t plane_bytes;
    const fft_line
        *only_line; /* if the plan is one contiguous line with scratch fit for the stack */
    atomic_int owners;
};

/* Checks and plans. The caller is the plan's one owner. */
om_status om_fft_make_plan(om_fft_plan **plan, const om_tensor *out, const om_tensor *in,
                           const om_fft_spec *spec, om_isa isa);

/* Fills in the phases of a checked, non-empty plan. Returns false if there is no memory. */
bool om_fft_arrange(om_fft_plan *plan);

/* Returns false if there is no memory for scratch. */
bool om_fft_execute(const om_fft_plan *plan, void *out, const void *in);

/* A plan from the cache, or null. The caller becomes one of its owners. */
om_fft_plan *om_fft_cache_find(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec,
                               om_isa isa);
void om_fft_cache_add(om_fft_plan *plan);

#endif
