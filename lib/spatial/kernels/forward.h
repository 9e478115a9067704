/* The forward pass on the usual layouts: planes with contiguous rows, and images whose channels lie
 * side by side, either as given or packed. It uses no masks, which is right unless an absent pixel
 * is NaN or infinite. So it reports whether all its samples are finite, and sample.h does the span
 * again with masks if they are not. */
#ifndef OM_SPATIAL_KERNELS_FORWARD_H
#define OM_SPATIAL_KERNELS_FORWARD_H

#include "spatial/kernels/blend.h"
#include "spatial/kernels/by_plane.h"
#include "spatial/kernels/places.h"

/* A loop's `depth` is the number of values per pixel of its images, or one of these. */
enum {
    STACKED = -2,    /* one plane, packed with the row below as a second channel */
    LONE_PLANE = -1, /* one plane, which needs no prefetching but that of a dense, smooth grid */
    ANY_DEPTH = 0,
    PLANES = 1,
};

/* Some channels of one span. */
typedef struct forward_run {
    plane_group group;
    int64_t count;
    int64_t depth; /* values that may be read at each pixel; at least the group's channels */
    grid_drift drift;
    bool prefetches_points, stream; /* as in the job */
} forward_run;

/* Prefetches both rows of every `step`th patch. */
INLINE void prefetch_patches(const real *const rows[2], int64_t onward, const int32_t *offsets,
                             int step) {
    UNROLL
    for (int lane = 0; lane < LANES; lane += step) {
        prefetch(rows[0], onward + offsets[lane]);
        prefetch(rows[1], onward + offsets[lane]);
    }
}

/* For one vector of points, in an image whose channels lie side by side. */
INLINE void prefetch_pixels(forward_run *run, const real *const rows[2], const int32_t *offsets,
                            int depth) {
    plane_group *group = &run->group;
    /* Points that lie one pixel apart get one prefetch per half a cache line. */
    const int step = depth == ANY_DEPTH ? 1 : OM_CACHE_LINE / 2 / REAL_BYTES / depth;
    if (!group->follows_grid) {
        if (run->prefetches_points) {
            prefetch_patches(rows, 0, offsets + SCATTERED_LEAD, 1);
            /* A row of a patch of wider pixels often ends in another cache line. */
            if (depth != 2)
                prefetch_patches(rows, 2 * run->depth - 1, offsets + SCATTERED_LEAD, 1);
        }
        for (int64_t done = 0; done < group->advance; done += OM_CACHE_LINE)
            prefetch_bytes(rows[0], group->sweep + done);
        group->sweep += group->advance;
    } else if (run->drift.sparse) {
        prefetch_patches(rows, run->drift.onward, offsets, (step + 1) / 2);
    } else {
        UNROLL
        for (int lane = 0; lane < LANES; lane += step)
            prefetch(rows[1], run->drift.onward + offsets[lane]);
    }
}

/* Stores vector `index` of some that follow one another. `column` is the stride of the samples. */
INLINE void store_samples(real *to, int index, vu8 values, int64_t column, bool stream) {
    if (stream) {
        vec_stream(to + index * LANES, values);
        return;
    }
    if (index * VEC_BYTES % OM_CACHE_LINE == 0)
        prefetch(to, index * LANES + POINTS_AHEAD * column);
    vec_store(to + index * LANES, values);
}

INLINE vreal blend_planes(forward_run *run, real *samples, const int32_t *narrow, vpatch weights,
                          bool lone) {
    plane_group *group = &run->group;
    int64_t offsets[LANES];
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        offsets[lane] = narrow[lane];
    if (lone)
        group->sweep = (offsets[0] + run->drift.onward + group->images.row) * REAL_BYTES;
    else
        prefetch_for_vector(group, run->drift, offsets[0], offsets[LANES / 2]);
    const int64_t channels = lone ? 1 : group->channels;
    const real *pixels = group->pixels;
    vreal total = splat(-(real)0); /* the first addition then folds away */
    _Pragma("GCC unroll 1") for (int64_t c = 0; c < channels; c++) {
        const real *const rows[] = {pixels, opaque(pixels + group->images.row)};
        vpatch patch;
        gather_pairs(rows, offsets, patch.at);
        const vreal sample = interpolate_finite(patch, weights);
        store_samples(samples, 0, (vu8)sample, 1, false);
        total += sample;
        prefetch_bytes(pixels, group->sweep);
        if (!lone && run->prefetches_points)
            prefetch_patches(rows, 0, narrow + SCATTERED_LEAD, 1);
        pixels += group->images.channel;
        samples += group->out.channel;
    }
    return total;
}

