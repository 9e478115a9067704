/* Stream compaction of a span's points, for padding with zeros.
 *
 * A point that misses the image has the sample 0 and no gradient, but it occupies a lane like any
 * other. Where many such points are mixed among the rest, as in a random grid, the rest are first
 * compressed into a dense buffer. The ordinary kernels run on that shorter span, and their results
 * are then expanded to their places, with zeros in between:
 *
 *     points        a . b c . . d . e . . f        . misses the image
 *     kept          1 0 1 1 0 0 1 0 1 0 0 1
 *     compressed    a b c d e f . .                padded to whole vectors with NaN, which misses
 *     samples       A B C D E F 0 0                from the ordinary kernels
 *     expanded      A 0 B C 0 0 D 0 E 0 0 F
 *
 * The backward pass compresses the samples' gradients with the points, and expands the grid's
 * gradient. sample.h calls these steps. */
#ifndef OM_SPATIAL_KERNELS_COMPACTION_H
#define OM_SPATIAL_KERNELS_COMPACTION_H

#include "simd/compress.h"
#include "spatial/kernels/taps.h"

enum {
    /* Whole vectors are stored, so the last one may reach past the last point. */
    BUFFER_LENGTH = SAMPLE_SPAN + LANES,
    /* Each channel has to be compressed or expanded too. */
    MAX_COMPACTED_CHANNELS = 4,
    /* A span is compacted if its first 64 points change between kept and dropped at least this
     * often. A smooth grid crosses the image's edge only now and then, and is left alone. */
    MIN_CROSSINGS = 12,
};

typedef struct compacted_span {
    _Alignas(VEC_BYTES) real grid[2][BUFFER_LENGTH], samples[MAX_COMPACTED_CHANNELS][BUFFER_LENGTH];
    uint64_t kept[SPAN_WORDS]; /* one bit per point */
    sample_job job;            /* the job, with these buffers as its grid, samples and grad_grid */
} compacted_span;

INLINE bool may_compact(const sample_job *job) {
    const sample_problem *problem = &job->problem;
    return job->walk.length >= SAMPLE_SPAN && problem->padding == OM_PADDING_ZEROS &&
           problem->channels <= MAX_COMPACTED_CHANNELS && problem->samples.column == 1;
}

INLINE void start_compaction(compacted_span *compacted, const sample_job *job) {
    compacted->job = *job;
    compacted->job.rows_ahead = 0;
    compacted->job.stream = false;
    compacted->job.x_sweep = compacted->job.grad_x_sweep = (image_sweep){0};
    sample_problem *problem = &compacted->job.problem;
    problem->grid = problem->grad_grid = (spatial_view){compacted->grid, 0, BUFFER_LENGTH, 0, 1};
    problem->samples = (spatial_view){compacted->samples, 0, BUFFER_LENGTH, 0, 1};
}

/* A coordinate of magnitude above 1 + 1 / scale is more than one pixel outside the image. The bound
 * adds a margin for rounding, since keeping a point that misses does no harm. */
INLINE vreal bound_of(const side_map *map) {
    const real pixels = (real)1.01, rounding = 16 * REAL_EPSILON;
    return splat(1 + pixels / map->scale + rounding);
}

/* Returns the mask of the 64 points from `first` on that have |x| < bound.x and |y| < bound.y.
 * flip_sign(a, a) is |a|, and |a| - bound has its sign bit set if |a| is the smaller. So the sign
 * bit of the AND of the two differences is the answer. A NaN coordinate is dropped too. */
INLINE uint64_t find_kept(point_run grid, int64_t first, vpoint bound) {
    uint64_t kept = 0;
    UNROLL
    for (int k = 0; k < WORD_POINTS; k += LANES) {
        const vpoint points = load_whole_points(grid, first + k);
        const vbits x = (vbits)(flip_sign(points.x, points.x) - bound.x);
        const vbits y = (vbits)(flip_sign(points.y, points.y) - bound.y);
        kept |= (uint64_t)sign_bits((vreal)(x & y)) << k;
    }
    return kept;
}

typedef void move_fn(real *buffer, point_run run, int64_t first, unsigned kept);

/* Calls `move` on each vector of the span, with the place in the buffer of that vector's kept
 * points. Returns the place after the last. */
INLINE real *for_each_vector(const compacted_span *compacted, real *buffer, point_run run,
                             move_fn *move) {
    for (int64_t word = 0; word < SPAN_WORDS; word++) {
        uint64_t left = compacted->kept[word];
        _Pragma("GCC unroll 4") for (int k = 0; k < WORD_POINTS; k += LANES, left >>= LANES) {
            const unsigned kept = left % (1U << LANES);
            move(buffer, run, word * WORD_POINTS + k, kept);
            buffer += __builtin_popcount(kept);
        }
    }
    return buffer;
}

