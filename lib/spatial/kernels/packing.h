/* Packs a group of up to four planes so that the channels of each pixel lie side by side, and
 * unpacks it again. One load or store then serves several channels, and a patch lies in two cache
 * lines instead of two per channel. The depth is the number of values per packed pixel, 2 or 4:
 *
 *     planes   r0 r1 r2 ...   g0 g1 g2 ...   b0 b1 b2 ...
 *     packed   r0 g0 b0 b0   r1 g1 b1 b1   r2 g2 b2 b2 ...      spare places repeat a channel
 *
 * A segment is 16 bytes of a vector. The transposition is done within segments first, and then on
 * whole segments. */
#ifndef OM_SPATIAL_KERNELS_PACKING_H
#define OM_SPATIAL_KERNELS_PACKING_H

#include "simd/zip.h"
#include "spatial/kernels/access.h"

/* Within each segment, takes `count` vectors as a matrix of 2 or 4 `rows`, and transposes it. */
INLINE void transpose_segments(vu8 *vectors, int count, int rows) {
    seg_zip_rounds(vectors, count, REAL_BYTES, rows / 2);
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

/* Packs one vector of pixels. Returns the sum of the channels. */
INLINE vreal pack_vector(real *packed, plane_runs planes, int64_t first, int64_t count, int depth) {
    vu8 values[CHANNEL_GROUP];
    UNROLL
    for (int c = 0; c < depth; c++) {
        const real *from = planes.start + om_min(c, planes.channels - 1) * planes.stride + first;
        prefetch(from, POINTS_AHEAD);
        values[c] = (vu8)load_dense(from, count);
    }
    vreal total = (vreal)values[0] + (vreal)values[1];
    if (depth > 2)
        total += (vreal)values[2] + (vreal)values[3];
    transpose_segments(values, depth, depth);
    UNROLL
    for (int k = 0; k < depth; k++)
        vec_store(packed + first * depth + k * LANES, pick_transposed(values, depth, SEGMENTS, k));
    return total;
}

INLINE vreal pack_planes(real *packed, plane_runs planes, int depth) {
    vreal total = splat(0);
    int64_t k = 0;
    for (; k + LANES <= planes.length; k += LANES)
        total += pack_vector(packed, planes, k, LANES, depth);
    if (k < planes.length)
        total += pack_vector(packed, planes, k, planes.length - k, depth);
    return total;
}

/* Packs the planes, padded to a whole vector of pixels. The sum that it returns is finite only if
 * all the values are. */
NOINLINE vreal pack_runs(real *packed, const plane_runs *planes) {
    OM_ASSERT(planes->channels >= 1 && planes->channels <= CHANNEL_GROUP);
    if (packed_depth(planes->channels) == 2)
        return pack_planes(packed, *planes, 2);
    return pack_planes(packed, *planes, CHANNEL_GROUP);
}

INLINE void unpack_vector(plane_runs planes, const real *packed, int64_t first, int64_t count,
                          int depth) {
    vu8 loaded[CHANNEL_GROUP], values[CHANNEL_GROUP];
    UNROLL
    for (int k = 0; k < depth; k++)
        loaded[k] = vec_load(packed + first * depth + k * LANES);
    UNROLL
    for (int k = 0; k < depth; k++)
        values[k] = pick_transposed(loaded, SEGMENTS, depth, k);
    transpose_segments(values, depth, SEGMENT_LANES);
    UNROLL
    for (int c = 0; c < depth; c++)
        if (c < planes.channels) {
            prefetch(planes.start, c * planes.stride + first + POINTS_AHEAD);
            store_dense(planes.start + c * planes.stride + first, (vreal)values[c], count);
        }
}

INLINE void unpack_planes(plane_runs planes, const real *packed, int depth) {
    int64_t k = 0;
    for (; k + LANES <= planes.length; k += LANES)
        unpack_vector(planes, packed, k, LANES, depth);
    if (k < planes.length)
        unpack_vector(planes, packed, k, planes.length - k, depth);
}

/* Where the group that starts at `channel` lies in a part's packed memory. */
INLINE real *group_start(const sample_job *job, const sample_part *part, void *packed,
                         int64_t channel) {
    return (real *)packed + (channel - part->channels.first) * job->packed_plane;
}

INLINE plane_runs group_runs(const sample_job *job, const sample_part *part,
                             const spatial_view *images, int64_t channel) {
    const int64_t image = part->spans.first / job->walk.per_image;
    return (plane_runs){plane_start(images, image, channel) + part->rows.first * images->row,
                        images->channel, om_min(part->channels.end - channel, CHANNEL_GROUP),
                        (part->rows.end - part->rows.first) * images->row};
}

/* With `stacks`, the one plane's second channel is the row below. */
static void pack_x(const sample_job *job, const sample_part *part, bool stacks) {
    for (int64_t c = part->channels.first; c < part->channels.end; c += CHANNEL_GROUP) {
        plane_runs planes = group_runs(job, part, &job->problem.x, c);
        if (stacks)
            planes = (plane_runs){planes.start, job->problem.width, 2,
                                  planes.length - job->problem.width};
        pack_runs(group_start(job, part, part->packed_x, c), &planes);
    }
}

INLINE real *first_packed_row(const sample_job *job, const sample_part *part, int64_t channel) {
    return group_start(job, part, part->packed_grad_x, channel) +
           part->rows.first * job->problem.width * packed_depth(part->channels.end - channel);
}

static void clear_packed_grad_x(const sample_job *job, const sample_part *part) {
    for (int64_t c = part->channels.first; c < part->channels.end; c += CHANNEL_GROUP) {
        const plane_runs planes = group_runs(job, part, &job->problem.grad_x, c);
        memset(first_packed_row(job, part, c), 0,
               (size_t)(planes.length * packed_depth(planes.channels)) * REAL_BYTES);
    }
}

static void unpack_grad_x(const sample_job *job, const sample_part *part) {
    for (int64_t c = part->channels.first; c < part->channels.end; c += CHANNEL_GROUP) {
        const plane_runs planes = group_runs(job, part, &job->problem.grad_x, c);
        const real *packed = first_packed_row(job, part, c);
        if (packed_depth(planes.channels) == 2)
            unpack_planes(planes, packed, 2);
        else
            unpack_planes(planes, packed, CHANNEL_GROUP);
    }
}

#endif
