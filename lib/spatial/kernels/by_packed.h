/* The grid's gradient on images that packing.h has packed, with one point per lane. The arithmetic
 * is that of by_plane.h, and so are the results. */
#ifndef OM_SPATIAL_KERNELS_BY_PACKED_H
#define OM_SPATIAL_KERNELS_BY_PACKED_H

#include "spatial/kernels/packing.h"
#include "spatial/kernels/taps.h"

/* Up to CHANNEL_GROUP packed planes, and a span of their samples. */
typedef struct packed_group {
    real *packed;
    int64_t width;
    plane_runs samples;
} packed_group;

INLINE packed_group packed_group_at(const sample_job *job, const sample_part *part, void *packed,
                                    const spatial_span *span, int64_t channel) {
    const spatial_view *samples = &job->problem.samples;
    return (packed_group){group_start(job, part, packed, channel),
                          job->problem.width,
                          {span_start(samples, span, channel), samples->channel,
                           om_min(part->channels.end - channel, CHANNEL_GROUP), span->count}};
}

/* Loads 16 bytes per point and transposes them: lane k of values[j] is from[offsets[k] + j]. */
INLINE void gather_segments(vu8 values[SEGMENT_LANES], const real *from, const int64_t *offsets) {
    UNROLL
    for (int k = 0; k < SEGMENT_LANES; k++) {
        const char *segments[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            segments[part] = (const char *)(from + offsets[part * SEGMENT_LANES + k]);
        values[k] = seg_load_strided(segments);
    }
    transpose_segments(values, SEGMENT_LANES, SEGMENT_LANES);
}

/* Loads one row of each lane's patch, as pixels[column][channel]. */
INLINE void gather_row(vreal pixels[2][CHANNEL_GROUP], const real *row, const int64_t *offsets,
                       int depth) {
    UNROLL
    for (int first = 0; first < 2 * depth; first += SEGMENT_LANES) {
        vu8 values[SEGMENT_LANES];
        gather_segments(values, row + first, offsets);
        UNROLL
        for (int k = 0; k < SEGMENT_LANES; k++)
            pixels[(first + k) / depth][(first + k) % depth] = (vreal)values[k];
    }
}

/* Does what visit_points in by_plane.h does on whole vectors. It takes the patches a row at a time,
 * because four channels of whole patches would not fit in the registers. */
INLINE void visit_packed(packed_group group, const span_taps *taps, int64_t end, int channels,
                         vpoint *sums) {
    const int depth = packed_depth(channels);
    const real *const rows[] = {group.packed, opaque(group.packed + group.width * depth)};
    const int points_per_line = OM_CACHE_LINE / REAL_BYTES / depth;
    const int64_t onward = taps->drift.onward * depth;
    for (int64_t k = 0, v = 0; k < end; k += LANES, v++) {
        int64_t offsets[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            offsets[lane] = offset_of(taps, k + lane, true) * depth;
        UNROLL
        for (int lane = 0; lane < LANES; lane += points_per_line)
            prefetch(rows[1], onward + offsets[lane]);
        vpatch sum = {0};
        UNROLL
        for (int row = 0; row < 2; row++) {
            vreal pixels[2][CHANNEL_GROUP];
            gather_row(pixels, rows[row], offsets, depth);
            UNROLL
            for (int c = 0; c < channels; c++) {
                real *samples = group.samples.start + c * group.samples.stride + k;
                if (row == 0)
                    prefetch(samples, POINTS_AHEAD);
                const vreal grad = load_dense(samples, LANES);
                sum.at[row][0] = real_fma(grad, pixels[0][c], sum.at[row][0]);
                sum.at[row][1] = real_fma(grad, pixels[1][c], sum.at[row][1]);
            }
        }
        add_differences(&sums[v], sum, weights_of_vector(taps, v));
    }
}

NOINLINE void differentiate_packed(const packed_group *group, const span_taps *taps, int64_t end,
                                   vpoint *sums) {
    OM_ASSERT(taps->small && end % LANES == 0 && end <= taps->count);
    if (group->samples.channels == 1)
        visit_packed(*group, taps, end, 1, sums);
    else if (group->samples.channels == 2)
        visit_packed(*group, taps, end, 2, sums);
    else if (group->samples.channels == 3)
        visit_packed(*group, taps, end, 3, sums);
    else
        visit_packed(*group, taps, end, CHANNEL_GROUP, sums);
}

#endif
