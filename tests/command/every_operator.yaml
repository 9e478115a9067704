# Small cases that reach every branch of the references and of the backends.
- {op: transpose, dtype: [bool, int16, bfloat16, complex128], shape: 3x1x17x5, out: [given, fresh]}
- {op: transpose, shape: [(), 7, 3x0x2]}
- {op: transpose, shape: 6x5x4, strides: [[1, 12, 60], [0, 8, 2]], perm: [1, 0, 2]}
- op: cumsum
  dtype: [int8, uint32, float16, float64]
  shape: 5x70x3
  axis: 1
  exclusive: &both [false, true]
  reverse: *both
- {op: cumsum, shape: [1, 3x0x4, 33x9], reverse: *both, out: [given, fresh]}
- {op: cumsum, dtype: [bool, uint8, uint64], shape: 9x40, strides: [1, 18], axis: -1, out: fresh}
- op: [eq, ne, lt, gt, le, ge]
  shape: 33x47
  with:
    - {dtype: quint8, strides: [1, 33], out: fresh}
    - {dtype: qint8, scalar: -3}
    - {dtype: qint32, scale: 1e-6, zero_point: -5, other_scale: 1e-6}
    - {dtype: qint8, other_dtype: quint8, other_shape: 2x1x47}
- {op: eq, shape: [(), 0x3]}
- op: [quantize, dequantize]
  dtype: [quint8, qint8, qint32]
  shape: 33x47
  with: [{}, {scale: 0.3, zero_point: 17, strides: [1, 33], out: fresh}]
- op: [random_uniform, random_normal, random_exponential, random_poisson]
  shape: 3000
  with: &forms [{dtype: float16}, {dtype: float32, out: fresh}, {dtype: float64}]
- {op: random_uniform, shape: 3000, low: -2, high: 3.7, with: *forms}
- {op: random_normal, shape: [(), 0, 3000], loc: -2, scale: 3.7}
- {op: random_gamma, shape: 3000, alpha: [0.5, 2.5], beta: 0.7, with: *forms}
- {op: random_negative_binomial, shape: 3000, k: [0, 3], p: [0.4, 1]}
- {op: random_generalized_negative_binomial, shape: 3000, mu: 2.5, alpha: [0, 2.5]}
- {op: random_randint, dtype: [int32, int64], shape: 3000, low: -3, high: 1000}
- op: sample_uniform
  low: [0, 2.5]
  high: [1, 3.7]
  with: &rows
    - {shape: 3000, dtype: float16}
    - {shape: 2, rows: 1500, out: fresh}
    - {shape: 30x10, dtype: float64}
- {op: sample_normal, mu: [2, 2.5], sigma: [1, 3.7], with: *rows}
- {op: sample_gamma, alpha: [0, 2.5], beta: [1, 0.7], with: *rows}
- {op: [sample_exponential, sample_poisson], lam: [1, 18.5], with: *rows}
- {op: sample_negative_binomial, k: [20, 49], p: [0.4, 0.77], with: *rows}
- {op: sample_generalized_negative_binomial, mu: [2, 2.5], alpha: [0, 2.5], with: *rows}
- op: sample_multinomial
  shape: 500
  with:
    - {dtype: uint8, probs: 7}
    - {dtype: float16, probs: 2x3x40, get_prob: true, out: fresh}
    - {dtype: int64, probs: 4x300, probs_dtype: float64, get_prob: true}
- op: GridGenerator
  align_corners: *both
  with:
    - {transform_type: warp, shape: 3x2x9x21}
    - {transform_type: warp, shape: 1x2x2x2, dtype: float64, out: fresh}
    - {transform_type: affine, shape: 3x6, target_shape: 19x6}
    - {transform_type: affine, shape: 1x6, target_shape: 5x40, dtype: float64, out: fresh}
- op: BilinearSampler
  padding: [zeros, border, reflection]
  align_corners: *both
  with:
    - {shape: 2x3x17x30, target_shape: 40x21}
    - {shape: 1x2x9x12, grid: smooth, dtype: float64, out: fresh}
    - {shape: 5x1x1x1}
- op: [fftn, ifftn, rfftn, irfftn]
  with:
    - {shape: [[2], [67], [360]]}
    - {shape: 0x3x10, axes: 2}
    - {shape: 6x9x10, axes: [[0], [1], [2], [0, 1], [0, 2], [2, 0], [0, 1, 2]]}
    - {shape: 12x7, strides: [2, 48], norm: [ortho, forward], out: fresh}
- {op: [fftn, ifftn], dtype: [float32, float64, complex128], shape: 6x9x10, axes: [[1], [2, 0]]}
- {op: fftn, dtype: float32, shape: 5x8x3, axes: [[2], [0, 1], [0, 1, 2]]}
- {op: rfftn, dtype: float64, shape: 200x101}
- {op: irfftn, dtype: [complex64, complex128], shape: [[1], [5, 4]], odd: true}
