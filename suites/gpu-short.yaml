description: Some cases of each of the five suites, for a GPU that is at hand for minutes
cases:
  - op: transpose
    dtype: [int8, float32, float64]
    with:
      - {shape: 2x40x40x40x32, perm: [0, 4, 1, 2, 3]}
      - {shape: 2x300x300x64, perm: [0, 2, 3, 1]}
      - {shape: 2x300x300x32, perm: [3, 1, 2, 0]}
      - {shape: 2x100000x64, perm: [0, 2, 1]}
      - {shape: 2x10000x3, perm: [0, 2, 1]}
  - {op: transpose, dtype: [float16, complex128], shape: 2x16x100x100, perm: [0, 2, 3, 1]}
  - {op: cumsum, shape: [[4096], [2097152], [67108864]], reverse: [false, true]}
  - {op: cumsum, dtype: float16, shape: 262144}
  - {op: cumsum, shape: [8192x8, 8192x512, 512x8192, 4096x4096], axis: [0, 1]}
  - {op: cumsum, shape: 32x512x512, axis: 1}
  - {op: eq, dtype: [quint8, qint32], shape: 64x64, with: [{}, {strides: [1, 64]}, {scalar: 42}]}
  - {op: lt, shape: 4096x4096, with: [{}, {strides: [1, 4096]}]}
  - op: [random_uniform, random_normal]
    with:
      - {dtype: float16, shape: 1024x1024}
      - {dtype: float32, shape: 1024x1024}
      - {dtype: float32, shape: 4096x4096}
      - {dtype: float64, shape: 10000x100}
  - {op: [random_gamma, random_exponential, random_poisson], shape: 1024x1024}
  - {op: random_randint, shape: 1024x1024, low: 0, high: 5}
  - {op: sample_gamma, shape: 10000x100, alpha: [0, 2.5], beta: [1, 0.7]}
  - {op: sample_negative_binomial, shape: 10000x100, k: [20, 49], p: [0.4, 0.77]}
  - {op: sample_multinomial, shape: 10000x1, get_prob: true}
  - {op: GridGenerator, transform_type: warp, shape: 32x2x256x256}
  - {op: GridGenerator, transform_type: affine, shape: 256x6, target_shape: 256x6}
  - {op: BilinearSampler, shape: 32x2x256x256}
  - op: [fftn, rfftn, irfftn]
    with:
      - {shape: 14580}
      - {shape: 4096x500, axes: [[0], [1], [0, 1]]}
      - {shape: 90x256x162, axes: [[1], [0, 1, 2]]}
