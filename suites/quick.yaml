description: A few cases of each operator, for a first look
cases:
  - transpose/dtype=float32/shape=2x100x100x16/perm=0,3,1,2
  - transpose/dtype=float16/shape=2x16x100x100/perm=0,2,3,1
  - transpose/dtype=uint8/shape=1080x1920x3/perm=2,0,1
  - transpose/dtype=float32/shape=4096x4096/perm=1,0
  - cumsum/dtype=float32/shape=64
  - cumsum/dtype=float32/shape=2097152
  - cumsum/dtype=float32/shape=512x4096
  - cumsum/dtype=float16/shape=512x4096/axis=1/reverse=true
  - eq/dtype=quint8/shape=64x64/strides=1,64
  - lt/dtype=qint8/shape=1024x1024/scale=0.9/other_scale=1.3
  - random_normal/dtype=float32/shape=1024x1024
  - sample_poisson/dtype=float32/shape=10000x10/lam=1,8.5
  - BilinearSampler/dtype=float32/shape=4x3x128x128/grid=smooth
  - fftn/dtype=complex64/shape=4096
  - fftn/dtype=complex64/shape=360x500
  - irfftn/dtype=complex64/shape=1152x135/axes=0
