/* Plans bilinear sampling on the CPU: its method, its blocks of channels, its prefetching and its
 * division among threads.
 *
 * Each element of grad_x belongs to one thread, which adds to it in an order that the grid's shape
 * fixes. So the plan may follow the thread count, the caches and the grid's values without changing
 * the result. */
#ifndef OM_SPATIAL_SAMPLE_PLAN_H
#define OM_SPATIAL_SAMPLE_PLAN_H

#include "spatial/kernels/kernels.h"

/* What a thread takes at a time. */
typedef enum sample_unit {
    ANY_SPANS,   /* any range of spans */
    SPAN_PARTS,  /* one of the `span_parts` equal runs of an image's spans */
    IMAGE_PARTS, /* all the spans of an image, for some channels or some rows of its grad_x */
} sample_unit;

/* One pass over all the points. */
typedef struct sample_task {
    sample_job job;
    void (*kernel)(const sample_job *job, const sample_part *part);
    bool grad_x, grad_grid; /* which gradients it computes; neither, in the forward pass */
    bool packs;             /* whichever of x and grad_x it uses */
    int64_t channel_block;  /* channels per kernel call */
    sample_unit unit;
    int64_t span_parts;
    int64_t channel_parts, bands; /* into which IMAGE_PARTS cuts the channels and the rows */
    int64_t span_cost;            /* in samples */
} sample_task;

void om_spatial_plan_forward(sample_task *task, const sample_problem *problem, om_isa isa);

/* Returns the number of tasks. It is 2 if the two gradients cannot be computed together. */
int om_spatial_plan_backward(sample_task tasks[2], const sample_problem *problem, om_isa isa);

/* "planes", "packed-planes", "interleaved" or "pixels". */
const char *om_spatial_method(const sample_task *task);

#endif
