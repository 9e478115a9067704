# The cases of PyTorch's qcomparators_test.py, in its order and under its names.
description: Comparisons of small quantized matrices
tags: short
cases:
  - op: [eq, ne, lt, gt, le, ge]
    name: ${op}_N${n}_dtypetorch.${dtype}_contig${contig}_other_scalar${scalar}_out_variant${out}
    $n: [8, 64]
    $dtype: [quint8, qint8, qint32]
    dtype: $dtype
    shape: [$n, $n]
    with:
      - {strides: [1, $n], out: fresh, $contig: False, $scalar: False, $out: False}
      - {strides: [1, $n], $contig: False, $scalar: False, $out: True}
      - {strides: [1, $n], scalar: 42, out: fresh, $contig: False, $scalar: True, $out: False}
      - {strides: [1, $n], scalar: 42, $contig: False, $scalar: True, $out: True}
      - {out: fresh, $contig: True, $scalar: False, $out: False}
      - {$contig: True, $scalar: False, $out: True}
      - {scalar: 42, out: fresh, $contig: True, $scalar: True, $out: False}
      - {scalar: 42, $contig: True, $scalar: True, $out: True}
