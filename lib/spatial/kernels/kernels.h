/* The interface between the CPU plans and the kernels. ../README.md has the overview. */
#ifndef OM_SPATIAL_KERNELS_KERNELS_H
#define OM_SPATIAL_KERNELS_KERNELS_H

#include "spatial/kernels/walk.h"

enum {
    /* Points per span of a grid generator. It changes the bits of theta's gradient. */
    GRID_SPAN = 4096,
    /* Points per span of the sampler. Their weights and offsets stay in the L1 cache. */
    SAMPLE_SPAN = 256,
    /* How far ahead the sampler prefetches the grid and the samples. */
    POINTS_AHEAD = 2 * SAMPLE_SPAN,
    /* The pixel centres of an image up to this size are computed once per batch, and stay in L1. */
    MAX_PRECOMPUTED_CENTRES = 2048,
    /* Up to this width, float32 arithmetic finds a point's row from its index exactly. */
    LONGEST_JOINED_ROW = 1 << 20,
    /* Planes that are read together. It changes the bits of the grid's gradient. */
    CHANNEL_GROUP = 4,
    /* Packing writes whole vectors, so a packed plane has this many spare pixels. */
    PACKING_MARGIN = 16,
    /* A sweep advances in units of 1 / SWEEP_UNITS bytes. */
    SWEEP_UNITS = 16,
};

/* Along one side of the image, pixel k has its centre at (k + 0.5 - half) * pixel. */
typedef struct grid_side {
    double half, pixel;
} grid_side;

typedef struct grid_job {
    grid_problem problem;
    spatial_walk walk;
    grid_side x, y;
    double rows_per_point; /* 1 / width if the rows are joined into one line, and otherwise 0 */
    bool stream;           /* the output is written with streaming stores */
} grid_job;

/* The indices [first, end) of some spans, channels or rows. */
typedef struct spatial_range {
    int64_t first, end;
} spatial_range;

/* A sweep prefetches a densely sampled image in memory order, in step with the points and well
 * ahead of them. Wherever the points then fall, they find their pixels in cache. */
typedef struct image_sweep {
    int64_t lead;    /* bytes by which it is ahead */
    int64_t advance; /* per sample, in 1 / SWEEP_UNITS bytes; 0 if there is no sweep */
} image_sweep;

typedef struct sample_job {
    sample_problem problem;
    spatial_walk walk;
    image_sweep x_sweep, grad_x_sweep;
    /* If not 0, there is no sweep. The planes are prefetched where the grid will point this many of
     * its rows later. */
    int64_t rows_ahead;
    int64_t packed_plane; /* elements per channel of a packed image */
    /* Channels-last images with at least this many channels are done by pixel. */
    int64_t min_by_pixel_channels;

    /* For the forward pass. */
    bool unmasked;          /* the layouts suit kernels/forward.h */
    bool interleaved;       /* it reads a channels-last image, with several channels in a load */
    bool scattered;         /* the images do not stay in the L2 cache, and the grid is not smooth */
    bool prefetches_points; /* it prefetches the patch of every point, a little ahead */
    bool stream;            /* it writes the samples with streaming stores */
} sample_job;

/* The part of a sampling problem that one kernel call does. */
typedef struct sample_part {
    spatial_range spans, channels;
    /* The rows of grad_x to add to: all of them, or else a band of two or more without grad_grid.
     */
    spatial_range rows;
    /* The gradients to compute. For both, x and grad_x must have the same strides in an image. */
    bool grad_x, grad_grid;
    /* Null, or memory in which the kernel packs these channels. The spans then lie in one image. */
    void *packed_x, *packed_grad_x;
} sample_part;

/* The number of values per packed pixel, for a group of this many channels. */
static inline int packed_depth(int64_t channels) {
    return channels > 2 ? CHANNEL_GROUP : 2;
}

/* Whether the offset of every pixel in a plane fits 32 bits. */
static inline bool has_small_offsets(const sample_problem *problem, const spatial_view *images) {
    return problem->height * om_max(om_abs(images->row), 1) +
               problem->width * om_max(om_abs(images->column), 1) <=
           INT32_MAX;
}

/* Whether images are read a pixel at a time, with their channels in the lanes. */
static inline bool by_pixel(const sample_job *job, const spatial_view *images) {
    return images->channel == 1 && job->problem.channels >= job->min_by_pixel_channels;
}

typedef struct spatial_kernels {
    /* Any grid operator but AFFINE_BACKWARD. */
    void (*map_grid)(const grid_job *job, spatial_range spans);
    /* AFFINE_BACKWARD: gives one gradient of theta per run of `each` spans. A run lies in one
     * image. */
    void (*sum_grid)(const grid_job *job, spatial_range spans, int64_t each, double (*sums)[2][3]);
    void (*sample)(const sample_job *job, const sample_part *part);
    /* Adds to grad_x. Parts that compute grad_grid must come in the order of their channels, and
     * start at multiples of CHANNEL_GROUP. */
    void (*sample_backward)(const sample_job *job, const sample_part *part);
} spatial_kernels;

#endif
