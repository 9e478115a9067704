# From recordings of ResNet-18 (its batch cut to one image), BERT-base on 128 tokens, and
# SmolLM2-135M on a prompt of 128 tokens and on the token after it. The strides are as recorded.
description: The hot calls of a CNN, an encoder and a decoder; needs PyTorch
cases:
  - op: aten.convolution
    tags: [cnn, convolution]
    dtype: &dtypes [float32, bfloat16]
    with:
      - {input: 1x3x224x224, weight: "64x3x7x7:cold", stride: 2x2, padding: 3x3}
      - {input: 1x64x56x56, weight: "64x64x3x3:cold", stride: 1x1, padding: 1x1}
      - {input: 1x128x28x28, weight: "256x128x3x3:cold", stride: 2x2, padding: 1x1}
      - {input: 1x512x7x7, weight: "512x512x3x3:cold", stride: 1x1, padding: 1x1}
    dilation: 1x1
    transposed: false
    output_padding: 0x0
    groups: 1
  - op: aten.max_pool2d_with_indices
    tags: [cnn, pooling]
    dtype: *dtypes
    with: [{self: 1x64x112x112, kernel_size: 3x3, stride: 2x2, padding: 1x1}]
  - op: aten.native_batch_norm
    tags: [cnn, norm]
    dtype: *dtypes
    with: [{input: 1x64x112x112, weight: 64, bias: 64, running_mean: 64, running_var: 64}]
    training: false
    momentum: 0.1
    eps: 1e-5

  - op: aten.addmm
    tags: [encoder, matmul]
    dtype: *dtypes
    with: [{$k: 768, $n: 768}, {$k: 768, $n: 3072}, {$k: 3072, $n: 768}]
    self: $n:const
    mat1: 128x$k
    mat2: &weight ${k}x$n@1,$k:const:cold
  - op: aten._scaled_dot_product_flash_attention_for_cpu
    tags: [encoder, attention]
    dtype: *dtypes
    query: &heads 1x12x128x64@98304,64,768,1
    key: *heads
    value: *heads
    scale: 0.125
  - {op: aten.gelu, tags: [encoder, activation], dtype: *dtypes, self: 1x128x3072}
  - op: aten.native_layer_norm
    tags: [encoder, norm]
    dtype: *dtypes
    with: [{input: 1x128x768, normalized_shape: 768, weight: 768, bias: 768, eps: 1e-12}]

  - op: aten.mm
    tags: [prefill, matmul]
    dtype: *dtypes
    with: [{$k: 576, $n: 576}, {$k: 576, $n: 1536}, {$k: 1536, $n: 576}]
    self: 128x$k
    mat2: *weight
  - op: aten._scaled_dot_product_flash_attention_for_cpu
    tags: [prefill, attention]
    dtype: *dtypes
    query: 1x9x128x64@73728,64,576,1
    with: [{key: 1x3x128x64, value: 1x3x128x64, is_causal: true, scale: 0.125}]
  - {op: aten.silu, tags: [prefill, activation], dtype: *dtypes, self: 1x128x1536}

  - op: aten.mm
    tags: [decode, matmul]
    dtype: *dtypes
    with: [{$k: 576, $n: 576}, {$k: 576, $n: 1536}, {$k: 1536, $n: 576}, {$k: 576, $n: 49152}]
    self: 1x$k
    mat2: *weight
  - op: aten._scaled_dot_product_flash_attention_for_cpu
    tags: [decode, attention]
    dtype: *dtypes
    with: [{query: 1x9x1x64, key: 1x3x129x64, value: 1x3x129x64, scale: 0.125}]
  - op: aten.cat
    tags: [decode, copy]
    dtype: *dtypes
    with: [{tensors: "1x3x128x64:cold+1x3x1x64", dim: -2}]
  - {op: aten.mean.dim, tags: [decode, norm], dtype: *dtypes, self: 1x1x576, dim: -1, keepdim: true}