/* A stacked patch is four neighbouring values, which mostly lie in one cache line. */
INLINE vreal blend_stacked(const forward_run *run, real *samples, const int32_t *narrow,
                           vpatch weights) {
    int64_t offsets[LANES];
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        offsets[lane] = narrow[lane];
        prefetch(run->group.pixels, narrow[lane + SCATTERED_LEAD]);
    }
    vreal pixels[2][CHANNEL_GROUP];
    gather_row(pixels, run->group.pixels, offsets, 2);
    const vpatch patch = {{{pixels[0][0], pixels[1][0]}, {pixels[0][1], pixels[1][1]}}};
    const vreal sample = interpolate_finite(patch, weights);
    store_samples(samples, 0, (vu8)sample, 1, false);
    return sample;
}

/* Stores the results of blend.h, which are `width` channels from channel `first` on. */
INLINE void store_blended(const forward_run *run, real *samples, vu8 *values, int64_t first,
                          int width, int depth, bool planar) {
    const plane_group *group = &run->group;
    if (planar) {
        transpose_segments(values, width == 2 ? 2 : SEGMENT_LANES, SEGMENT_LANES);
        UNROLL
        for (int c = 0; c < width; c++)
            if (first + c < group->channels)
                store_samples(samples + (first + c) * group->out.channel, 0, values[c], 1, false);
    } else if (depth == ANY_DEPTH) {
        UNROLL
        for (int k = 0; k < SEGMENT_LANES; k++) {
            segment parts[SEGMENTS];
            seg_split(parts, values[k]);
            UNROLL
            for (int part = 0; part < SEGMENTS; part++)
                seg_store(samples + (part * SEGMENT_LANES + k) * group->out.column + first,
                          parts[part]);
        }
    } else {
        if (depth == 3)
            close_up_triples(values);
        UNROLL
        for (int k = 0; k < depth; k++)
            store_samples(samples, k, pick_transposed(values, depth, SEGMENTS, k), depth,
                          run->stream);
    }
}

/* Takes the channels a segment at a time. The last segment may overlap the one before. */
INLINE vreal blend_channels(forward_run *run, real *samples, const int32_t *offsets, vpatch weights,
                            int depth, bool planar) {
    const plane_group *group = &run->group;
    const real *const rows[] = {group->pixels, opaque(group->pixels + group->images.row)};
    const int width = depth ? depth : SEGMENT_LANES;
    const bool pairs = width == 2 && SEGMENT_LANES == 4;
    const int vectors = pairs ? 2 : SEGMENT_LANES;
    prefetch_pixels(run, rows, offsets, depth);
    vreal total = splat(-(real)0);
    for (int64_t next = 0; next < (depth ? depth : group->channels); next += width) {
        const int64_t first = depth ? 0 : om_min(next, run->depth - width);
        vu8 values[SEGMENT_LANES];
        if (pairs)
            blend_pairs(values, rows, offsets, weights);
        else
            blend_pixels(values, (const real *const[]){rows[0] + first, rows[1] + first},
                         depth ? depth : group->images.column, depth == 3, offsets, weights);
        UNROLL
        for (int k = 0; k < vectors; k++)
            total += (vreal)values[k];
        store_blended(run, samples, values, first, width, depth, planar);
    }
    return total;
}

/* `planar` describes the samples. */
INLINE bool blend_span(forward_run run, const span_places *places, int depth, bool planar) {
    const int64_t column = planar ? 1 : depth ? depth : run.group.out.column;
    vreal total = splat(0);
    for (int64_t k = 0; k < run.count; k += LANES) {
        real *samples = run.group.samples + first_of_vector(k, run.count) * column;
        const vpatch weights = weights_of_places(places, k);
        const int32_t *offsets = places->offsets + k;
        if (depth == STACKED)
            total += blend_stacked(&run, samples, offsets, weights);
        else if (depth == PLANES || depth == LONE_PLANE)
            total += blend_planes(&run, samples, offsets, weights, depth == LONE_PLANE);
        else
            total += blend_channels(&run, samples, offsets, weights, depth, planar);
    }
    return is_finite(total);
}

