/* Each function reads the arguments of one ATen operator, and calls a kernel of libopmark. */
#ifndef PYTHON_TORCH_KERNELS_H
#define PYTHON_TORCH_KERNELS_H

#include "call.h"

/* products.c */
aten_kernel aten_mm, aten_addmm, aten_bmm, aten_baddbmm, aten_mv, aten_addmv, aten_addmm_activation,
    aten_attention;

/* rows.c */
aten_kernel aten_softmax, aten_log_softmax, aten_safe_softmax, aten_layer_norm, aten_rms_norm,
    aten_cumsum;

/* elements.c */
aten_kernel aten_gelu, aten_silu, aten_tanh, aten_sigmoid, aten_copy;

/* images.c */
aten_kernel aten_max_pool2d, aten_max_pool2d_with_indices, aten_grid_sampler_2d;

/* convolution.c */
aten_kernel aten_slow_conv2d;

/* fourier.c */
aten_kernel aten_fft_r2c, aten_fft_c2c, aten_fft_c2r;

#endif