INLINE void compress_points(real *buffer, point_run grid, int64_t first, unsigned kept) {
    const vpoint points = load_whole_points(grid, first);
    prefetch_points(grid, first + POINTS_AHEAD);
    store_dense(buffer, compress(points.x, kept), LANES);
    store_dense(buffer + BUFFER_LENGTH, compress(points.y, kept), LANES);
}

INLINE void expand_points(real *buffer, point_run grid, int64_t first, unsigned kept) {
    const vpoint points = {expand(load_dense(buffer, LANES), kept),
                           expand(load_dense(buffer + BUFFER_LENGTH, LANES), kept)};
    prefetch_points(grid, first + POINTS_AHEAD);
    store_points(grid, first, points, LANES, false);
}

INLINE void compress_values(real *buffer, point_run from, int64_t first, unsigned kept) {
    prefetch(from.start, first + POINTS_AHEAD);
    store_dense(buffer, compress(load_dense(from.start + first, LANES), kept), LANES);
}

INLINE void expand_values(real *buffer, point_run to, int64_t first, unsigned kept) {
    prefetch(to.start, first + POINTS_AHEAD);
    store_dense(to.start + first, expand(load_dense(buffer, LANES), kept), LANES);
}

/* Bit k of kept ^ kept >> 1 is set where points k and k + 1 differ, so it counts the crossings. */
INLINE int64_t compact_points(compacted_span *compacted, point_run grid, const side_map maps[2]) {
    const vpoint bound = {bound_of(&maps[0]), bound_of(&maps[1])};
    for (int64_t word = 0; word < SPAN_WORDS; word++) {
        const uint64_t kept = compacted->kept[word] = find_kept(grid, word * WORD_POINTS, bound);
        if (word == 0 && __builtin_popcountll(kept ^ kept >> 1) < MIN_CROSSINGS)
            return 0;
    }
    real *end = for_each_vector(compacted, compacted->grid[0], grid, compress_points);
    store_points((point_run){end, 1, BUFFER_LENGTH}, 0, (vpoint){splat(NAN), splat(NAN)}, LANES,
                 false);
    return om_round_up(end - compacted->grid[0], LANES);
}

/* Compresses the points of a span into the buffer. Returns their number, rounded up to whole
 * vectors, or 0 if the span is to be sampled as it is. */
NOINLINE int64_t compact_grid(compacted_span *compacted, const sample_job *job,
                              const side_map maps[2], const spatial_span *span) {
    const point_run grid = points_of(&job->problem.grid, span);
    if (span->count < SAMPLE_SPAN)
        return 0;
    if (grid.stride == 1)
        return compact_points(compacted, (point_run){grid.start, 1, grid.to_y}, maps);
    return is_interleaved(grid) ? compact_points(compacted, (point_run){grid.start, 2, 1}, maps)
                                : 0;
}

NOINLINE void compress_samples(compacted_span *compacted, const spatial_view *samples,
                               const spatial_span *span, spatial_range channels) {
    OM_ASSERT(channels.end <= MAX_COMPACTED_CHANNELS && samples->column == 1);
    OM_ASSERT(span->count == SAMPLE_SPAN);
    for (int64_t c = channels.first; c < channels.end; c++) {
        const point_run from = {.start = span_start(samples, span, c)};
        store_dense(for_each_vector(compacted, compacted->samples[c], from, compress_values),
                    splat(0), LANES);
    }
}

NOINLINE void expand_samples(compacted_span *compacted, const spatial_view *samples,
                             const spatial_span *span, spatial_range channels) {
    OM_ASSERT(channels.end <= MAX_COMPACTED_CHANNELS && samples->column == 1);
    OM_ASSERT(span->count == SAMPLE_SPAN);
    for (int64_t c = channels.first; c < channels.end; c++)
        for_each_vector(compacted, compacted->samples[c],
                        (point_run){.start = span_start(samples, span, c)}, expand_values);
}

/* Expands the grid's gradient, which the kernels have written over the compressed points. */
NOINLINE void expand_grid(compacted_span *compacted, point_run grid) {
    if (grid.stride == 1)
        for_each_vector(compacted, compacted->grid[0], (point_run){grid.start, 1, grid.to_y},
                        expand_points);
    else
        for_each_vector(compacted, compacted->grid[0], grid, expand_points);
}

#endif
