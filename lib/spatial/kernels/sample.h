/* Bilinear sampling: the taps of a span are found once, and serve a block of channels. */
#ifndef OM_SPATIAL_SAMPLE_H
#define OM_SPATIAL_SAMPLE_H

#include "spatial/kernels/by_pixel.h"
#include "spatial/kernels/by_plane.h"

INLINE void map_sides(side_map maps[2], const sample_problem *problem, const sample_part *part) {
    maps[0] = map_side(problem, problem->width, (spatial_range){0, problem->width});
    maps[1] = map_side(problem, problem->height, part->rows);
}

static void sample(const sample_job *job, const sample_part *part) {
    const sample_problem *problem = &job->problem;
    side_map maps[2];
    map_sides(maps, problem, part);
    spatial_span span = span_at(&job->walk, part->spans.first);
    for (int64_t k = part->spans.first; k < part->spans.end; k++, next_span(&job->walk, &span)) {
        span_taps taps;
        find_taps(&taps, job, maps, &problem->x, &span, false);
        if (by_pixel(&problem->x, problem->channels))
            sample_pixels(job, &taps, &span);
        else
            sample_planes(job, &taps, &span, part->channels);
    }
}

static void sample_backward(const sample_job *job, const sample_part *part) {
    const sample_problem *problem = &job->problem;
    const spatial_view *images = part->grad_grid ? &problem->x : &problem->grad_x;
    side_map maps[2];
    map_sides(maps, problem, part);
    spatial_span span = span_at(&job->walk, part->spans.first);
    for (int64_t k = part->spans.first; k < part->spans.end; k++, next_span(&job->walk, &span)) {
        span_taps taps;
        find_taps(&taps, job, maps, images, &span, true);
        if (by_pixel(images, problem->channels)) {
            pixels_backward(job, &taps, &span, part->grad_x, part->grad_grid);
            continue;
        }
        if (part->grad_grid)
            differentiate_planes(job, &taps, &span, part->channels);
        if (part->grad_x)
            scatter_planes(job, &taps, &span, part->channels);
    }
}

#endif
