/* The spatial operators after validation: what a device is asked to compute. Only a GPU is given
 * empty ones. */
#ifndef OM_SPATIAL_PROBLEM_H
#define OM_SPATIAL_PROBLEM_H

#include <opmark/spatial.h>

/* Any operand, as strides over (N, C, H, W). A grid's channels are x and y, and so are those of
 * theta, which has one row of three columns. */
typedef struct spatial_view {
    void *data;
    int64_t image, channel, row, column;
} spatial_view;

typedef enum grid_operator { AFFINE, AFFINE_BACKWARD, WARP, WARP_BACKWARD } grid_operator;

typedef struct grid_problem {
    grid_operator op;
    om_dtype dtype;
    bool align_corners;
    int64_t images, height, width;
    spatial_view in, out;
} grid_problem;

typedef struct sample_problem {
    om_dtype dtype;
    om_padding padding;
    bool align_corners;
    int64_t images, channels, height, width; /* of x */
    int64_t grid_height, grid_width;
    spatial_view x, grid;
    spatial_view samples;           /* the output; in the backward pass, its gradient */
    spatial_view grad_x, grad_grid; /* with null data where not wanted */
} sample_problem;

void om_spatial_grid_cpu(const grid_problem *problem, om_isa isa);
void om_spatial_sample_cpu(const sample_problem *problem, om_isa isa);
void om_spatial_sample_backward_cpu(const sample_problem *problem, om_isa isa);

/* Zeroes images of the given shape, which may be empty. */
void om_spatial_clear_cpu(const spatial_view *view, om_dtype dtype, const int64_t shape[4]);

#endif
