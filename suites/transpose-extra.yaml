description: The HPTT benchmark, and permutations of drawn shapes
cases:
  # Springer, Su and Bientinesi, "HPTT: A High-Performance Tensor Transposition C++ Library",
  # ARRAY 2017. Its 57 cases, converted from column-major to row-major.
  - op: transpose
    tags: hptt
    dtype: float32
    with:
      - {shape: 7264x7264, perm: [1, 0]}
      - {shape: 1216x43408, perm: [1, 0]}
      - {shape: 43408x1216, perm: [1, 0]}
      - {shape: 384x384x368, perm: [1, 0, 2]}
      - {shape: 384x64x2144, perm: [1, 0, 2]}
      - {shape: 2307x64x368, perm: [1, 0, 2]}
      - {shape: 355x384x384, perm: [0, 2, 1]}
      - {shape: 59x384x2320, perm: [0, 2, 1]}
      - {shape: 59x2320x384, perm: [0, 2, 1]}
      - {shape: 384x355x384, perm: [2, 1, 0]}
      - {shape: 384x59x2320, perm: [2, 1, 0]}
      - {shape: 2320x59x384, perm: [2, 1, 0]}
      - {shape: 96x75x96x80, perm: [2, 1, 0, 3]}
      - {shape: 96x75x16x464, perm: [2, 1, 0, 3]}
      - {shape: 582x75x16x80, perm: [2, 1, 0, 3]}
      - {shape: 75x96x75x96, perm: [3, 0, 2, 1]}
      - {shape: 75x96x12x608, perm: [3, 0, 2, 1]}
      - {shape: 75x608x12x96, perm: [3, 0, 2, 1]}
      - {shape: 75x96x75x96, perm: [2, 0, 3, 1]}
      - {shape: 75x96x12x608, perm: [2, 0, 3, 1]}
      - {shape: 75x608x12x96, perm: [2, 0, 3, 1]}
      - {shape: 75x75x96x96, perm: [1, 0, 3, 2]}
      - {shape: 75x12x96x608, perm: [1, 0, 3, 2]}
      - {shape: 75x12x608x96, perm: [1, 0, 3, 2]}
      - {shape: 96x75x75x96, perm: [3, 2, 1, 0]}
      - {shape: 96x75x12x608, perm: [3, 2, 1, 0]}
      - {shape: 608x75x12x96, perm: [3, 2, 1, 0]}
      - {shape: 48x28x28x48x32, perm: [1, 3, 2, 0, 4]}
      - {shape: 48x28x28x8x176, perm: [1, 3, 2, 0, 4]}
      - {shape: 298x28x28x8x32, perm: [1, 3, 2, 0, 4]}
      - {shape: 28x48x28x28x48, perm: [4, 0, 3, 2, 1]}
      - {shape: 28x48x28x4x352, perm: [4, 0, 3, 2, 1]}
      - {shape: 28x352x28x4x48, perm: [4, 0, 3, 2, 1]}
      - {shape: 28x28x48x28x48, perm: [1, 3, 0, 4, 2]}
      - {shape: 28x28x48x4x352, perm: [1, 3, 0, 4, 2]}
      - {shape: 28x28x352x4x48, perm: [1, 3, 0, 4, 2]}
      - {shape: 28x28x28x48x48, perm: [2, 0, 4, 1, 3]}
      - {shape: 28x28x4x48x352, perm: [2, 0, 4, 1, 3]}
      - {shape: 28x28x4x352x48, perm: [2, 0, 4, 1, 3]}
      - {shape: 48x28x28x28x48, perm: [4, 3, 2, 1, 0]}
      - {shape: 48x28x28x4x352, perm: [4, 3, 2, 1, 0]}
      - {shape: 352x28x28x4x48, perm: [4, 3, 2, 1, 0]}
      - {shape: 15x15x32x15x32x16, perm: [4, 1, 0, 3, 2, 5]}
      - {shape: 15x15x32x15x10x48, perm: [4, 1, 0, 3, 2, 5]}
      - {shape: 15x15x103x15x10x16, perm: [4, 1, 0, 3, 2, 5]}
      - {shape: 15x15x32x15x15x32, perm: [1, 4, 0, 5, 3, 2]}
      - {shape: 15x15x32x15x5x112, perm: [1, 4, 0, 5, 3, 2]}
      - {shape: 15x15x112x15x5x32, perm: [1, 4, 0, 5, 3, 2]}
      - {shape: 15x15x15x32x15x32, perm: [2, 0, 4, 1, 5, 3]}
      - {shape: 15x15x15x32x5x112, perm: [2, 0, 4, 1, 5, 3]}
      - {shape: 15x15x15x112x5x32, perm: [2, 0, 4, 1, 5, 3]}
      - {shape: 15x15x32x15x15x32, perm: [1, 5, 4, 0, 3, 2]}
      - {shape: 15x15x32x15x5x112, perm: [1, 5, 4, 0, 3, 2]}
      - {shape: 15x15x112x15x5x32, perm: [1, 5, 4, 0, 3, 2]}
      - {shape: 32x15x15x15x15x32, perm: [5, 4, 3, 2, 1, 0]}
      - {shape: 32x15x15x15x5x112, perm: [5, 4, 3, 2, 1, 0]}
      - {shape: 112x15x15x15x5x32, perm: [5, 4, 3, 2, 1, 0]}
  # From 100 kB to 30 MB.
  - op: transpose
    tags: fuzzed
    dtype: int8
    fuzz:
      ranks: [0, 1, 2, 1]
      lengths: [2, 2048]
      elements: [100000, 30000000]
      max_bytes: 30000000
    with:
      - {rank: 2, perm: [1, 0]}
      - {rank: 3, perm: [2, 0, 1]}
      - {rank: 4, perm: [0, 2, 3, 1]}
  - op: transpose
    tags: fuzzed
    dtype: float16
    fuzz:
      ranks: [0, 0, 1, 1, 1]
      lengths: [1, 256]
      elements: [50000, 15000000]
      max_bytes: 30000000
    with:
      - {rank: 3, perm: [1, 0, 2]}
      - {rank: 4, perm: [3, 1, 2, 0]}
      - {rank: 5, perm: [2, 0, 4, 1, 3]}
  - op: transpose
    tags: fuzzed
    dtype: float32
    fuzz:
      ranks: [0, 2, 2, 1]
      lengths: [2, 4096]
      elements: [25000, 7500000]
      max_bytes: 30000000
    with:
      - {rank: 2, perm: [1, 0]}
      - {rank: 3, perm: [0, 2, 1]}
      - {rank: 4, perm: [0, 2, 1, 3]}
  - op: transpose
    tags: fuzzed
    dtype: float64
    fuzz:
      ranks: [0, 0, 1, 1, 1, 1]
      lengths: [1, 128]
      elements: [12500, 3750000]
      max_bytes: 30000000
    with:
      - {rank: 3, perm: [2, 1, 0]}
      - {rank: 4, perm: [0, 3, 1, 2]}
      - {rank: 5, perm: [1, 3, 2, 0, 4]}
      - {rank: 6, perm: [4, 1, 5, 0, 3, 2]}
