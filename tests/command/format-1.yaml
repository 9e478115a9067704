# A suite file with every feature of format 1. Never edit it: users have such files.
name: frozen
description: Every feature
tags: [everything]
threads: [1, 1024]
dtype_flag: sets
cases:
  - Transpose/perm=-1,0,1/shape=[2, 3, 4]/DType=torch.half
  - transpose/dtype=float16/shape=2x3x4/perm=2,0,1  # the same again

  - op: [transpose, cumsum]
    tags: [product, small]
    name: $op-of-${rows}rows
    $rows: [2, 3]
    dtype: fp64
    shape: [$rows, 5]

  - operator: cumsum
    tag: lists, small
    shape: [2x3, [4, 5]]
    reverse: &both [no, true]
    exclusive: *both

  - op: sample_normal
    tags: together
    mu: [2, 2.5]
    sigma: [1, 3.7]
    with: &rows
      - {shape: ()}
      - {shape: 7, rows: [2, 4], out: fresh, tags: fresh, name: fresh rows}
  - {op: sample_poisson, tags: together, lam: [[1], [1, 8.5]], with: *rows}

  - op: cumsum
    tags: drawn
    dtype: int8
    fuzz:
      ranks: [0, 1, 1]
      lengths: [2, 40]
      elements: [10, 2000]
      max_bytes: 4096
      first:
        - {shape: 4x6, strides: [1, 4]}
    with:
      - {axis: 0}
      - {rank: 3, axis: 2}

  - qcompare
int64_cases:
  - cumsum/dtype=int8/shape=4294967297
