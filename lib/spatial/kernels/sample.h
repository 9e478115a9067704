/* Bilinear sampling: the taps of a span are found once, and serve a block of channels. */
#ifndef OM_SPATIAL_SAMPLE_H
#define OM_SPATIAL_SAMPLE_H

#include "spatial/kernels/by_pixel.h"
#include "spatial/kernels/scatter.h"
#include "spatial/kernels/sieve.h"

INLINE void map_sides(side_map maps[2], const sample_problem *problem, const sample_part *part) {
    maps[0] = map_side(problem, problem->width, (spatial_range){0, problem->width});
    maps[1] = map_side(problem, problem->height, part->rows);
}

OUTLINE void sample_span(const sample_job *job, const sample_part *part, const side_map maps[2],
                         const spatial_span *span) {
    const sample_problem *problem = &job->problem;
    span_taps taps;
    find_taps(&taps, job, maps, &problem->x, span, false);
    if (by_pixel(&problem->x, problem->channels))
        sample_pixels(job, &taps, span);
    else
        sample_planes(job, part, &taps, span);
}

OUTLINE void span_backward(const sample_job *job, const sample_part *part, const side_map maps[2],
                           const spatial_span *span) {
    const sample_problem *problem = &job->problem;
    const spatial_view *images = part->grad_grid ? &problem->x : &problem->grad_x;
    span_taps taps;
    find_taps(&taps, job, maps, images, span, true);
    if (by_pixel(images, problem->channels)) {
        pixels_backward(job, &taps, span, part->grad_x, part->grad_grid);
        return;
    }
    if (part->grad_grid)
        differentiate_planes(job, part, &taps, span);
    if (part->grad_x)
        scatter_planes(job, part, &taps, span);
}

INLINE void run_part(const sample_job *job, const sample_part *part, bool backward) {
    const sample_problem *problem = &job->problem;
    side_map maps[2];
    map_sides(maps, problem, part);
    if (part->x_cells)
        pack_x(job, part);
    span_sieve sieve;
    const bool sieves = may_sieve(job);
    if (sieves)
        start_sieve(&sieve, job);
    spatial_span span = span_at(&job->walk, part->spans.first);
    for (int64_t k = part->spans.first; k < part->spans.end; k++, next_span(&job->walk, &span)) {
        const spatial_span staged = {span.image,
                                     .count = sieves ? sieve_grid(&sieve, job, maps, &span) : 0};
        if (!staged.count) {
            (backward ? span_backward : sample_span)(job, part, maps, &span);
        } else if (!backward) {
            sample_span(&sieve.job, part, maps, &staged);
            unstage_samples(&sieve, &problem->samples, &span, part->channels);
        } else {
            stage_samples(&sieve, &problem->samples, &span, part->channels);
            span_backward(&sieve.job, part, maps, &staged);
            if (part->grad_grid)
                unstage_grid(&sieve, points_of(&problem->grad_grid, &span));
        }
    }
}

static void sample(const sample_job *job, const sample_part *part) {
    run_part(job, part, false);
}

static void sample_backward(const sample_job *job, const sample_part *part) {
    if (part->grad_x_cells)
        clear_grad_x_cells(job, part);
    run_part(job, part, true);
    if (part->grad_x_cells)
        unpack_grad_x(job, part);
}

#endif
