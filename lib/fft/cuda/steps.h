/* A transform on the GPU. cuFFT does the transforms, in steps of up to three axes. Kernels of our
 * own do what cuFFT lacks: scaling, conjugating, and filling in a full spectrum. */
#ifndef OM_FFT_CUDA_STEPS_H
#define OM_FFT_CUDA_STEPS_H

#include <opmark/fft.h>

#include "core/cuda.h"

enum { FFT_STEP_AXES = 3 };

/* What a step returns, with nothing queued, if cuFFT refuses to plan it. */
#define FFT_STEP_HAS_NO_PLAN OM_ERROR_SHAPE

/* cuFFT's "advanced data layout" of an input or an output, counted in its own elements. */
typedef struct fft_step_side {
    long long embed[FFT_STEP_AXES], stride, distance;
} fft_step_side;

/* One call of cuFFT. The struct has no padding, so it can be compared as bytes. */
typedef struct fft_library_step {
    om_fft_kind kind; /* never OM_FFT_REAL_TO_FULL */
    int single, inverse, rank;
    long long lengths[FFT_STEP_AXES], batch;
    fft_step_side in, out;
} fft_library_step;

/* An elementwise pass over a complex tensor, in place. */
typedef struct fft_fixup {
    om_tensor spectrum;
    bool conjugates;
    int half_axis;
    /* If not 0, the length n of the real signal. Bins 0 and n / 2 along `half_axis` are made real.
     */
    int64_t real_length;
    /* If not 0, one bit per transformed axis. The pass then only fills in the second half along
     * `half_axis`, with the conjugates of the first. */
    uint32_t mirror_axes;
} fft_fixup;

/* The scaling around cuFFT, which keeps its sums in range. It depends on each transform's values:
 *
 *     values     before cuFFT       after cuFFT
 *     tiny                          norm, which would lose digits before
 *     ordinary   norm
 *     huge       norm / headroom    headroom
 *
 * The early pass finds the magnitudes, and copies `from` to `to`, which may be the same. The late
 * pass works in place in `to`. A transform cannot be repeated after an overflow, as on the CPU,
 * because the host does not wait for its result. */
typedef struct fft_norm_pass {
    bool is_late;
    om_tensor to, from;
    uint32_t axes; /* one bit per transformed axis */
    double scale;
    unsigned char *magnitudes; /* per transform, in row-major order; all zeros at first */
} fft_norm_pass;

/* The entry points of the CUDA module. */
typedef om_status om_cuda_fft_step(om_place, const fft_library_step *, void *out, void *in);
typedef om_status om_cuda_fft_fixup(om_place, const fft_fixup *);
typedef om_status om_cuda_fft_norm(om_place, const fft_norm_pass *);
typedef void om_cuda_fft_clear(void);

/* The tensors are valid and not empty. */
om_status om_fft_on_cuda(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec);

/* Frees cuFFT's cached plans, if there are any. */
void om_fft_clear_cuda_cache(void);

#endif
