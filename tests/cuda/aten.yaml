description: ATen cases that take a path of their own on a GPU
# They are small, for the emulator. On it, the other frameworks run only those with the tag.
cases:
  - aten.mm/self=64x96/mat2=96x80
  - {case: aten.linear/dtype=float16/input=2x32x96/weight=80x96/bias=80, tags: all}
  - case: aten.conv2d/dtype=float16/input=2x8x9x9/weight=8x1x3x3/bias=8/groups=8/padding=1
    tags: all
  - {case: 'aten.add_.Tensor/self=32x48@1,32/other=48', tags: all}
  - aten._softmax/self=4x100/dim=-1/half_to_float=false
  - aten.embedding/weight=50x16/indices=int64:4x7
  - aten.arange/end=100/dtype=int64
  - aten._to_copy/self=32x48/dtype_=float16
  - aten._local_scalar_dense/self=1
  - aten.native_layer_norm/dtype=bfloat16/input=16x64/normalized_shape=64/weight=64/bias=64/eps=1e-5/for_backward=true
  - aten.native_layer_norm_backward/dtype=bfloat16/grad_out=16x64/input=16x64/normalized_shape=64/mean=16x1/rstd=16x1/weight=64/bias=64/output_mask=true,true,true
  - aten._scaled_dot_product_flash_attention_for_cpu/dtype=float16/query=1x2x24x16/key=1x2x24x16/value=1x2x24x16/is_causal=true
  - aten._scaled_dot_product_flash_attention_for_cpu/query=1x2x24x16/key=1x2x24x16/value=1x2x24x16/for_backward=true
  - aten._scaled_dot_product_flash_attention_for_cpu_backward/grad_out=1x2x24x16/query=1x2x24x16/key=1x2x24x16/value=1x2x24x16/out=1x2x24x16/logsumexp=1x2x24/dropout_p=0/is_causal=false
