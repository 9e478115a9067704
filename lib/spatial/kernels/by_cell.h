/* Sampling cells, with points in the lanes. The arithmetic is that of by_plane.h, and so are the
 * results. */
#ifndef OM_SPATIAL_BY_CELL_H
#define OM_SPATIAL_BY_CELL_H

#include "spatial/kernels/cells.h"
#include "spatial/kernels/taps.h"

/* The cells of up to CHANNEL_GROUP planes, and a span of their samples. */
typedef struct cell_group {
    real *cells;
    int64_t width;
    plane_runs samples;
} cell_group;

INLINE cell_group cell_group_at(const sample_job *job, const sample_part *part, void *cells,
                                const spatial_span *span, int64_t channel) {
    const spatial_view *samples = &job->problem.samples;
    return (cell_group){group_cells(job, part, cells, channel),
                        job->problem.width,
                        {span_start(samples, span, channel), samples->channel,
                         om_min(part->channels.end - channel, CHANNEL_GROUP), span->count}};
}

/* Lane k of values[j] is value j of the segment at from + offsets[k]. */
INLINE void gather_segments(vu8 values[SEGMENT_LANES], const real *from, const int64_t *offsets) {
    UNROLL
    for (int k = 0; k < SEGMENT_LANES; k++) {
#if defined(OM_TARGET_AVX2)
        /* AMD blends four times as fast as it inserts. */
        values[k] = (vu8)_mm256_blend_epi32(
            _mm256_zextsi128_si256((__m128i)seg_load(from + offsets[k])),
            (__m256i)seg_broadcast(from + offsets[SEGMENT_LANES + k]), 0xf0);
#else
        segment parts[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = seg_load(from + offsets[part * SEGMENT_LANES + k]);
        values[k] = seg_join(parts);
#endif
    }
    transpose_segments(values, SEGMENT_LANES, SEGMENT_LANES);
}

/* Gives one row of the patches: [column][channel]. */
INLINE void gather_row(vreal pixels[2][CHANNEL_GROUP], const real *row, const int64_t *offsets,
                       int cell) {
    UNROLL
    for (int first = 0; first < 2 * cell; first += SEGMENT_LANES) {
        vu8 values[SEGMENT_LANES];
        gather_segments(values, row + first, offsets);
        UNROLL
        for (int k = 0; k < SEGMENT_LANES; k++)
            pixels[(first + k) / cell][(first + k) % cell] = (vreal)values[k];
    }
}

/* As visit_points() on whole vectors, but a row at a time, or four channels would not fit the
 * registers. */
INLINE vreal visit_cells(cell_group group, const span_taps *taps, int64_t end, int channels,
                         bool backward, vpoint *sums) {
    const int cell = cell_length(channels);
    const real *const rows[] = {group.cells, opaque(group.cells + group.width * cell)};
    const int points_per_line = OM_CACHE_LINE / REAL_BYTES / cell;
    const int64_t onward = taps->drift.onward * cell;
    vreal total = splat(0);
    for (int64_t k = 0, v = 0; k < end; k += LANES, v++) {
        int64_t offsets[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            offsets[lane] = offset_of(taps, k + lane, true) * cell;
        UNROLL
        for (int lane = 0; lane < LANES; lane += points_per_line)
            prefetch(rows[1], onward + offsets[lane]);
        const vweights weights = weights_of_vector(taps, v);
        vpatch sum = {0};
        vreal upper[CHANNEL_GROUP];
        UNROLL
        for (int row = 0; row < 2; row++) {
            vreal pixels[2][CHANNEL_GROUP];
            gather_row(pixels, rows[row], offsets, cell);
            const vreal products[] = {weights.row[row] * weights.column[0],
                                      weights.row[row] * weights.column[1]};
            UNROLL
            for (int c = 0; c < channels; c++) {
                real *samples = group.samples.start + c * group.samples.stride + k;
                if (row == 0)
                    prefetch(samples, 2 * SAMPLE_SPAN);
                if (backward) {
                    const vreal grad = load_dense(samples, LANES);
                    sum.at[row][0] = real_fma(grad, pixels[0][c], sum.at[row][0]);
                    sum.at[row][1] = real_fma(grad, pixels[1][c], sum.at[row][1]);
                } else if (row == 0) {
                    upper[c] = weigh_row(pixels[0][c], pixels[1][c], products);
                } else {
                    const vreal sample = upper[c] + weigh_row(pixels[0][c], pixels[1][c], products);
                    store_dense(samples, sample, LANES);
                    total += sample;
                }
            }
        }
        if (backward)
            add_steps(&sums[v], sum, weights);
    }
    return total;
}

INLINE vreal visit_any_cells(const cell_group *group, const span_taps *taps, int64_t end,
                             bool backward, vpoint *sums) {
    switch (group->samples.channels) {
    case 1:
        return visit_cells(*group, taps, end, 1, backward, sums);
    case 2:
        return visit_cells(*group, taps, end, 2, backward, sums);
    case 3:
        return visit_cells(*group, taps, end, 3, backward, sums);
    default:
        return visit_cells(*group, taps, end, CHANNEL_GROUP, backward, sums);
    }
}

/* Returns whether the samples are finite, and so hold. */
OUTLINE bool sample_cells(const cell_group *group, const span_taps *taps, int64_t end) {
    return is_finite(visit_any_cells(group, taps, end, false, NULL));
}

OUTLINE void differentiate_cells(const cell_group *group, const span_taps *taps, int64_t end,
                                 vpoint *sums) {
    visit_any_cells(group, taps, end, true, sums);
}

#endif
