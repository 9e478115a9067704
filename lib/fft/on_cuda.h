/* A transform on the GPU, as steps that cuFFT can take and the passes that it lacks. */
#ifndef OM_FFT_ON_CUDA_H
#define OM_FFT_ON_CUDA_H

#include <opmark/fft.h>

enum { FFT_STEP_AXES = 3 };

/* What a step returns, with nothing queued, if cuFFT refuses to plan it. */
#define FFT_STEP_HAS_NO_PLAN OM_ERROR_SHAPE

/* cuFFT's advanced layout, in the side's own elements. */
typedef struct fft_step_side {
    long long embed[FFT_STEP_AXES], stride, distance;
} fft_step_side;

/* It has no padding, and so can be compared as bytes. */
typedef struct fft_library_step {
    om_fft_kind kind; /* never OM_FFT_REAL_TO_FULL */
    int single, inverse, rank;
    long long lengths[FFT_STEP_AXES], batch;
    fft_step_side in, out;
} fft_library_step;

/* A pass over a complex tensor, in place. */
typedef struct fft_touch_up {
    om_tensor spectrum;
    double scale;
    bool conjugates;
    int half_axis;
    int64_t real_length;  /* if not 0, the bins along `half_axis` that must be real are made so */
    uint32_t mirror_axes; /* if not 0, the pass only fills in the second half along `half_axis` */
} fft_touch_up;

/* The tensors are valid and not empty. */
om_status om_fft_on_cuda(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec);

#endif
