description: 2^20 float32 draws with harder parameters, and smooth grids
dtype_flag: sets
cases:
  - {op: [random_uniform, random_normal, random_exponential], tags: random, shape: &n 1024x1024}
  - {op: random_gamma, tags: random, shape: *n, alpha: [0.5, 2.5]}
  - {op: random_poisson, tags: random, shape: *n, lam: [4, 100]}
  - {op: random_negative_binomial, tags: random, shape: *n, k: 20, p: 0.4}
  - {op: random_generalized_negative_binomial, tags: random, shape: *n, mu: 2.5, alpha: 2.5}
  - {op: random_randint, tags: random, shape: *n, dtype: int32, low: 0, high: 1000}
  - {op: sample_gamma, tags: rows, shape: 512x1024, alpha: [0.5, 2.5], beta: [1, 0.7]}
  # Parameters that change from each element to the next.
  - {op: sample_normal, tags: rows, rows: &m 1048576, shape: 1, mu: [2, 2.5], sigma: [1, 3.7]}
  - {op: sample_gamma, tags: rows, rows: *m, shape: 1, alpha: [0.5, 2.5], beta: [1, 0.7]}
  - {op: sample_poisson, tags: rows, rows: *m, shape: 1, lam: [1, 8.5, 100]}
  - op: sample_multinomial
    tags: multinomial
    dtype: int32
    get_prob: true
    with:
      - {probs: 32x32, shape: 32768}
      - {probs: 64x50000, shape: 1}
  - {op: GridGenerator, tags: spatial, transform_type: affine, shape: 32x6, target_shape: 256x256}
  - op: BilinearSampler
    tags: spatial
    grid: smooth
    with:
      - {shape: 32x2x256x256}
      - {shape: 8x3x512x512, padding: border, align_corners: false}
      - {shape: 4x64x96x96, padding: reflection, align_corners: false}
      - {shape: 16x3x500x375, target_shape: 224x224}
  # Pictures as image libraries store them.
  - op: BilinearSampler
    tags: pictures
    channels: last
    with:
      - {shape: [1x1x720x1280, 1x2x720x1280, 1x3x720x1280, 1x4x720x1280], grid: [smooth, uniform]}
      - {shape: [1x1x96x128, 1x3x96x128, 8x3x224x224], grid: [smooth, uniform]}
      - {shape: [1x1x481x643, 1x6x301x403], grid: smooth, padding: border, align_corners: false}
      - {shape: 1x3x1080x1920, target_shape: 360x640, grid: smooth, padding: reflection}
