/* Sampling grids and bilinear sampling, forward and backward.
 *
 * A grid has shape (N, H, W, 2) and holds points (x, y), with x along an image's width. With
 * `align_corners`, -1 and +1 are the centres of the first and last pixels; without, their outer
 * edges. Any strides work. For example, memory laid out as (N, 2, H, W) is a grid with the strides
 * (2HW, W, 1, HW), and images may be channels-last.
 *
 * The tensors of one call are all float32 or all float64. Outputs are overwritten, never added to,
 * and must not overlap each other or an input. No result depends on the thread count. */
#ifndef OPMARK_SPATIAL_H
#define OPMARK_SPATIAL_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* grid[n, i, j] = theta[n] * (x, y, 1), where (x, y) is the centre of pixel (i, j) and `theta` has
 * shape (N, 2, 3). Along a side of length 1 the centre is 0. */
OM_API om_status om_affine_grid(const om_tensor *theta, const om_tensor *grid, bool align_corners);
OM_API om_status om_affine_grid_backward(const om_tensor *grad_grid, const om_tensor *grad_theta,
                                         bool align_corners);

/* grid[n, i, j] is the centre of pixel (i, j), moved by flow[n, 0, i, j] pixels in x and
 * flow[n, 1, i, j] in y. `flow` has shape (N, 2, H, W). With `align_corners` a side of length 1
 * gives a pixel no size, and is an error. */
OM_API om_status om_warp_grid(const om_tensor *flow, const om_tensor *grid, bool align_corners);
OM_API om_status om_warp_grid_backward(const om_tensor *grad_grid, const om_tensor *grad_flow,
                                       bool align_corners);

/* What lies outside an image. */
typedef enum om_padding {
    OM_PADDING_ZEROS,
    OM_PADDING_BORDER,     /* the nearest edge pixel */
    OM_PADDING_REFLECTION, /* the image, mirrored at -1 and +1 */
} om_padding;

/* Interpolates the images `x`, of shape (N, C, H, W), at the points of `grid`, (N, Ho, Wo, 2), into
 * `out`, (N, C, Ho, Wo). A point with a NaN coordinate gives 0 under every padding. */
OM_API om_status om_bilinear_sample(const om_tensor *x, const om_tensor *grid, const om_tensor *out,
                                    om_padding padding, bool align_corners);

/* From `grad_out`, shaped as `out`, gives the gradients of `x` and `grid`, shaped as they are.
 * Either may be null, and is then not computed. */
OM_API om_status om_bilinear_sample_backward(const om_tensor *grad_out, const om_tensor *x,
                                             const om_tensor *grid, const om_tensor *grad_x,
                                             const om_tensor *grad_grid, om_padding padding,
                                             bool align_corners);

#ifdef __cplusplus
}
#endif
#endif