typedef bool forward_fn(const forward_run *run, const span_places *places);

#define FORWARD(name, depth, planar)                                        \
    NOINLINE bool name(const forward_run *run, const span_places *places) { \
        return blend_span(*run, places, depth, planar);                     \
    }

FORWARD(lone_plane, LONE_PLANE, true)
FORWARD(some_planes, PLANES, true)
FORWARD(stacked_plane, STACKED, true)
FORWARD(any_to_any, ANY_DEPTH, false)
FORWARD(any_to_planes, ANY_DEPTH, true)
FORWARD(two_to_two, 2, false)
FORWARD(two_to_planes, 2, true)
#if REAL_BYTES == 4
FORWARD(three_to_three, 3, false)
FORWARD(three_to_planes, 3, true)
FORWARD(four_to_four, 4, false)
FORWARD(four_to_planes, 4, true)
#endif

INLINE forward_fn *choose_planes(const forward_run *run) {
    const bool prefetches_more = run->drift.sparse || run->group.advance || run->prefetches_points;
    return run->group.channels == 1 && !prefetches_more ? lone_plane : some_planes;
}

/* For images whose channels lie side by side. */
INLINE forward_fn *choose_blend(const forward_run *run) {
    static forward_fn *const dense[][2] = {
        [2] = {two_to_two, two_to_planes},
#if REAL_BYTES == 4
        [3] = {three_to_three, three_to_planes},
        [4] = {four_to_four, four_to_planes},
#endif
    };
    const bool planar = run->group.out.column == 1;
    if (run->depth <= SEGMENT_LANES && run->group.images.column == run->depth &&
        (planar || run->group.out.column == run->depth))
        return dense[run->depth][planar];
    OM_ASSERT(run->depth >= SEGMENT_LANES);
    return planar ? any_to_planes : any_to_any;
}

/* Returns whether the samples are right. */
NOINLINE bool sample_unmasked(const sample_job *job, const sample_part *part,
                              const side_map maps[2], const spatial_span *span) {
    const sample_problem *problem = &job->problem;
    const point_run grid = points_of(&problem->grid, span);
    const bool planar = !part->packed_x && !job->interleaved;
    const int64_t end = part->channels.end;
    span_places places;
    forward_run run; /* clearing it would cost as much as several vectors of points */
    run.count = span->count;
    run.depth = PLANES;
    run.drift = (grid_drift){0};
    run.prefetches_points = job->prefetches_points;
    int64_t column = 0; /* the stride for which the places were last found */
    for (int64_t channel = part->channels.first; channel < end; channel += run.group.channels) {
        run.group = group_at(job, &problem->x, &job->x_sweep, span, channel, end);
        if (job->interleaved)
            run.depth = run.group.channels = problem->channels;
        if (part->packed_x) {
            run.depth = packed_depth(run.group.channels);
            run.group.pixels = group_start(job, part, part->packed_x, channel);
            run.group.images =
                (spatial_view){.row = problem->width * run.depth, .column = run.depth};
            run.group.advance = 0;
        }
        if (channel == part->channels.first || run.group.images.column != column) {
            column = run.group.images.column;
            const plane_map plane = {run.group.images.row, column, true};
            find_places(&places, maps, &plane, grid, span->count, problem->padding);
            run.drift = find_drift(job, maps, plane, grid, span);
        }
        /* Only whole, aligned vectors can be streamed. */
        run.stream =
            job->stream && ((uintptr_t)run.group.samples / REAL_BYTES | span->count) % LANES == 0;
        forward_fn *blend = planar                   ? choose_planes(&run)
                            : problem->channels == 1 ? stacked_plane
                                                     : choose_blend(&run);
        if (!blend(&run, &places))
            return false;
    }
    return true;
}

#endif
