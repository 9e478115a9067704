/* One loop for every function and dtype. */
#include "activation/kernels.h"
#include "activation/kernels/formulas.h"
#include "core/arith.h"
#include "core/dispatch.h"

INLINE void evaluate(vf32 *v, int n, activation function) {
    if (function == ACTIVATION_GELU)
        gelu(v, n);
    else if (function == ACTIVATION_GELU_TANH)
        gelu_tanh(v, n);
    else if (function == ACTIVATION_SILU)
        silu(v, n);
    else if (function == ACTIVATION_SIGMOID)
        sigmoid(v, n);
    else
        hyperbolic_tangent(v, n);
}

INLINE void apply_batches(char *out, const char *x, int64_t length, activation function,
                          om_dtype dtype) {
    for (int64_t done = 0; done < length; done += BATCH_LANES) {
        vf32 v[BATCH];
        batch_prefetch(x + done * float_bytes(dtype), ACTIVATION_PREFETCH_BYTES, dtype);
        batch_prefetch(out + done * float_bytes(dtype), ACTIVATION_PREFETCH_BYTES, dtype);
        batch_load(v, BATCH, x + done * float_bytes(dtype), dtype);
        evaluate(v, BATCH, function);
        batch_store(out + done * float_bytes(dtype), v, BATCH, dtype);
    }
}

typedef void batches_kernel(char *out, const char *x, int64_t length);

INLINE void apply_runs(activation_runs runs, batches_kernel *batches, activation function,
                       om_dtype dtype) {
    const int64_t whole = runs.length & -(int64_t)BATCH_LANES;
    for (int64_t run = 0; run < runs.count; run++) {
        const char *x = runs.x + run * runs.x_step;
        char *out = runs.out + run * runs.out_step;
        if (whole > 0)
            batches(out, x, whole);
        for (int64_t done = whole; done < runs.length; done += LANES32) {
            const int64_t count = om_min(LANES32, runs.length - done);
            vf32 v = f32_load_first(x + done * float_bytes(dtype), count, dtype);
            evaluate(&v, 1, function);
            batch_store_first(out + done * float_bytes(dtype), v, count, dtype);
        }
    }
}

/* The main loop is a function of its own, where gcc finds registers for all its vectors. */
#define DEFINE_KERNEL(function, dtype)                                                           \
    __attribute__((noinline)) static void batches_##function##_##dtype(char *out, const char *x, \
                                                                       int64_t length) {         \
        apply_batches(out, x, length, ACTIVATION_##function, OM_##dtype);                        \
    }                                                                                            \
    static void apply_##function##_##dtype(const activation_runs *runs) {                        \
        apply_runs(*runs, batches_##function##_##dtype, ACTIVATION_##function, OM_##dtype);      \
    }
#define DEFINE_KERNELS(function)     \
    DEFINE_KERNEL(function, FLOAT16) \
    DEFINE_KERNEL(function, BFLOAT16) DEFINE_KERNEL(function, FLOAT32)
#define KERNELS(function)                                                               \
    [ACTIVATION_##function] = {apply_##function##_FLOAT16, apply_##function##_BFLOAT16, \
                               apply_##function##_FLOAT32}

DEFINE_KERNELS(GELU)
DEFINE_KERNELS(GELU_TANH)
DEFINE_KERNELS(SILU)
DEFINE_KERNELS(TANH)
DEFINE_KERNELS(SIGMOID)

const activation_kernels OM_PER_ISA(om_activation_kernels) = {
    {KERNELS(GELU), KERNELS(GELU_TANH), KERNELS(SILU), KERNELS(TANH), KERNELS(SIGMOID)}};
