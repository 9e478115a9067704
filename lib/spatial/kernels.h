/* What the CPU plans ask of the kernels. */
#ifndef OM_SPATIAL_KERNELS_H
#define OM_SPATIAL_KERNELS_H

#include "spatial/walk.h"

enum {
    GRID_SPAN = 4096,
    KNOWN_CENTRES =
        2048,          /* the most points of an image whose centres are kept, in the first cache */
    SAMPLE_SPAN = 256, /* its weights and offsets stay in the first cache */
    CHANNEL_GROUP = 4, /* planes that are read together */
    CELL_MARGIN = 16,  /* pixels: packing works in whole vectors */
    LONGEST_JOINED_ROW = 1 << 20 /* float32 tells a point's row from its index up to here */
};

/* Pixel k of a side has its centre at (k + 0.5 - half) * pixel. */
typedef struct grid_side {
    double half, pixel;
} grid_side;

typedef struct grid_job {
    grid_problem problem;
    spatial_walk walk;
    grid_side x, y;
    double rows_per_point; /* along a line: 0 unless rows are joined */
    bool stream;
} grid_job;

/* Pixels [first, end) of an image's side, or channels. */
typedef struct spatial_range {
    int64_t first, end;
} spatial_range;

/* Images that are sampled densely are prefetched in memory order, in step with the points and well
 * ahead of them. Wherever the points then fall, they find their pixels cached. */
typedef struct image_sweep {
    int64_t lead;    /* bytes */
    int64_t advance; /* sixteenths of a byte for each sample; 0 if there is no sweep */
} image_sweep;

typedef struct sample_job {
    sample_problem problem;
    spatial_walk walk;
    image_sweep x_sweep, grad_x_sweep;
    int64_t rows_ahead; /* unless 0, planes are prefetched where the grid will be so many rows on */
    int64_t cell_plane; /* elements that a channel takes in cells */
} sample_job;

/* The share of a sampling problem that one kernel call does. */
typedef struct sample_part {
    spatial_range spans, channels;
    spatial_range rows;     /* of grad_x: all, or at least two and then without grad_grid */
    bool grad_x, grad_grid; /* both only if x and grad_x have the same strides within an image */
    /* Null, or room in which the kernel packs these channels of its one image. */
    void *x_cells, *grad_x_cells;
} sample_part;

/* The values in a cell, for a group of channels. */
static inline int cell_length(int64_t channels) {
    return channels > 2 ? CHANNEL_GROUP : 2;
}

/* Whether images are best read a pixel at a time, with channels in the vector lanes. */
static inline bool by_pixel(const spatial_view *images, int64_t channels) {
    return images->channel == 1 && channels >= 7;
}

typedef struct spatial_kernels {
    /* Any grid operator but AFFINE_BACKWARD. */
    void (*map_grid)(const grid_job *job, spatial_range spans);
    /* Gives the gradient of theta over each run of `each` spans, which lies in one image. */
    void (*sum_grid)(const grid_job *job, spatial_range spans, int64_t each, double (*sums)[2][3]);
    void (*sample)(const sample_job *job, const sample_part *part);
    /* Adds to grad_x. Parts that give grad_grid come in the order of their channels, and start at
     * multiples of CHANNEL_GROUP. */
    void (*sample_backward)(const sample_job *job, const sample_part *part);
} spatial_kernels;

const spatial_kernels *om_spatial_kernels(om_dtype dtype, om_isa isa);

#endif
