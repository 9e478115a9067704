/* As much of cuBLAS as opmark uses. Its product computes nothing, and only takes time. */
#ifndef EMULATED_CUBLAS_H
#define EMULATED_CUBLAS_H

#include "cuda_runtime.h"

enum cublasStatus_t { CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_INVALID_VALUE };
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T };
enum cublasGemmAlgo_t { CUBLAS_GEMM_DEFAULT };
enum cudaDataType { CUDA_R_64F, CUDA_R_32F, CUDA_R_32I, CUDA_R_16F, CUDA_R_16BF, CUDA_R_8I };
enum cublasComputeType_t {
    CUBLAS_COMPUTE_64F,
    CUBLAS_COMPUTE_32F,
    CUBLAS_COMPUTE_32F_FAST_TF32,
    CUBLAS_COMPUTE_32I
};
using cublasHandle_t = struct EmulatedBlas *;

#pragma GCC visibility push(default)
extern "C" cublasStatus_t cublasCreate_v2(cublasHandle_t *handle);
extern "C" cublasStatus_t cublasGemmEx(cublasHandle_t, cublasOperation_t, cublasOperation_t, int m,
                                       int n, int k, const void *alpha, const void *a, cudaDataType,
                                       int lda, const void *b, cudaDataType, int ldb,
                                       const void *beta, void *c, cudaDataType, int ldc,
                                       cublasComputeType_t, cublasGemmAlgo_t);
#pragma GCC visibility pop

#endif
