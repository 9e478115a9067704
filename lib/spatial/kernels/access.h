/* Loads and stores of up to one vector of values or points, at any stride, and prefetching. */
#ifndef OM_SPATIAL_KERNELS_ACCESS_H
#define OM_SPATIAL_KERNELS_ACCESS_H

#include "core/assert.h"
#include "cpu/caches.h"
#include "simd/either_float.h"
#include "simd/segments.h"
#include "spatial/kernels/kernels.h"

/* Keeps a cold path out of its caller, or gives a hot loop all the registers. */
#define NOINLINE static __attribute__((noinline))

enum { SEGMENT_LANES = SEGMENT_BYTES / REAL_BYTES };

/* Lane `k` of the segment that holds `lane`. */
#define IN_SEGMENT(lane, k) ((lane) / SEGMENT_LANES * SEGMENT_LANES + (k) % SEGMENT_LANES)

INLINE real *plane_start(const spatial_view *view, int64_t image, int64_t channel) {
    return (real *)view->data + image * view->image + channel * view->channel;
}

INLINE real *span_start(const spatial_view *view, const spatial_span *span, int64_t channel) {
    return plane_start(view, span->image, channel) + span->line * view->row +
           span->first * view->column;
}

NOINLINE vreal load_strided(const real *from, int64_t stride, int64_t count) {
#define STRIDED(lane) from[(lane)*stride]
#define STRIDED_OR_ZERO(lane) (lane) < count ? STRIDED(lane) : 0
    if (count >= LANES)
        return (vreal){EACH_LANE(STRIDED)};
    return (vreal){EACH_LANE(STRIDED_OR_ZERO)};
}

NOINLINE void store_strided(real *to, int64_t stride, vreal values, int64_t count) {
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (lane < count)
            to[lane * stride] = values[lane];
}

/* Here and below, a `count` above LANES means LANES. Lanes past the count load as zero. */
INLINE vreal load_dense(const real *from, int64_t count) {
    if (__builtin_expect(count >= LANES, true))
        return (vreal)vec_load(from);
    return (vreal)vec_load_first(from, (size_t)count * REAL_BYTES);
}

INLINE void store_dense(real *to, vreal values, int64_t count) {
    if (__builtin_expect(count >= LANES, true))
        vec_store(to, (vu8)values);
    else
        vec_store_first(to, (vu8)values, (size_t)count * REAL_BYTES);
}

/* Only a whole, aligned vector can be streamed. */
INLINE void store_or_stream(real *to, vreal values, int64_t count, bool stream) {
    if (stream && count >= LANES && (uintptr_t)to % VEC_BYTES == 0)
        vec_stream(to, (vu8)values);
    else
        store_dense(to, values, count);
}

INLINE vreal load_values(const real *from, int64_t stride, int64_t count) {
    if (__builtin_expect(stride == 1, true))
        return load_dense(from, count);
    return load_strided(from, stride, count);
}

INLINE void store_values(real *to, int64_t stride, vreal values, int64_t count) {
    if (__builtin_expect(stride == 1, true))
        store_dense(to, values, count);
    else
        store_strided(to, stride, values, count);
}

/* Kernels visit many streams in short bursts, which hardware prefetchers follow badly. The address
 * may lie outside the tensor, hence the integer arithmetic. */
INLINE void prefetch(const real *base, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset * REAL_BYTES));
}

/* Hides a pointer's origin from the compiler, which would otherwise spend a register and an
 * addition on each address derived from it. */
INLINE real *opaque(const real *pointer) {
    __asm__("" : "+r"(pointer));
    return (real *)pointer;
}

/* An image_sweep in progress: the next cache line to prefetch, and how much is due, in 1 /
 * SWEEP_UNITS bytes. */
typedef struct sweeper {
    uintptr_t line;
    int64_t owed, advance;
} sweeper;

