#include "table.h"

#include "kernels.h"

#define POOLING "self kernel_size stride padding dilation ceil_mode"

const aten_operator aten_operators[] = {
    {"mm", aten_mm, HAS_OUT, "self mat2"},
    {"addmm", aten_addmm, HAS_OUT, "self mat1 mat2 beta alpha"},
    {"_addmm_activation", aten_addmm_activation, 0, "self mat1 mat2 beta alpha use_gelu"},
    {"bmm", aten_bmm, HAS_OUT, "self mat2"},
    {"baddbmm", aten_baddbmm, HAS_OUT, "self batch1 batch2 beta alpha"},
    {"mv", aten_mv, HAS_OUT, "self vec"},
    {"addmv", aten_addmv, HAS_OUT, "self mat vec beta alpha"},
    {"_scaled_dot_product_flash_attention_for_cpu", aten_attention, 0,
     "query key value dropout_p is_causal attn_mask scale"},

    {"_softmax", aten_softmax, 0, "self dim half_to_float"},
    {"_log_softmax", aten_log_softmax, 0, "self dim half_to_float"},
    {"_safe_softmax", aten_safe_softmax, 0, "self dim dtype"},
    {"native_layer_norm", aten_layer_norm, 0, "input normalized_shape weight bias eps"},
    {"rms_norm", aten_rms_norm, COMPOSITE, "input normalized_shape weight eps"},
    {"cumsum", aten_cumsum, 0, "self dim dtype"},

    {"gelu", aten_gelu, HAS_IN_PLACE, "self approximate"},
    {"silu", aten_silu, HAS_IN_PLACE, "self"},
    {"tanh", aten_tanh, HAS_IN_PLACE, "self"},
    {"sigmoid", aten_sigmoid, HAS_IN_PLACE, "self"},
    {"copy", aten_copy, ONLY_IN_PLACE, "self src non_blocking"},

    {"max_pool2d", aten_max_pool2d, COMPOSITE, POOLING},
    {"max_pool2d_with_indices", aten_max_pool2d_with_indices, 0, POOLING},
    {"_slow_conv2d_forward", aten_slow_conv2d, 0, "self weight kernel_size bias stride padding"},
    {"grid_sampler_2d", aten_grid_sampler_2d, 0,
     "input grid interpolation_mode padding_mode align_corners"},

    {"_fft_r2c", aten_fft_r2c, 0, "self dim normalization onesided"},
    {"_fft_c2c", aten_fft_c2c, 0, "self dim normalization forward"},
    {"_fft_c2r", aten_fft_c2r, 0, "self dim normalization last_dim_size"},
    {0},
};
