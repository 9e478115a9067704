description: Shapes that were drawn at random for the same operators as in models-extra; needs PyTorch
cases:
  - {op: aten.mm, tags: [matmul, many-rows], dtype: float32, self: 260x386, mat2: "386x528@1,386:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: bfloat16, self: 243x634, mat2: "634x538@1,634:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: float32, self: 166x631, mat2: "631x606:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: float16, self: 519x447, mat2: "447x311@1,447:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: float32, self: 210x1152, mat2: "1152x751@1,1152:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: bfloat16, self: 339x1588, mat2: "1588x586:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: float32, self: 180x1453, mat2: "1453x342@1,1453:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: float16, self: 726x260, mat2: "260x902@1,260:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: float32, self: 417x356, mat2: "356x969:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: bfloat16, self: 136x727, mat2: "727x350@1,727:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: float32, self: 726x530, mat2: "530x365@1,530:const:cold"}
  - {op: aten.mm, tags: [matmul, many-rows], dtype: float16, self: 257x783, mat2: "783x1967:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: float32, self: 3x590, mat2: "590x1674@1,590:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: bfloat16, self: 1x457, mat2: "457x1722@1,457:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: float32, self: 8x339, mat2: "339x307:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: float16, self: 4x1580, mat2: "1580x267@1,1580:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: float32, self: 3x548, mat2: "548x324@1,548:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: bfloat16, self: 1x565, mat2: "565x934:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: float32, self: 1x1429, mat2: "1429x2927@1,1429:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: float16, self: 6x309, mat2: "309x1545@1,309:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: float32, self: 6x262, mat2: "262x743:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: bfloat16, self: 6x3568, mat2: "3568x3364@1,3568:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: float32, self: 5x1310, mat2: "1310x3651@1,1310:const:cold"}
  - {op: aten.mm, tags: [matmul, few-rows], dtype: float16, self: 1x1050, mat2: "1050x303:const:cold"}
  - {op: aten.mm, tags: [matmul, some-rows], dtype: float32, self: 81x1568, mat2: "1568x459@1,1568:const:cold"}
  - {op: aten.mm, tags: [matmul, some-rows], dtype: bfloat16, self: 25x1093, mat2: "1093x2058@1,1093:const:cold"}
  - {op: aten.mm, tags: [matmul, some-rows], dtype: float32, self: 22x627, mat2: "627x1061:const:cold"}
  - {op: aten.mm, tags: [matmul, some-rows], dtype: float16, self: 28x2974, mat2: "2974x1911@1,2974:const:cold"}
  - {op: aten.mm, tags: [matmul, some-rows], dtype: float32, self: 116x1513, mat2: "1513x1692@1,1513:const:cold"}
  - {op: aten.mm, tags: [matmul, some-rows], dtype: bfloat16, self: 30x1037, mat2: "1037x841:const:cold"}

  - op: aten._scaled_dot_product_flash_attention_for_cpu
    tags: attention
    dtype: [float32, bfloat16]
    query: $q
    key: $k
    value: $k
    with:
      - {$q: "1x8x140x32", $k: "1x8x311x32", attn_mask: 1x1x1x311}
      - {$q: "1x24x1x40", $k: "1x6x428x40"}
      - {$q: "1x5x90x32", $k: "1x5x90x32", attn_mask: 1x1x1x90}
      - {$q: "1x7x1x64", $k: "1x7x5780x64"}
      - {$q: "1x1x43x128@5504,128,128,1", $k: "1x1x43x128@5504,128,128,1"}
      - {$q: "2x2x5x64", $k: "2x2x1328x64"}
      - {$q: "1x4x28x64@7168,64,256,1", $k: "1x4x153x64@39168,64,256,1"}
      - {$q: "1x3x1x80@240,80,240,1", $k: "1x3x221x80@53040,80,240,1"}
      - {$q: "1x20x231x80@369600,80,1600,1", $k: "1x5x231x80@92400,80,400,1", is_causal: true}
      - {$q: "2x2x1x40", $k: "2x1x7305x40"}
      - {$q: "1x4x50x64@12800,64,256,1", $k: "1x4x88x64@22528,64,256,1"}
      - {$q: "1x7x1x96", $k: "1x7x6220x96"}
      - {$q: "1x3x31x64@5952,64,192,1", $k: "1x3x31x64@5952,64,192,1", attn_mask: 1x1x1x31}
      - {$q: "1x5x1x64", $k: "1x5x197x64"}
      - {$q: "1x1x66x64@4224,64,64,1", $k: "1x1x66x64@4224,64,64,1", attn_mask: 1x1x66x66}
      - {$q: "1x8x1x32", $k: "1x2x4979x32"}
  - op: aten.max_pool2d
    tags: pooling
    dtype: [float32, bfloat16]
    with:
      - {self: "1x24x10x38", kernel_size: 3x3, stride: 3x3, padding: 0x0, ceil_mode: false}
      - {self: "1x16x11x34", kernel_size: 3x3, stride: 2x2, padding: 1x1, ceil_mode: true}
      - {self: "1x16x12x12@2304,1,192,16", kernel_size: 3x3, stride: 2x2, padding: 0x0, ceil_mode: false}
      - {self: "1x24x26x26", kernel_size: 2x2, stride: 2x2, padding: 0x0, ceil_mode: true}
      - {self: "1x192x41x96", kernel_size: 3x3, stride: 2x2, padding: 1x1, ceil_mode: true}
      - {self: "2x24x42x9@9072,1,216,24", kernel_size: 3x3, stride: 1x1, padding: 1x1, ceil_mode: false}
      - {self: "1x24x33x33", kernel_size: 3x3, stride: 2x2, padding: 1x1, ceil_mode: false}
      - {self: "2x192x15x15", kernel_size: 5x5, stride: 1x1, padding: 2x2, ceil_mode: true}
      - {self: "1x24x33x33@26136,1,792,24", kernel_size: 3x3, stride: 1x1, padding: 1x1, ceil_mode: true}
      - {self: "1x192x14x21", kernel_size: 3x3, stride: 2x2, padding: 1x1, ceil_mode: true}

  - {op: aten._softmax, tags: softmax, dtype: [float32, bfloat16], self: 27783x31, dim: -1, half_to_float: false}
  - {op: aten._softmax, tags: softmax, dtype: [float32, bfloat16], self: 579x2782, dim: -1, half_to_float: false}
  - {op: aten._softmax, tags: softmax, dtype: [float32, bfloat16], self: 5x5706, dim: -1, half_to_float: false}
  - {op: aten._softmax, tags: softmax, dtype: [float32, bfloat16], self: 102829x6, dim: -1, half_to_float: false}
  - {op: aten._softmax, tags: softmax, dtype: [float32, bfloat16], self: 40x2697, dim: -1, half_to_float: false}
  - {op: aten._softmax, tags: softmax, dtype: [float32, bfloat16], self: 4x13007, dim: 0, half_to_float: false}
  - {op: aten._log_softmax, tags: softmax, dtype: [float32, bfloat16], self: 32x4218, dim: -1, half_to_float: false}
  - {op: aten._log_softmax, tags: softmax, dtype: [float32, bfloat16], self: 77x4551, dim: -1, half_to_float: false}
  - {op: aten._log_softmax, tags: softmax, dtype: [float32, bfloat16], self: 12661x9, dim: -1, half_to_float: false}
  - {op: aten._log_softmax, tags: softmax, dtype: [float32, bfloat16], self: 26x2092, dim: -1, half_to_float: false}
  - {op: aten._log_softmax, tags: softmax, dtype: [float32, bfloat16], self: 250x3276, dim: -1, half_to_float: false}
  - {op: aten._log_softmax, tags: softmax, dtype: [float32, bfloat16], self: 234x242, dim: 0, half_to_float: false}
  - {op: aten.layer_norm, tags: norm, dtype: [float32, bfloat16], input: 10635x16, normalized_shape: 16, weight: 16, bias: 16}
  - {op: aten.layer_norm, tags: norm, dtype: [float32, bfloat16], input: 1177x62, normalized_shape: 62, weight: 62, bias: 62}
  - {op: aten.layer_norm, tags: norm, dtype: [float32, bfloat16], input: 5698x288, normalized_shape: 288, weight: 288, bias: 288}
  - {op: aten.layer_norm, tags: norm, dtype: [float32, bfloat16], input: 5991x17, normalized_shape: 17, weight: 17, bias: 17}
  - {op: aten.layer_norm, tags: norm, dtype: [float32, bfloat16], input: 15x2472, normalized_shape: 2472, weight: 2472, bias: 2472}
  - {op: aten.layer_norm, tags: norm, dtype: [float32, bfloat16], input: 5673x17, normalized_shape: 17, weight: 17, bias: 17}
  - {op: aten.rms_norm, tags: norm, dtype: [float32, bfloat16], input: 96x6094, normalized_shape: 6094, weight: 6094}
  - {op: aten.rms_norm, tags: norm, dtype: [float32, bfloat16], input: 42222x41, normalized_shape: 41, weight: 41}
  - {op: aten.rms_norm, tags: norm, dtype: [float32, bfloat16], input: 6x4903, normalized_shape: 4903, weight: 4903}
  - {op: aten.rms_norm, tags: norm, dtype: [float32, bfloat16], input: 48087x21, normalized_shape: 21, weight: 21}
  - {op: aten.rms_norm, tags: norm, dtype: [float32, bfloat16], input: 19895x4, normalized_shape: 4, weight: 4}
  - {op: aten.rms_norm, tags: norm, dtype: [float32, bfloat16], input: 74x630, normalized_shape: 630, weight: 630}
  - {op: aten.gelu, tags: activation, dtype: [float32, bfloat16], self: 62181x12}
  - {op: aten.gelu, tags: activation, dtype: [float32, bfloat16], self: 326514x4}
  - {op: aten.gelu, tags: activation, dtype: [float32, bfloat16], self: 1401x302, approximate: tanh}
  - {op: aten.gelu, tags: activation, dtype: [float32, bfloat16], self: 310x308, approximate: tanh}
  - {op: aten.silu, tags: activation, dtype: [float32, bfloat16], self: 184x509}
  - {op: aten.silu, tags: activation, dtype: [float32, bfloat16], self: 521x178}
  - {op: aten.tanh, tags: activation, dtype: [float32, bfloat16], self: 627x1222}
  - {op: aten.tanh, tags: activation, dtype: [float32, bfloat16], self: 829x1187}
  - {op: aten.sigmoid, tags: activation, dtype: [float32, bfloat16], self: 52020x4}
  - {op: aten.sigmoid, tags: activation, dtype: [float32, bfloat16], self: 661x49}
