description: Permutations of drawn shapes, and plain matrices
cases:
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
  # Plain matrices and images, with rows at odd, ordinary and power-of-two distances.
  - op: transpose
    tags: matrices
    dtype: [uint8, int16, float32, float64]
    shape: [300x500, 1531x977, 1080x1920, 1024x1024, 4096x2048]
    perm: [1, 0]
