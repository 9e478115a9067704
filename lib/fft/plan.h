/* A plan: a transform as a list of passes, grouped into phases. The first pass reads the input, and
 * the others work in the output. planner.c makes plans and run.c runs them. */
#ifndef OM_FFT_PLAN_H
#define OM_FFT_PLAN_H

#include <opmark/fft.h>

#include "core/method.h"
#include "core/tensor.h"
#include "fft/passes/pass.h"

/* Fills in the half of a real tensor's full spectrum that was not computed: X[-k] = conj X[k], with
 * k negated along every transformed axis. Strides count reals. */
typedef struct fft_mirror {
    int rank; /* 0 if there is nothing to fill in */
    bool streams;
    struct {
        int64_t length, stride;
        int64_t first;   /* the indices from here on are filled in */
        bool reflected;  /* the axis is transformed */
    } dims[OM_MAX_RANK]; /* outermost first */
} fft_mirror;

/* A slab is one index of the output's outermost axis. Consecutive passes along other axes form a
 * phase: they all run on a few slabs while those are in cache, and then on the next few. */
typedef struct fft_phase {
    const fft_pass *passes;
    int count;
    int64_t slabs, slabs_at_once; /* `slabs` is 0 if the passes cannot be cut into slabs */
    int64_t scratch_bytes;
    double cost; /* of one slab */
} fft_phase;

/* Where the separate transforms of a complex plan start in its input; see headroom.h. Strides count
 * reals. */
typedef struct fft_transforms {
    int rank; /* at least 1 */
    struct {
        int64_t count, stride;
    } batch[OM_MAX_RANK]; /* outermost first */
    int64_t middle;       /* from a transform's first element to its middle one */
    double headroom;      /* a power of two, by more than which no sum exceeds the largest input */
} fft_transforms;

struct om_fft_plan {
    /* As given, except that the data pointers are null. */
    om_tensor out, in;
    om_fft_spec spec;
    om_isa isa;
    om_extent out_extent, in_extent; /* for the checks in api.c, which fills them in */

    om_arena arena;
    const fft_kernels *kernels;
    /* If all passes have one method, its name, which is quicker to record; else null. */
    const char *only_method;
    om_method_name methods; /* otherwise, all their names */
    int phase_count;
    fft_phase phases[2 * OM_MAX_RANK];
    fft_mirror mirror;
    int64_t last_bins_bytes; /* of the buffer FFT_LAST_BINS */
    const fft_pass *first_pass, *last_pass;
    double scale; /* of the norm, which the last pass applies */
    fft_transforms transforms;
    /* Shortcuts for tiny transforms, whose scratch fits on the stack. `only_pass` is set if the
     * plan is one pass over one group or line. `only_line` is set too if that is a plain
     * line. */
    const fft_pass *only_pass;
    fft_line_runner only_line;
};

#endif
