/* Collects the kernels into their table. float32.c and float64.c include this, after defining
 * REAL_BYTES and the TABLE_NAME. */
#ifndef OM_FFT_KERNELS_TABLE_H
#define OM_FFT_KERNELS_TABLE_H

#include "core/dispatch.h"
#include "fft/kernels/direct.h"
#include "fft/kernels/elementwise.h"
#include "fft/kernels/incache.h"
#include "fft/kernels/real.h"
#include "fft/kernels/real_line.h"
#include "fft/kernels/real_prime.h"
#include "fft/kernels/strip_table.h"

/* The switch makes the radix a constant. */
static void transform_real(const fft_group_plan *group_plan, vcomplex *x, fft_context *context) {
#define EITHER_WAY(radix)                         \
    if (group_plan->form == FFT_FROM_REAL)        \
        from_real(radix, group_plan, x, context); \
    else                                          \
        to_real(radix, group_plan, x, context);
#define REAL_CASE(radix) \
    case radix:          \
        EITHER_WAY(radix) break;
    switch (group_plan->real_radix) {
        FFT_REAL_RADICES(REAL_CASE)
    default:
        EITHER_WAY(0)
    }
}

static void transform(const fft_tile *tile, const fft_group_plan *group_plan) {
    for (int group = 0; group < tile->groups; group++) {
        vcomplex *x = (vcomplex *)tile->data + group * tile->pitch;
        if (group_plan->form == FFT_COMPLEX)
            run_stages(group_plan->stages, DIF, x, tile->context);
        else if (group_plan->prime)
            real_prime(group_plan, x, tile->context);
        else
            transform_real(group_plan, x, tile->context);
    }
}

const fft_kernels OM_PER_ISA(TABLE_NAME) = {
    .lanes = LANES,
    .real_bytes = REAL_BYTES,
    .strips = &strip_kernels,
    .gather = gather,
    .transform = transform,
    .scatter = scatter,
    .fence = fence,
    .function_of = function_of,
    .incache_lines = incache_lines,
    .direct_line = direct_line,
    .odd_real_step = odd_real_step,
    .conjugate = conjugate,
    .copy = copy,
};

#endif
