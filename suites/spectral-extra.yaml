description: Single 1-D Fourier transforms, primes, small 2-D and 3-D ones
cases:
  - op: fftn
    tags: smooth
    shape: [[64], [256], [1024], [4096], [16384], [65536], [262144], [1048576], [4194304]]
  - {op: fftn, tags: smooth, shape: [[360], [1000], [2187], [44100], [1000000]]}
  - {op: fftn, tags: smooth, dtype: complex128, shape: &few [[256], [4096], [65536], [1048576]]}
  - {op: rfftn, tags: smooth, shape: *few}
  - {op: irfftn, tags: smooth, shape: [[129], [2049], [32769], [524289]]}
  - {op: fftn, tags: prime, shape: [[67], [257], [1009], [10007], [100003]]}
  - {op: [fftn, rfftn], tags: small, shape: [32x32, 256x256, 360x500, 16x16x16, 64x64x64]}
