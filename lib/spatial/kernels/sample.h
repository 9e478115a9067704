/* The entry points of bilinear sampling. For each span they compact the points if that pays, find
 * the taps, and apply them to a block of channels by one of the three methods. */
#ifndef OM_SPATIAL_KERNELS_SAMPLE_H
#define OM_SPATIAL_KERNELS_SAMPLE_H

#include "spatial/kernels/by_pixel.h"
#include "spatial/kernels/compaction.h"
#include "spatial/kernels/forward.h"
#include "spatial/kernels/scatter.h"

INLINE void map_sides(side_map maps[2], const sample_problem *problem, const sample_part *part) {
    maps[0] = map_side(problem, problem->width, (spatial_range){0, problem->width});
    maps[1] = map_side(problem, problem->height, part->rows);
}

NOINLINE void sample_span(const sample_job *job, const sample_part *part, const side_map maps[2],
                          const spatial_span *span) {
    const sample_problem *problem = &job->problem;
    if (job->unmasked && span->count >= LANES && sample_unmasked(job, part, maps, span))
        return;
    span_taps taps;
    find_taps(&taps, job, maps, &problem->x, span);
    if (by_pixel(job, &problem->x))
        sample_pixels(job, &taps, span);
    else
        sample_planes(job, part, &taps, span);
}

NOINLINE void span_backward(const sample_job *job, const sample_part *part, const side_map maps[2],
                            const spatial_span *span) {
    const sample_problem *problem = &job->problem;
    const spatial_view *images = part->grad_grid ? &problem->x : &problem->grad_x;
    span_taps taps;
    find_taps(&taps, job, maps, images, span);
    if (by_pixel(job, images)) {
        pixels_backward(job, &taps, span, part->grad_x, part->grad_grid);
        return;
    }
    if (part->grad_grid)
        differentiate_planes(job, part, &taps, span);
    if (part->grad_x)
        scatter_planes(job, part, &taps, span);
}

INLINE bool is_whole(spatial_range range, int64_t length) {
    return range.first == 0 && range.end == length;
}

INLINE bool is_within(spatial_range range, int64_t length) {
    return 0 <= range.first && range.first <= range.end && range.end <= length;
}

INLINE bool can_pack(const sample_job *job, const sample_part *part, const spatial_view *images) {
    const int64_t spans = job->walk.per_image;
    return images->column == 1 && images->row == job->problem.width &&
           job->problem.samples.column == 1 &&
           part->spans.first / spans == (part->spans.end - 1) / spans;
}

INLINE void run_part(const sample_job *job, const sample_part *part, bool backward) {
    OM_ASSERT(is_within(part->spans, job->problem.images * job->walk.per_image));
    OM_ASSERT(is_within(part->channels, job->problem.channels));
    OM_ASSERT(is_within(part->rows, job->problem.height));
    OM_ASSERT(!part->packed_x || can_pack(job, part, &job->problem.x));
    const sample_problem *problem = &job->problem;
    side_map maps[2];
    map_sides(maps, problem, part);
    if (part->packed_x)
        pack_x(job, part, !backward && problem->channels == 1);
    compacted_span compacted;
    const bool compacts = may_compact(job) && (backward || job->scattered);
    if (compacts)
        start_compaction(&compacted, job);
    spatial_span span = span_at(&job->walk, part->spans.first);
    for (int64_t k = part->spans.first; k < part->spans.end; k++, next_span(&job->walk, &span)) {
        const spatial_span kept = {
            span.image, .count = compacts ? compact_grid(&compacted, job, maps, &span) : 0};
        if (!kept.count) {
            (backward ? span_backward : sample_span)(job, part, maps, &span);
        } else if (!backward) {
            sample_span(&compacted.job, part, maps, &kept);
            expand_samples(&compacted, &problem->samples, &span, part->channels);
        } else {
            compress_samples(&compacted, &problem->samples, &span, part->channels);
            span_backward(&compacted.job, part, maps, &kept);
            if (part->grad_grid)
                expand_grid(&compacted, points_of(&problem->grad_grid, &span));
        }
    }
}

static void sample(const sample_job *job, const sample_part *part) {
    OM_ASSERT(is_whole(part->rows, job->problem.height));
    OM_ASSERT(!(job->interleaved || by_pixel(job, &job->problem.x)) ||
              is_whole(part->channels, job->problem.channels));
    run_part(job, part, false);
    if (job->stream)
        vec_stream_fence();
}

static void sample_backward(const sample_job *job, const sample_part *part) {
    OM_ASSERT(part->grad_x || part->grad_grid);
    OM_ASSERT(is_whole(part->rows, job->problem.height) ||
              (!part->grad_grid && part->rows.end - part->rows.first >= 2));
    OM_ASSERT(!part->packed_grad_x || can_pack(job, part, &job->problem.grad_x));
    if (part->packed_grad_x)
        clear_packed_grad_x(job, part);
    run_part(job, part, true);
    if (part->packed_grad_x)
        unpack_grad_x(job, part);
}

#endif
