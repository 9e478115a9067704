# The cases of TensorFlow's scan_ops_test.cc, in its order and under its names.
description: Prefix sums of long vectors, rows, columns and a middle axis
cases:
  - op: cumsum
    name: BM_OneDCumsumGPU/$x
    tags: vector
    $x: &long [1, 8, 64, 512, 4096, 32768, 262144, 2097152]
    dtype: float32
    shape: [$x]
  - op: cumsum
    name: BM_OneDCumsumGPUHalf/$x
    tags: vector
    $x: *long
    dtype: float16
    shape: [$x]
  - op: cumsum
    name: BM_Sum2DRowCumsumGPU/$x/$y
    tags: rows
    $x: &sides [1, 8, 64, 512, 4096, 8192]
    $y: *sides
    dtype: float32
    shape: [$x, $y]
    axis: 1
  - op: cumsum
    name: BM_Sum2DColumnCumsumGPU/$x/$y
    tags: columns
    $x: *sides
    $y: *sides
    dtype: float32
    shape: [$x, $y]
    axis: 0
  - op: cumsum
    name: BM_Sum3DYCumsumGPU/$x/$y
    tags: middle
    $x: &deep [64, 512, 4096]
    $y: *deep
    dtype: float32
    shape: [32, $x, $y]
    axis: 1
  - op: cumsum
    name: BM_OneDCumsumGPU_reverse/$x
    tags: [vector, reverse]
    $x: *long
    dtype: float32
    shape: [$x]
    reverse: true
  - op: cumsum
    name: BM_Sum2DRowCumsumGPU_reverse/$x/$y
    tags: [rows, reverse]
    $x: *sides
    $y: *sides
    dtype: float32
    shape: [$x, $y]
    axis: 1
    reverse: true
  - op: cumsum
    name: BM_Sum2DColumnCumsumGPU_reverse/$x/$y
    tags: [columns, reverse]
    $x: *sides
    $y: *sides
    dtype: float32
    shape: [$x, $y]
    axis: 0
    reverse: true
  - op: cumsum
    name: BM_Sum3DYCumsumGPU_reverse/$x/$y
    tags: [middle, reverse]
    $x: &shallow [32, 64, 512, 2048]
    $y: *shallow
    dtype: float32
    shape: [32, $x, $y]
    axis: 1
    reverse: true
