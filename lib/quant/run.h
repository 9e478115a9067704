/* Runs a kernel over whole tensors on the CPU. */
#ifndef OM_QUANT_RUN_H
#define OM_QUANT_RUN_H

#include "core/method.h"
#include "core/status.h"
#include "quant/kernels.h"

/* What a kernel does, which is the first part of the method's name. */
typedef enum quant_kernel_kind {
    QUANT_KIND_QUANTIZE,
    QUANT_KIND_DEQUANTIZE,
    QUANT_KIND_INTERVAL,
    QUANT_KIND_CODES,
    QUANT_KIND_LOOKUP,
    QUANT_KIND_FLOATS,
    QUANT_KERNEL_KINDS
} quant_kernel_kind;

/* Passed by address: copying it just after it was written stalls a tiny call for 10 ns. */
typedef struct quant_call {
    om_isa isa;
    quant_kernel_kind kind;
    quant_kernel *kernel;
    const quant_parameters *parameters;
} quant_call;

/* The tensors are valid and not empty, and the inputs broadcast to `out`. `b` may be null. */
om_status om_quant_run(const quant_call *call, const om_tensor *out, const om_tensor *a,
                       const om_tensor *b);

/* The rest is for comparisons that small.h has accepted. They take about 30 ns, so most of their
 * path is inline. */

static inline bool quant_small_is_row_major(const om_tensor *codes) {
    return codes->rank != 2 || codes->strides[1] == 1;
}

static inline void quant_run_row(const quant_call *call, char *out, char *a, char *b,
                                 int64_t elements) {
    call->kernel(call->parameters,
                 &(quant_block){.data = {out, a, b}, .rows = 1, .columns = elements});
}

void om_quant_run_small_transposed(const quant_call *call, const om_tensor *out, const om_tensor *a,
                                   const om_tensor *b, int64_t elements);

__attribute__((always_inline)) static inline om_status
quant_run_small(const quant_call *call, const om_tensor *out, const om_tensor *a,
                const om_tensor *b, int64_t elements) {
    static const char *const names[QUANT_KERNEL_KINDS] = {[QUANT_KIND_INTERVAL] = "interval+small",
                                                          [QUANT_KIND_CODES] = "codes+small",
                                                          [QUANT_KIND_LOOKUP] = "lookup+small",
                                                          [QUANT_KIND_FLOATS] = "floats+small"};
    OM_TRY(om_use_method(names[call->kind]));
    if (quant_small_is_row_major(a) && (!b || quant_small_is_row_major(b)))
        quant_run_row(call, out->data, a->data, (b ? b : a)->data, elements);
    else
        om_quant_run_small_transposed(call, out, a, b, elements);
    return OM_OK;
}

#endif
