/* The passes over a cached buffer that turn what VSL yields into what a case asks for. */
#ifndef MKL_PASSES_H
#define MKL_PASSES_H

#include <opmark/core.h>

typedef struct mkl_passes {
    /* Clamps to [least, most], and rounds to float16. */
    void (*floats_to_halves)(void *to, const float *from, int count, float least, float most);
    /* To float16, float32, float64 or int64; `offset` is added to the last only. */
    void (*convert_integers)(void *to, om_dtype dtype, const int32_t *from, int count,
                             int64_t offset);
    void (*floats_to_doubles)(double *to, const float *from, int count);
    /* In place, on float32, float64 or int32. */
    void (*cap)(void *values, om_dtype dtype, int count, double most);
    /* In place, on standard draws, with one parameter per element. `wide` means float64. */
    void (*scale_uniforms)(void *values, bool wide, const void *low, const void *high, int count);
    void (*scale_normals)(void *values, bool wide, const void *mean, const void *sigma, int count);
    void (*scale_exponentials)(void *values, bool wide, const void *rate, int count);
} mkl_passes;

extern const mkl_passes mkl_passes_baseline, mkl_passes_avx2, mkl_passes_avx512;

#endif
