/* One loop for every function and dtype. */
#include "activation/kernels.h"
#include "activation/kernels/formulas.h"
#include "core/arith.h"
#include "core/dispatch.h"

INLINE void evaluate(vf32 *v, int n, activation function, om_dtype dtype) {
    const bool precise = dtype == OM_FLOAT32;
    if (function == ACTIVATION_GELU)
        gelu(v, n, precise);
    else if (function == ACTIVATION_GELU_TANH)
        gelu_tanh(v, n, precise);
    else if (function == ACTIVATION_SILU)
        silu(v, n, precise);
    else if (function == ACTIVATION_SIGMOID)
        sigmoid(v, n, precise);
    else if (precise)
        precise_tanh(v, n);
    else
        rough_tanh(v, n);
}

INLINE void apply(const activation_runs *given, activation function, om_dtype dtype) {
    const activation_runs runs = *given;
    const int64_t size = float_bytes(dtype);
    for (int64_t run = 0; run < runs.count; run++) {
        const char *x = runs.x + run * runs.x_step;
        char *out = runs.out + run * runs.out_step;
        vf32 v[BATCH];
        int64_t done = 0;
        for (; done + BATCH_LANES <= runs.length; done += BATCH_LANES) {
            batch_load(v, BATCH, x + done * size, dtype);
            evaluate(v, BATCH, function, dtype);
            batch_store(out + done * size, v, BATCH, dtype);
        }
        for (; done < runs.length; done += LANES32) {
            const int64_t count = om_min(LANES32, runs.length - done);
            v[0] = f32_load_first(x + done * size, count, dtype);
            evaluate(v, 1, function, dtype);
            f32_store_first(out + done * size, v[0], count, dtype);
        }
    }
}

#define DEFINE_KERNEL(function, dtype)                                    \
    static void apply_##function##_##dtype(const activation_runs *runs) { \
        apply(runs, ACTIVATION_##function, OM_##dtype);                   \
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
