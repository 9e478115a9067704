/* The spatial operators after validation: what the CPU or the GPU is asked to compute. Only the GPU
 * is given empty problems. */
#ifndef OM_SPATIAL_PROBLEM_H
#define OM_SPATIAL_PROBLEM_H

#include <opmark/spatial.h>

#include "core/cuda.h"

/* Any operand, as strides in elements over (N, C, H, W). A grid has two channels, x and y. Theta
 * has the same two channels, each with one row of three columns. */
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
    spatial_view grad_x, grad_grid; /* their data is null if they are not wanted */
} sample_problem;

/* The entry points of the CUDA module. */
typedef om_status om_cuda_grid(om_place, const grid_problem *);
typedef om_status om_cuda_sample(om_place, const sample_problem *);
typedef om_status om_cuda_sample_backward(om_place, const sample_problem *);

#endif
