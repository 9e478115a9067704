/* cuFFT's advanced interface, by the definition of the transform and with cuFFT's documented
 * demands: aligned data, a work area, and a complex-to-real input that is Hermitian and is lost. */
#ifndef EMULATED_CUFFT_H
#define EMULATED_CUFFT_H

#include "cuda_runtime.h"

#define CUFFT_VER_MAJOR 0 /* no real library has this name */

using cufftHandle = int;
enum cufftResult {
    CUFFT_SUCCESS,
    CUFFT_ALLOC_FAILED = 2,
    CUFFT_INVALID_VALUE = 4,
    CUFFT_EXEC_FAILED = 6
};
enum cufftType { CUFFT_C2C, CUFFT_R2C, CUFFT_C2R, CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D };
enum { CUFFT_FORWARD = -1, CUFFT_INVERSE = 1 };
struct cufftComplex;
struct cufftDoubleComplex;

#pragma GCC visibility push(default)
extern "C" {
cufftResult cufftGetVersion(int *version);
cufftResult cufftCreate(cufftHandle *plan);
cufftResult cufftDestroy(cufftHandle plan);
cufftResult cufftSetAutoAllocation(cufftHandle plan, int allocates);
cufftResult cufftSetWorkArea(cufftHandle plan, void *work);
cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream);
cufftResult cufftMakePlanMany64(cufftHandle plan, int rank, long long *lengths, long long *in_embed,
                                long long in_stride, long long in_distance, long long *out_embed,
                                long long out_stride, long long out_distance, cufftType type,
                                long long batch, size_t *work_bytes);
cufftResult cufftExecC2C(cufftHandle plan, cufftComplex *in, cufftComplex *out, int sign);
cufftResult cufftExecR2C(cufftHandle plan, float *in, cufftComplex *out);
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex *in, float *out);
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex *in, cufftDoubleComplex *out,
                         int sign);
cufftResult cufftExecD2Z(cufftHandle plan, double *in, cufftDoubleComplex *out);
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex *in, double *out);
}
#pragma GCC visibility pop

#endif
