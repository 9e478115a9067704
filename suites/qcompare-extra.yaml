description: Large quantized comparisons, unequal scales, and the conversions
cases:
  - op: [eq, lt]
    $n: &large [1024, 4096]
    dtype: &codes [quint8, qint8, qint32]
    shape: [$n, $n]
    with:
      - {tags: dense, data: independent}
      - {tags: dense, scalar: 42}
      - {tags: dense, scale: 0.9, zero_point: 100, other_scale: 1.3, other_zero_point: 90}
      - {tags: transposed, strides: [1, $n]}
      - {tags: transposed, strides: [1, $n], scalar: 42}
      - tags: transposed
        strides: [1, $n]
        scale: 0.9
        zero_point: 100
        other_scale: 1.3
        other_zero_point: 90
  - op: [quantize, dequantize]
    tags: conversion
    $n: *large
    dtype: *codes
    shape: [$n, $n]
    scale: 0.9
    zero_point: 100
