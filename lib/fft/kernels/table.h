/* Collects the kernels into their table. float32.c and float64.c include this, after defining
 * REAL_BYTES, the TABLE_NAME, and the STOCKHAM_NAME of the table of stockham_stages.h. */
#ifndef OM_FFT_KERNELS_TABLE_H
#define OM_FFT_KERNELS_TABLE_H

#include "core/dispatch.h"
#include "fft/kernels/direct.h"
#include "fft/kernels/elementwise.h"
#include "fft/kernels/incache.h"
#include "fft/kernels/real.h"
#include "fft/kernels/real_direct.h"
#include "fft/kernels/real_line.h"
#include "fft/kernels/stockham.h"
#include "fft/kernels/strip_table.h"

/* Transforms each group of a tile. The switch makes the radix of a real transform a constant. */
static void transform(const fft_tile *tile, const fft_group_plan *group_plan) {
    for (int group = 0; group < tile->groups; group++) {
        vcomplex *x = (vcomplex *)tile->data + group * tile->pitch;
        switch (group_plan->form == FFT_COMPLEX ? -1 : group_plan->real_radix) {
#define REAL_CASE(radix)                                    \
    case radix:                                             \
        if (group_plan->form == FFT_FROM_REAL)              \
            from_real(radix, group_plan, x, tile->context); \
        else                                                \
            to_real(radix, group_plan, x, tile->context);   \
        break;
            FFT_REAL_RADICES(REAL_CASE)
        case 0:
            real_direct_group(group_plan, x, tile->context);
            break;
        default:
            run_stages(group_plan->stages, x, tile->context);
        }
    }
}

extern const fft_stockham_kernels OM_PER_ISA(STOCKHAM_NAME);

const fft_kernels OM_PER_ISA(TABLE_NAME) = {
    .lanes = LANES,
    .real_bytes = REAL_BYTES,
    .strips = &strip_kernels,
    .stockham = &OM_PER_ISA(STOCKHAM_NAME),
    .gather = gather,
    .transform = transform,
    .scatter = scatter,
    .fence = fence,
    .function_of = function_of,
    .incache_lines = incache_lines,
    .direct_line = direct_line,
    .real_direct_line = real_direct_line,
    .odd_real_step = odd_real_step,
    .conjugate = conjugate,
    .copy = copy,
};

#endif
