#define REAL_BYTES 4

#include "core/dispatch.h"
#include "fft/kernels/near.h"
#include "fft/kernels/recipe.h"
#include "fft/kernels/split.h"
#include "fft/kernels/summed.h"
#include "fft/kernels/sweeps.h"

const fft_kernels OM_PER_ISA(om_fft_float32) = {
    LANES,      REAL_BYTES, gather,   transform, scatter,   fence,    split_in,  split_out,
    twist_tile, near_lines, sum_line, untangle,  fold_line, multiply, conjugate, copy};
