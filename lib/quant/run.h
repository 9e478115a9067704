/* Runs a kernel over whole tensors on the CPU. */
#ifndef OM_QUANT_RUN_H
#define OM_QUANT_RUN_H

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

typedef struct quant_call {
    om_isa isa;
    quant_kernel_kind kind;
    quant_kernel *kernel;
    const quant_parameters *parameters;
} quant_call;

/* The tensors are valid and not empty, and the inputs broadcast to `out`. `b` may be null. */
om_status om_quant_run(const quant_call *call, const om_tensor *out, const om_tensor *a,
                       const om_tensor *b);

/* The same for tensors that small.h has accepted. */
om_status om_quant_run_small(const quant_call *call, const om_tensor *out, const om_tensor *a,
                             const om_tensor *b, int64_t elements);

#endif