/* Starts at the place that matches the samples of `span`, from `channel` on. */
INLINE sweeper start_sweep(const sample_job *job, const image_sweep *sweep,
                           const spatial_view *images, const spatial_span *span, int64_t channel) {
    const int64_t points = span->line * job->walk.length + span->first;
    const bool planar = images->channel != 1;
    const int64_t samples =
        planar ? points : points * job->problem.channels + channel * span->count;
    const uintptr_t start = (uintptr_t)plane_start(images, span->image, planar ? channel : 0);
    return (sweeper){start + (uintptr_t)(sweep->lead + samples * sweep->advance / SWEEP_UNITS), 0,
                     sweep->advance};
}

INLINE void advance_sweep(sweeper *sweep, int64_t samples) {
    for (sweep->owed += samples * sweep->advance; sweep->owed > 0;
         sweep->owed -= SWEEP_UNITS * OM_CACHE_LINE) {
        __builtin_prefetch((const void *)sweep->line);
        sweep->line += OM_CACHE_LINE;
    }
}

typedef struct vpoint {
    vreal x, y;
} vpoint;

/* A span of a grid: point k has x at start[k * stride], and y `to_y` elements further. */
typedef struct point_run {
    real *start;
    int64_t stride, to_y;
} point_run;

INLINE point_run points_of(const spatial_view *grid, const spatial_span *span) {
    return (point_run){span_start(grid, span, 0), grid->column, grid->channel};
}

INLINE bool is_interleaved(point_run run) {
    return run.stride == 2 && run.to_y == 1;
}

INLINE vpoint load_points(point_run run, int64_t first, int64_t count) {
    const real *from = run.start + first * run.stride;
    vpoint points;
    if (run.stride == 1) {
        points = (vpoint){load_dense(from, count), load_dense(from + run.to_y, count)};
    } else if (is_interleaved(run)) {
        const vreal high =
            2 * count > LANES ? load_dense(from + LANES, 2 * count - LANES) : splat(0);
        unzip(load_dense(from, 2 * count), high, &points.x, &points.y);
    } else {
        points.x = load_strided(from, run.stride, count);
        points.y = load_strided(from + run.to_y, run.stride, count);
    }
    return points;
}

/* A whole vector of points. Interleaved ones are loaded by segments, in such an order that no
 * shuffle has to leave its segment. */
INLINE vpoint load_whole_points(point_run run, int64_t first) {
    if (!is_interleaved(run))
        return load_points(run, first, LANES);
    vreal halves[2];
    UNROLL
    for (int half = 0; half < 2; half++) {
        segment parts[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = seg_load(run.start + 2 * first + (2 * part + half) * SEGMENT_LANES);
        halves[half] = (vreal)seg_join(parts);
    }
#define X_OF(lane) \
    (IN_SEGMENT(lane, 2 * (lane)) + (lane) % SEGMENT_LANES * 2 / SEGMENT_LANES * LANES)
#define Y_OF(lane) (X_OF(lane) + 1)
    return (vpoint){__builtin_shufflevector(halves[0], halves[1], EACH_LANE(X_OF)),
                    __builtin_shufflevector(halves[0], halves[1], EACH_LANE(Y_OF))};
}

INLINE void prefetch_points(point_run run, int64_t first) {
    prefetch(run.start, first * run.stride);
    prefetch(run.start, first * run.stride + (is_interleaved(run) ? LANES : run.to_y));
}

INLINE void store_points(point_run run, int64_t first, vpoint points, int64_t count, bool stream) {
    real *to = run.start + first * run.stride;
    if (run.stride == 1) {
        store_or_stream(to, points.x, count, stream);
        store_or_stream(to + run.to_y, points.y, count, stream);
    } else if (is_interleaved(run)) {
        vreal low, high;
        zip(points.x, points.y, &low, &high);
        store_or_stream(to, low, 2 * count, stream);
        if (2 * count > LANES)
            store_or_stream(to + LANES, high, 2 * count - LANES, stream);
    } else {
        store_strided(to, run.stride, points.x, count);
        store_strided(to + run.to_y, run.stride, points.y, count);
    }
}

#endif
