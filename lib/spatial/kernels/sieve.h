/* Where points that miss the image are mixed among the others, a span is sieved: the others move
 * to a stage, on which the usual kernels find no idle lanes. */
#ifndef OM_SPATIAL_SIEVE_H
#define OM_SPATIAL_SIEVE_H

#include "simd/compress.h"
#include "spatial/kernels/taps.h"

enum { STAGE_ROW = SAMPLE_SPAN + LANES, SIEVED_CHANNELS = 4 };

typedef struct span_sieve {
    _Alignas(VEC_BYTES) real grid[2][STAGE_ROW], samples[SIEVED_CHANNELS][STAGE_ROW];
    uint64_t kept[SPAN_WORDS]; /* a bit for each point */
    sample_job job;            /* with the stage for a grid, samples and grad_grid */
} span_sieve;

INLINE bool may_sieve(const sample_job *job) {
    const sample_problem *problem = &job->problem;
    return job->walk.length >= SAMPLE_SPAN && problem->padding == OM_PADDING_ZEROS &&
           problem->channels <= SIEVED_CHANNELS && problem->samples.column == 1;
}

INLINE void start_sieve(span_sieve *sieve, const sample_job *job) {
    sieve->job = *job;
    sieve->job.rows_ahead = 0;
    sieve->job.x_sweep = sieve->job.grad_x_sweep = (image_sweep){0};
    sample_problem *problem = &sieve->job.problem;
    problem->grid = problem->grad_grid = (spatial_view){sieve->grid, 0, STAGE_ROW, 0, 1};
    problem->samples = (spatial_view){sieve->samples, 0, STAGE_ROW, 0, 1};
}

/* Beyond this a coordinate is more than a pixel outside, with room for rounding. */
INLINE vreal reach_of(const side_map *map) {
    return splat(1 + (real)1.01 / map->scale + 16 * REAL_EPSILON);
}

INLINE uint64_t keep_points(point_run grid, int64_t first, vpoint reach) {
    uint64_t kept = 0;
    UNROLL
    for (int k = 0; k < WORD_POINTS; k += LANES) {
        const vpoint points = load_points(grid, first + k, LANES);
        const vbits x = (vbits)(flip_sign(points.x, points.x) - reach.x);
        const vbits y = (vbits)(flip_sign(points.y, points.y) - reach.y);
        kept |= (uint64_t)sign_bits((vreal)(x & y)) << k;
    }
    return kept;
}

typedef void sieved_fn(real *stage, point_run run, int64_t first, unsigned kept);

/* Calls `move` on each vector of the span, with its place on the stage. Returns the place after. */
INLINE real *visit_sieved(const span_sieve *sieve, real *stage, point_run run, sieved_fn *move) {
    for (int64_t word = 0; word < SPAN_WORDS; word++) {
        uint64_t left = sieve->kept[word];
        _Pragma("GCC unroll 4") for (int k = 0; k < WORD_POINTS; k += LANES, left >>= LANES) {
            const unsigned kept = left % (1U << LANES);
            move(stage, run, word * WORD_POINTS + k, kept);
            stage += __builtin_popcount(kept);
        }
    }
    return stage;
}

INLINE void stage_points(real *stage, point_run grid, int64_t first, unsigned kept) {
    const vpoint points = load_points(grid, first, LANES);
    prefetch_points(grid, first + 2 * SAMPLE_SPAN);
    store_dense(stage, compress(points.x, kept), LANES);
    store_dense(stage + STAGE_ROW, compress(points.y, kept), LANES);
}

INLINE void unstage_points(real *stage, point_run grid, int64_t first, unsigned kept) {
    const vpoint points = {expand(load_dense(stage, LANES), kept),
                           expand(load_dense(stage + STAGE_ROW, LANES), kept)};
    prefetch_points(grid, first + 2 * SAMPLE_SPAN);
    store_points(grid, first, points, LANES, false);
}

INLINE void stage_values(real *stage, point_run from, int64_t first, unsigned kept) {
    prefetch(from.start, first + 2 * SAMPLE_SPAN);
    store_dense(stage, compress(load_dense(from.start + first, LANES), kept), LANES);
}

INLINE void unstage_values(real *stage, point_run to, int64_t first, unsigned kept) {
    prefetch(to.start, first + 2 * SAMPLE_SPAN);
    store_dense(to.start + first, expand(load_dense(stage, LANES), kept), LANES);
}

/* The first points decide: a smooth grid crosses an edge only now and then. */
INLINE int64_t sieve_run(span_sieve *sieve, point_run grid, const side_map maps[2]) {
    enum { MIN_CROSSINGS = 12 };
    const vpoint reach = {reach_of(&maps[0]), reach_of(&maps[1])};
    for (int64_t word = 0; word < SPAN_WORDS; word++) {
        const uint64_t kept = sieve->kept[word] = keep_points(grid, word * WORD_POINTS, reach);
        if (word == 0 && __builtin_popcountll(kept ^ kept >> 1) < MIN_CROSSINGS)
            return 0;
    }
    real *end = visit_sieved(sieve, sieve->grid[0], grid, stage_points);
    store_points((point_run){end, 1, STAGE_ROW}, 0, (vpoint){splat(NAN), splat(NAN)}, LANES, false);
    return om_round_up(end - sieve->grid[0], LANES);
}

/* Returns how many points are on the stage, with misses up to a whole vector; 0 if the span is
 * better left as it is. */
OUTLINE int64_t sieve_grid(span_sieve *sieve, const sample_job *job, const side_map maps[2],
                           const spatial_span *span) {
    const point_run grid = points_of(&job->problem.grid, span);
    if (span->count < SAMPLE_SPAN)
        return 0;
    if (grid.stride == 1)
        return sieve_run(sieve, (point_run){grid.start, 1, grid.to_y}, maps);
    return is_interleaved(grid) ? sieve_run(sieve, (point_run){grid.start, 2, 1}, maps) : 0;
}

OUTLINE void stage_samples(span_sieve *sieve, const spatial_view *samples, const spatial_span *span,
                           spatial_range channels) {
    for (int64_t c = channels.first; c < channels.end; c++) {
        const point_run from = {.start = span_start(samples, span, c)};
        store_dense(visit_sieved(sieve, sieve->samples[c], from, stage_values), splat(0), LANES);
    }
}

OUTLINE void unstage_samples(span_sieve *sieve, const spatial_view *samples,
                             const spatial_span *span, spatial_range channels) {
    for (int64_t c = channels.first; c < channels.end; c++)
        visit_sieved(sieve, sieve->samples[c], (point_run){.start = span_start(samples, span, c)},
                     unstage_values);
}

OUTLINE void unstage_grid(span_sieve *sieve, point_run grid) {
    if (grid.stride == 1)
        visit_sieved(sieve, sieve->grid[0], (point_run){grid.start, 1, grid.to_y}, unstage_points);
    else
        visit_sieved(sieve, sieve->grid[0], grid, unstage_points);
}

#endif
