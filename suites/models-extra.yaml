# What `models` lacks: other batch sizes and layouts, and the operators of other architectures.
description: More shapes for products, attention, norms, activations and pooling; needs PyTorch
cases:
  - op: aten.linear
    tags: [matmul, many-rows]
    dtype: &dtypes [float32, bfloat16]
    with: [{$m: 512, $k: 1024, $n: 1024}, {$m: 197, $k: 768, $n: 3072}, {$m: 1500, $k: 384, $n: 384}]
    input: &rows ${m}x$k
    weight: &weight ${n}x$k:cold
    bias: $n
  - op: aten.mm
    tags: [matmul, many-rows]
    dtype: [float32, float16]
    with: [{self: 1000x1000, mat2: 1000x1000}, {self: "768x300@1,768", mat2: 300x1111}]
  - op: aten.linear
    tags: [matmul, few-rows]
    dtype: *dtypes
    with:
      - {$m: [1, 4, 16], $k: 768, $n: 3072}
      - {$m: [2, 9], $k: 2048, $n: 1000}
    input: *rows
    weight: *weight
  - {op: aten.mm, tags: [matmul, few-rows], self: [1x768, 8x768], mat2: "768x2304:const:cold"}

  - op: aten._scaled_dot_product_flash_attention_for_cpu
    tags: attention
    dtype: *dtypes
    with:
      - {$q: 1x12x197x64, $k: 1x12x197x64}
      - {$q: 1x6x1500x64, $k: 1x6x1500x64}
      - {$q: 1x8x512x128, $k: 1x2x512x128, is_causal: true}
      - {$q: 1x12x1x64, $k: 1x12x1024x64}
      - {$q: 1x32x1x128, $k: 1x8x4096x128}
      - {$q: 8x4x50x32, $k: 8x4x77x32, attn_mask: 8x1x1x77}
    query: $q
    key: $k
    value: $k

  - op: [aten._softmax, aten._log_softmax]
    tags: softmax
    dtype: *dtypes
    with: [{self: 12x197x197, dim: -1}, {self: 8x50257, dim: -1}, {self: 2x21x64x64, dim: 1}]
    half_to_float: false
  - op: aten.layer_norm
    tags: norm
    dtype: *dtypes
    with: &norms [{$m: 512, $k: 768}, {$m: 3136, $k: 96}]
    input: *rows
    normalized_shape: $k
    weight: $k
    bias: $k
  - {op: aten.rms_norm, tags: norm, dtype: *dtypes, with: *norms, input: *rows, normalized_shape: $k, weight: $k}
  - {op: aten.gelu, tags: activation, dtype: *dtypes, self: 197x3072, approximate: tanh}
  - {op: [aten.tanh, aten.sigmoid], tags: activation, dtype: *dtypes, self: 64x2600}
  - op: aten.max_pool2d
    tags: pooling
    dtype: *dtypes
    with:
      - {self: 4x32x75x101, kernel_size: 2x2}
      - {self: "1x64x112x112@802816,1,7168,64", kernel_size: 3x3, stride: 2x2, padding: 1x1}
