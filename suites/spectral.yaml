# The cases of PyTorch's spectral_ops_fuzz_test.py, in its order. The tags are its benchmarks.
description: 1-D to 3-D Fourier transforms over drawn shapes, layouts and axes
threads: [1, 4, 16]
cases:
  - op: fftn
    tags: fft_real
    dtype: float32
    fuzz: &tensors
      ranks: [0.3, 0.4, 0.3]
      lengths: [16, 16384]
      elements: [4096, 33554432]
      max_bytes: 2147483648
      # What the original draws with its default flags.
      first:
        - {shape: 90x256x162}
        - {shape: 14580}
        - {shape: 8100x1024}
        - {shape: 4096x500}
        - {shape: 1296x11250, strides: [1, 20736]}
        - {shape: 1152x135}
        - {shape: 648x2160x18, strides: [155520, 72, 4]}
        - {shape: 10800x625}
        - {shape: 960x81x400}
        - {shape: 8748x2025}
    with: &axes
      - {rank: 1}
      - {rank: 2, axes: [[0], [1], [0, 1]]}
      - {rank: 3, axes: [[0], [1], [2], [0, 1], [0, 2], [0, 1, 2]]}
  - {op: fftn, tags: fft_complex, dtype: complex64, fuzz: *tensors, with: *axes}
  - {op: ifftn, tags: ifft, dtype: complex64, fuzz: *tensors, with: *axes}
  - {op: rfftn, tags: rfft, dtype: float32, fuzz: *tensors, with: *axes}
  - {op: irfftn, tags: irfft, dtype: complex64, fuzz: *tensors, with: *axes}
