# The cases of MXNet's opperf for its random and spatial sampling operators.
description: Random numbers with scalar and per-row parameters, and grid sampling
dtype_flag: sets
cases:
  - op: random_uniform
    tags: random
    high: 5
    with: &variants
      - {shape: 1024x1024, dtype: float16}
      - {shape: 10000x1, dtype: float32}
      - {shape: 10000x100, dtype: float64}
  - op:
      - random_normal
      - random_gamma
      - random_exponential
      - random_poisson
      - random_negative_binomial
      - random_generalized_negative_binomial
    tags: random
    with: *variants
  - op: random_randint
    tags: random
    low: 0
    high: 5
    with:
      - {shape: 1024x1024, dtype: int32}
      - {shape: 10000x1, dtype: int64}
      - {shape: 10000x100, dtype: int32}
  - {op: sample_uniform, tags: rows, low: [0, 2.5], high: [1, 3.7], with: *variants}
  - {op: sample_normal, tags: rows, mu: [2, 2.5], sigma: [1, 3.7], with: *variants}
  - {op: sample_gamma, tags: rows, alpha: [0, 2.5], beta: [1, 0.7], with: *variants}
  - {op: [sample_exponential, sample_poisson], tags: rows, lam: [1, 8.5], with: *variants}
  - {op: sample_negative_binomial, tags: rows, k: [20, 49], p: [0.4, 0.77], with: *variants}
  - op: sample_generalized_negative_binomial
    tags: rows
    mu: [2, 2.5]
    alpha: [0, 2.5]
    with: *variants
  - {op: sample_multinomial, tags: multinomial, probs: 32x32, with: *variants}
  - {op: GridGenerator, tags: spatial, transform_type: warp, shape: 32x2x256x256}
  - {op: GridGenerator, tags: spatial, transform_type: affine, shape: 256x6, target_shape: 256x6}
  - {op: BilinearSampler, tags: spatial, shape: 32x2x256x256}

# With --int64-tensor on: as many cases, each with a tensor of 2^32 elements or more.
int64_cases:
  - op: random_uniform
    tags: random
    high: 5
    shape: 65536x65536
    dtype: &floats [float16, float32, float64]
  - op:
      - random_normal
      - random_gamma
      - random_exponential
      - random_poisson
      - random_negative_binomial
      - random_generalized_negative_binomial
    tags: random
    shape: 65536x65536
    dtype: *floats
  - op: random_randint
    tags: random
    low: 0
    high: 5
    shape: 65536x65536
    # The third case would repeat the first, so it allocates its output.
    with: [{dtype: int32}, {dtype: int64}, {dtype: int32, out: fresh}]
  - op: sample_uniform
    tags: rows
    low: [0, 2.5]
    high: [1, 3.7]
    shape: &half 2147483648
    dtype: *floats
  - {op: sample_normal, tags: rows, mu: [2, 2.5], sigma: [1, 3.7], shape: *half, dtype: *floats}
  - {op: sample_gamma, tags: rows, alpha: [0, 2.5], beta: [1, 0.7], shape: *half, dtype: *floats}
  - {op: sample_exponential, tags: rows, lam: [1, 8.5], rows: 4294967297, shape: 1, dtype: *floats}
  - {op: sample_poisson, tags: rows, lam: 1, shape: 4294967297, dtype: *floats}
  - op: sample_negative_binomial
    tags: rows
    k: [20, 49]
    p: [0.4, 0.77]
    shape: *half
    dtype: *floats
  - op: sample_generalized_negative_binomial
    tags: rows
    mu: [2, 2.5]
    alpha: [0, 2.5]
    shape: *half
    dtype: *floats
  - {op: sample_multinomial, tags: multinomial, probs: 32, shape: 65536x65536, dtype: *floats}
  - {op: GridGenerator, tags: spatial, transform_type: warp, shape: 536870912x2x2x2}
  - op: GridGenerator
    tags: spatial
    transform_type: affine
    shape: 536870912x6
    target_shape: 2x2
  - {op: BilinearSampler, tags: spatial, shape: 4294967296x1x1x1}
