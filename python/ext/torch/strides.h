/* The strides that PyTorch gives to results, down to those of axes of length 1. */
#ifndef PYTHON_TORCH_STRIDES_H
#define PYTHON_TORCH_STRIDES_H

#include <opmark/core.h>

/* Each of these makes `out` describe a dense tensor, whose `data` is still to be set. */

/* Row-major. */
void lay_out_rows(om_tensor *out, om_dtype dtype, int rank, const int64_t *shape);
/* `order` lists the axes from the outermost in memory to the innermost. Only the strides change. */
void lay_out_in_order(om_tensor *out, const int *order);
/* Axis 1 is the innermost. Only the strides change. */
void lay_out_channels_last(om_tensor *out);
/* As torch.empty_like(x). */
void lay_out_like(om_tensor *out, const om_tensor *x);
/* As the result of an elementwise function of `x`. */
void lay_out_elementwise(om_tensor *out, const om_tensor *x);

/* This ignores axes of length 1. */
bool is_row_major(const om_tensor *x);

/* Whether Tensor::suggest_memory_format takes a tensor of 4 or 5 axes to be channels-last. */
bool suggests_channels_last(const om_tensor *x);

/* A stable sort, with the longest stride first. */
void sort_by_stride(int *axes, int count, const om_tensor *x);

bool has_shape(const om_tensor *x, int rank, const int64_t *shape);

#endif
