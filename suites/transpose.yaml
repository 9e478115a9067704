# The cases of TensorFlow's transpose_benchmark.py, in its order.
description: Axis permutations, mostly between channels-last and channels-first
cases:
  - op: transpose
    dtype: complex128
    tags: small
    with: &small
      - {shape: 2x20x20x20x16, perm: [0, 4, 1, 2, 3]}
      - {shape: 2x16x20x20x20, perm: [0, 2, 3, 4, 1]}
      - {shape: 2x20x20x20x16, perm: [4, 1, 2, 3, 0]}
      - {shape: 2x16x20x20x20, perm: [4, 1, 2, 3, 0]}
      - {shape: 2x100x100x16, perm: [0, 3, 1, 2]}
      - {shape: 2x16x100x100, perm: [0, 2, 3, 1]}
      - {shape: 2x100x100x16, perm: [3, 1, 2, 0]}
      - {shape: 2x16x100x100, perm: [3, 1, 2, 0]}
      - {shape: 2x5000x16, perm: [0, 2, 1]}
      - {shape: 2x16x5000, perm: [0, 2, 1]}
      - {shape: 2x5000x16, perm: [2, 1, 0]}
      - {shape: 2x16x5000, perm: [2, 1, 0]}
  - {op: transpose, dtype: float64, tags: small, with: *small}
  - op: transpose
    dtype: float64
    tags: large
    with: &large
      - {shape: 2x40x40x40x32, perm: [0, 4, 1, 2, 3]}
      - {shape: 2x40x40x40x64, perm: [0, 2, 3, 4, 1]}
      - {shape: 2x40x40x40x32, perm: [4, 1, 2, 3, 0]}
      - {shape: 2x40x40x40x64, perm: [4, 1, 2, 3, 0]}
      - {shape: 2x300x300x32, perm: [0, 3, 1, 2]}
      - {shape: 2x300x300x64, perm: [0, 2, 3, 1]}
      - {shape: 2x300x300x32, perm: [3, 1, 2, 0]}
      - {shape: 2x300x300x64, perm: [3, 1, 2, 0]}
      - {shape: 2x100000x32, perm: [0, 2, 1]}
      - {shape: 2x100000x64, perm: [0, 2, 1]}
      - {shape: 2x100000x32, perm: [2, 1, 0]}
      - {shape: 2x100000x64, perm: [2, 1, 0]}
  - {op: transpose, dtype: float32, tags: small, with: *small}
  - {op: transpose, dtype: float32, tags: large, with: *large}
  - {op: transpose, dtype: float16, tags: small, with: *small}
  - {op: transpose, dtype: int8, tags: small, with: *small}
  - {op: transpose, dtype: int8, tags: large, with: *large}
  - op: transpose
    tags: narrow
    dtype: [float64, float32, int8]
    shape: [2x10000x3, 2x3x10000, 2x10000x8, 2x8x10000]
    perm: [0, 2, 1]
  - op: transpose
    tags: narrow
    dtype: [complex128, float16]
    shape: [2x5000x3, 2x3x5000, 2x5000x8, 2x8x5000]
    perm: [0, 2, 1]
