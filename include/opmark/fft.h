/* Discrete Fourier transforms of any length, over any set of axes. */
#ifndef OPMARK_FFT_H
#define OPMARK_FFT_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* If the real signal has the length n along the last axis listed, its half spectrum holds the bins
 * 0 to n / 2 there. */
typedef enum om_fft_kind {
    OM_FFT_COMPLEX,      /* complex to complex, of the same shape */
    OM_FFT_REAL_TO_FULL, /* real to complex, of the same shape */
    OM_FFT_REAL_TO_HALF,
    OM_FFT_HALF_TO_REAL,
} om_fft_kind;

typedef enum om_fft_direction {
    OM_FFT_USUAL,   /* inverse for OM_FFT_HALF_TO_REAL, and otherwise forward */
    OM_FFT_FORWARD, /* X[k] = the sum over j of x[j] exp(-2 pi i j k / n) */
    OM_FFT_INVERSE, /* the same with +2 pi i */
} om_fft_direction;

/* As NumPy's `norm`. L is the product of the transformed axes' full lengths. */
typedef enum om_fft_norm {
    OM_FFT_NORM_BACKWARD, /* the inverse divides by L */
    OM_FFT_NORM_ORTHO,    /* both directions divide by the square root of L */
    OM_FFT_NORM_FORWARD,  /* the forward transform divides by L */
} om_fft_norm;

typedef struct om_fft_spec {
    om_fft_kind kind;
    om_fft_direction direction; /* any kind takes either: hfft is HALF_TO_REAL and FORWARD */
    om_fft_norm norm;
    int axis_count;        /* at least 1 */
    int axes[OM_MAX_RANK]; /* no axis twice; a negative one counts from the end */
    int max_threads;       /* the most threads for this transform, or 0 for no extra limit */
} om_fft_spec;

/* Transforms `in` along the listed axes; the others are batch axes, and may be empty.
 *
 * Both tensors are single precision (float32, complex64) or both double. Any strides work, and
 * `in` stays intact. For OM_FFT_COMPLEX alone, `out` may be `in` itself (the same address and
 * strides); any other overlap is an error.
 *
 * OM_FFT_HALF_TO_REAL takes n from `out`. It transforms the other axes first, and then ignores the
 * imaginary parts of bin 0 and, if n is even, of bin n / 2.
 *
 * On the CPU, finite input overflows only where the result itself does. On a GPU it may also do so
 * where the result is within a small factor of the largest number.
 *
 * The bits of the result depend on the shapes, the strides and the instruction set, but not on the
 * thread count or the addresses. Tables for recent lengths are kept in a bounded cache. */
OM_API om_status om_fft(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec);

/* A call of om_fft that has been checked and planned in advance. A plan never changes, so many
 * threads may run it at once. */
typedef struct om_fft_plan om_fft_plan;

/* Ignores the tensors' data pointers. The plan keeps the instruction set that is in use now. On
 * failure, `*plan` is set to null. */
OM_API om_status om_fft_plan_create(om_fft_plan **plan, const om_tensor *out, const om_tensor *in,
                                    const om_fft_spec *spec);
/* `out` and `in` stand for the data pointers of the tensors that the plan was made for. */
OM_API om_status om_fft_plan_run(const om_fft_plan *plan, void *out, const void *in);
/* Accepts null. */
OM_API void om_fft_plan_destroy(om_fft_plan *plan);

/* Frees the plans that om_fft has cached, and the library's idle scratch memory. Plans made by
 * om_fft_plan_create stay valid. */
OM_API void om_fft_clear_cache(void);

#ifdef __cplusplus
}
#endif
#endif
