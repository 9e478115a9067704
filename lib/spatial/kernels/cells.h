/* Planes packed into cells: a pixel's values in a group of channels, side by side. One load or
 * store then serves several channels, and a patch lies in two cache lines. */
#ifndef OM_SPATIAL_CELLS_H
#define OM_SPATIAL_CELLS_H

#include "simd/segments.h"
#include "spatial/kernels/access.h"

enum { SEGMENT_LANES = SEGMENT_BYTES / REAL_BYTES };

/* Within each segment, takes `count` vectors as a matrix of 2 or 4 `rows`, and transposes it. */
INLINE void transpose_segments(vu8 *vectors, int count, int rows) {
    UNROLL
    for (int round = 0; round < rows / 2; round++) {
        vu8 zipped[CHANNEL_GROUP];
        UNROLL
        for (int k = 0; k < count; k++)
            zipped[k] = seg_zip(vectors[k / 2], vectors[k / 2 + count / 2], REAL_BYTES, k % 2);
        UNROLL
        for (int k = 0; k < count; k++)
            vectors[k] = zipped[k];
    }
}

/* Vector `index` of the transpose of a matrix of whole segments. */
INLINE vu8 pick_transposed(const vu8 *vectors, int rows, int columns, int index) {
    int sources[SEGMENTS];
    UNROLL
    for (int k = 0; k < SEGMENTS; k++)
        sources[k] = (index * SEGMENTS + k) % rows * columns + (index * SEGMENTS + k) / rows;
    return seg_pick(vectors, sources);
}

/* `length` values of each of some planes, which lie `stride` apart. */
typedef struct plane_runs {
    real *start;
    int64_t stride, channels, length;
} plane_runs;

/* Spare places repeat the last channel. Returns the sum of the channels. */
INLINE vreal pack_vector(real *cells, plane_runs planes, int64_t first, int64_t count, int cell) {
    vu8 values[CHANNEL_GROUP];
    UNROLL
    for (int c = 0; c < cell; c++) {
        const real *from = planes.start + om_min(c, planes.channels - 1) * planes.stride + first;
        prefetch(from, 2 * SAMPLE_SPAN);
        values[c] = (vu8)load_dense(from, count);
    }
    vreal total = (vreal)values[0] + (vreal)values[1];
    if (cell > 2)
        total += (vreal)values[2] + (vreal)values[3];
    transpose_segments(values, cell, cell);
    UNROLL
    for (int k = 0; k < cell; k++)
        vec_store(cells + first * cell + k * LANES, pick_transposed(values, cell, SEGMENTS, k));
    return total;
}

INLINE vreal pack_cells(real *cells, plane_runs planes, int cell) {
    vreal total = splat(0);
    int64_t k = 0;
    for (; k + LANES <= planes.length; k += LANES)
        total += pack_vector(cells, planes, k, LANES, cell);
    if (k < planes.length)
        total += pack_vector(cells, planes, k, planes.length - k, cell);
    return total;
}

/* Fills cells up to a whole vector of pixels. What it returns is finite only if they all are. */
OUTLINE vreal pack_runs(real *cells, const plane_runs *planes) {
    if (cell_length(planes->channels) == 2)
        return pack_cells(cells, *planes, 2);
    return pack_cells(cells, *planes, CHANNEL_GROUP);
}

INLINE void unpack_vector(plane_runs planes, const real *cells, int64_t first, int64_t count,
                          int cell) {
    vu8 packed[CHANNEL_GROUP], values[CHANNEL_GROUP];
    UNROLL
    for (int k = 0; k < cell; k++)
        packed[k] = vec_load(cells + first * cell + k * LANES);
    UNROLL
    for (int k = 0; k < cell; k++)
        values[k] = pick_transposed(packed, SEGMENTS, cell, k);
    transpose_segments(values, cell, SEGMENT_LANES);
    UNROLL
    for (int c = 0; c < cell; c++)
        if (c < planes.channels) {
            prefetch(planes.start, c * planes.stride + first + 2 * SAMPLE_SPAN);
            store_dense(planes.start + c * planes.stride + first, (vreal)values[c], count);
        }
}

INLINE void unpack_cells(plane_runs planes, const real *cells, int cell) {
    int64_t k = 0;
    for (; k + LANES <= planes.length; k += LANES)
        unpack_vector(planes, cells, k, LANES, cell);
    if (k < planes.length)
        unpack_vector(planes, cells, k, planes.length - k, cell);
}

/* The cells of the group that starts at `channel`, given those of a part. */
INLINE real *group_cells(const sample_job *job, const sample_part *part, void *cells,
                         int64_t channel) {
    return (real *)cells + (channel - part->channels.first) * job->cell_plane;
}

INLINE plane_runs group_runs(const sample_job *job, const sample_part *part,
                             const spatial_view *images, int64_t channel) {
    const int64_t image = part->spans.first / job->walk.per_image;
    return (plane_runs){plane_start(images, image, channel) + part->rows.first * images->row,
                        images->channel, om_min(part->channels.end - channel, CHANNEL_GROUP),
                        (part->rows.end - part->rows.first) * images->row};
}

static void pack_x(const sample_job *job, const sample_part *part) {
    for (int64_t c = part->channels.first; c < part->channels.end; c += CHANNEL_GROUP) {
        const plane_runs planes = group_runs(job, part, &job->problem.x, c);
        pack_runs(group_cells(job, part, part->x_cells, c), &planes);
    }
}

INLINE real *first_row_cells(const sample_job *job, const sample_part *part, int64_t channel) {
    return group_cells(job, part, part->grad_x_cells, channel) +
           part->rows.first * job->problem.width * cell_length(part->channels.end - channel);
}

static void clear_grad_x_cells(const sample_job *job, const sample_part *part) {
    for (int64_t c = part->channels.first; c < part->channels.end; c += CHANNEL_GROUP) {
        const plane_runs planes = group_runs(job, part, &job->problem.grad_x, c);
        memset(first_row_cells(job, part, c), 0,
               (size_t)(planes.length * cell_length(planes.channels)) * REAL_BYTES);
    }
}

static void unpack_grad_x(const sample_job *job, const sample_part *part) {
    for (int64_t c = part->channels.first; c < part->channels.end; c += CHANNEL_GROUP) {
        const plane_runs planes = group_runs(job, part, &job->problem.grad_x, c);
        const real *cells = first_row_cells(job, part, c);
        if (cell_length(planes.channels) == 2)
            unpack_cells(planes, cells, 2);
        else
            unpack_cells(planes, cells, CHANNEL_GROUP);
    }
}

#endif
