/* Arithmetic at a GPU's peak rate, which the compute limit times.
 *
 * Tensor cores are measured by a large product in cuBLAS: on an H100, a portable loop of mma.sync
 * reaches only about 60% of what its kernels do. The factors are zeros, which draw the least power,
 * so that no real data gets a higher clock. */
#ifndef TOOL_GPU_PEAK_CUH
#define TOOL_GPU_PEAK_CUH

#include <cublas_v2.h>
#include <dlfcn.h>
#include <string.h>

#include "gpu/calls.cuh"
#include "gpu/gpu.h"

namespace peak {

constexpr int CHAINS = 8, STEPS = 1024, FLOPS_PER_THREAD = 2 * CHAINS * STEPS;

/* The store only keeps the arithmetic alive, and never happens. */
static __global__ void multiply_and_add(float factor, float *nowhere) {
    float sums[CHAINS], total = 0;
    for (int k = 0; k < CHAINS; k++)
        sums[k] = factor * (float)(threadIdx.x + k);
#pragma unroll 64
    for (int step = 0; step < STEPS; step++)
        for (float &sum : sums)
            sum = fmaf(sum, factor, 1);
    for (float sum : sums)
        total += sum;
    if (total < 0)
        *nowhere = total;
}

static const char *in_registers(int64_t flops) {
#ifdef __CUDACC__
    const size_t blocks = (size_t)(flops / FLOPS_PER_THREAD / THREADS), threads = THREADS;
#else /* the tests' emulator would take minutes */
    const size_t blocks = flops > 0, threads = 1;
#endif
    return explain(launch(multiply_and_add, blocks, (unsigned)threads, 0.5f, (float *)nullptr));
}

struct Product {
    const char *name;
    cudaDataType factors, result;
    cublasComputeType_t compute;
};

constexpr Product PRODUCTS[] = {
    {"float64", CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
    {"tf32", CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
    {"float16", CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F},
    {"bfloat16", CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F},
    {"int8", CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I},
};

using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                            const void *, const void *, cudaDataType, int, const void *,
                            cudaDataType, int, const void *, void *, cudaDataType, int,
                            cublasComputeType_t, cublasGemmAlgo_t);
static_assert(sizeof(static_cast<Gemm *>(cublasGemmEx)) > 0, "the header has this signature");

/* Enough for either matrix of any product. */
constexpr size_t MATRIX_BYTES = (size_t)GPU_PEAK_SIDE * GPU_PEAK_SIDE * sizeof(double);

static struct {
    cublasHandle_t handle;
    Gemm *gemm;
    char *matrices; /* the factor, and then the result */
} blas;

static const char *load_cublas() {
    void *library = nullptr;
    for (const char *name : {"libcublas.so.13", "libcublas.so.12"})
        library = library ? library : dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return "the peak of the tensor cores needs libcublas on the library path";
    const auto create = (decltype(&cublasCreate_v2))dlsym(library, "cublasCreate_v2");
    blas.gemm = (Gemm *)dlsym(library, "cublasGemmEx");
    if (!create || !blas.gemm || (!blas.handle && create(&blas.handle) != CUBLAS_STATUS_SUCCESS))
        return "cuBLAS cannot start";
    TRY(cudaMalloc(reinterpret_cast<void **>(&blas.matrices), 2 * MATRIX_BYTES));
    return explain(cudaMemsetAsync(blas.matrices, 0, MATRIX_BYTES, nullptr));
}

/* The product of a matrix's transpose with that matrix, which is the tensor cores' best layout. */
static const char *by_cublas(const Product &product, int64_t flops) {
    if (!blas.matrices)
        TRY(load_cublas());
    const double wide = 1, zero = 0; /* zero has the same bits in every type */
    const float single = 1;
    const int32_t whole = 1;
    const void *one = product.compute == CUBLAS_COMPUTE_64F   ? (const void *)&wide
                      : product.compute == CUBLAS_COMPUTE_32I ? (const void *)&whole
                                                              : &single;
    const int side = GPU_PEAK_SIDE, depth = (int)(flops / 2 / side / side);
    const cublasStatus_t status = blas.gemm(
        blas.handle, CUBLAS_OP_T, CUBLAS_OP_N, side, side, depth, one, blas.matrices,
        product.factors, depth, blas.matrices, product.factors, depth, &zero,
        blas.matrices + MATRIX_BYTES, product.result, side, product.compute, CUBLAS_GEMM_DEFAULT);
    return status == CUBLAS_STATUS_SUCCESS ? nullptr : "cuBLAS has no such product on this GPU";
}

static const char *run(const char *dtype, int64_t flops, const char **method) {
    *method = "cuBLAS product";
    for (const Product &product : PRODUCTS)
        if (strcmp(product.name, dtype) == 0)
            return by_cublas(product, flops);
    *method = "fused multiply-adds";
    return in_registers(flops);
}

} // namespace peak

#endif
