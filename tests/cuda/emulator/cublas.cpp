#include "cublas_v2.h"

static size_t size_of(cudaDataType type) {
    static const size_t sizes[] = {8, 4, 4, 2, 2, 1};
    return sizes[type];
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    *handle = reinterpret_cast<cublasHandle_t>(handle);
    return CUBLAS_STATUS_SUCCESS;
}

/* It takes as many launches as a factor's element has bytes. */
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b,
                            int m, int n, int k, const void *alpha, const void *a,
                            cudaDataType a_type, int lda, const void *b, cudaDataType b_type,
                            int ldb, const void *, void *c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
    const bool is_one = compute == CUBLAS_COMPUTE_64F   ? *(const double *)alpha == 1
                        : compute == CUBLAS_COMPUTE_32I ? *(const int *)alpha == 1
                                                        : *(const float *)alpha == 1;
    const bool fits = lda >= k && ldb >= k && ldc >= m &&
                      emulator::is_allocated(a, size_of(a_type) * lda * m) &&
                      emulator::is_allocated(b, size_of(b_type) * ldb * n) &&
                      emulator::is_allocated(c, size_of(c_type) * ldc * n);
    if (!handle || of_a != CUBLAS_OP_T || of_b != CUBLAS_OP_N || !is_one || !fits)
        return CUBLAS_STATUS_INVALID_VALUE;
    for (size_t launch = 0; launch < size_of(a_type); launch++)
        emulator::enqueue(nullptr, [] {});
    return CUBLAS_STATUS_SUCCESS;
}
