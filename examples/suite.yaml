# A suite of your own: opmark run examples/suite.yaml
description: The layout changes and sums of a small vision model
cases:
  - transpose/dtype=uint8/shape=32x224x224x3/perm=0,3,1,2

  # Lists form a cross product: this entry is four cases.
  - op: transpose
    tags: attention
    $tokens: [197, 577]
    dtype: [float16, float32]
    shape: [8, $tokens, 12, 64]
    perm: [0, 2, 3, 1]

  # `with` lists parameters that change together.
  - op: cumsum
    tags: sampling
    with:
      - {shape: 64x50257, axis: 1}
      - {shape: 4096x128, reverse: true}
