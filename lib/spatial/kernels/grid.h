/* The grid generators. With (cx, cy) for the centre of a pixel, and (px, py) for its size:
 *
 *     AFFINE            grid  = theta * (cx, cy, 1)
 *     AFFINE_BACKWARD   theta = the sum over all points of grad * (cx, cy, 1)^T
 *     WARP              grid  = (cx, cy) + flow * (px, py)
 *     WARP_BACKWARD     flow  = grad * (px, py)
 *
 * The lanes hold consecutive points, whatever rows they lie in, so short rows fill vectors as well
 * as long ones do. Each lane finds its own row and column from its index. With a width of 3:
 *
 *     index    0 1 2 3 4 5 6 7
 *     row      0 0 0 1 1 1 2 2        floor((index + 0.5) / width)
 *     column   0 1 2 0 1 2 0 1
 */
#ifndef OM_SPATIAL_KERNELS_GRID_H
#define OM_SPATIAL_KERNELS_GRID_H

#include "spatial/kernels/access.h"

enum {
    MIN_SPANS_TO_PRECOMPUTE = 4,  /* fewer do not repay computing the centres beforehand */
    MIN_WIDE_ROW = 4 * LANES,     /* from this width on, most vectors lie within one row */
    MIN_ALIGNED_SPAN = 8 * LANES, /* a shorter span is not worth aligning */
    THETA_TERMS = 6,
    PADDED_TERMS = 8, /* sum_lanes takes a power of two */
};

/* The pixel centres of an image that is a single span, computed once for a whole batch. */
typedef struct span_centres {
    _Alignas(VEC_BYTES) real x[MAX_PRECOMPUTED_CENTRES + LANES], y[MAX_PRECOMPUTED_CENTRES + LANES];
} span_centres;

/* Finds the pixel centres of a span. Positions count pixels from the left of its first row. */
typedef struct centre_finder {
    vreal first_positions;
    int64_t first_column, columns;
    const span_centres *precomputed; /* or null */
    real rows_per_point, width, half_width, first_row, pixel_x, pixel_y;
} centre_finder;

INLINE centre_finder find_centres(const grid_job *job, const spatial_span *span,
                                  const span_centres *precomputed) {
    const int64_t width = job->problem.width;
    const int64_t rows_before = span->first < width ? 0 : span->first / width;
    const int64_t first_column = span->first - rows_before * width;
    return (centre_finder){.precomputed = precomputed,
                           .first_column = first_column,
                           .columns = width,
                           .first_positions = lane_numbers() + (real)0.5 + (real)first_column,
                           .rows_per_point = (real)job->rows_per_point,
                           .width = (real)width,
                           .half_width = (real)job->x.half,
                           .first_row =
                               (real)((double)(span->line + rows_before) + 0.5 - job->y.half),
                           .pixel_x = (real)job->x.pixel,
                           .pixel_y = (real)job->y.pixel};
}

/* The plan rounds the pixel size up, so this clamp makes the outermost centres exactly -1 and 1. */
INLINE vreal within_one(vreal a) {
    return real_min(real_max(a, splat(-1)), splat(1));
}

/* The centres of a vector of points, from the span's point `first` on. */
INLINE vpoint centres_at(const centre_finder *finder, vreal first) {
    const vreal position = finder->first_positions + first;
    const vreal row = real_floor(position * finder->rows_per_point);
    const vreal column = position - row * finder->width - finder->half_width;
    return (vpoint){within_one(column * finder->pixel_x),
                    within_one((row + finder->first_row) * finder->pixel_y)};
}

/* Fills and returns `centres` if that pays for this many spans, and otherwise returns null. */
static const span_centres *precompute_centres(span_centres *centres, const grid_job *job,
                                              int64_t spans) {
    if (job->walk.per_image > 1 || job->walk.length > MAX_PRECOMPUTED_CENTRES ||
        spans < MIN_SPANS_TO_PRECOMPUTE || job->problem.op == WARP_BACKWARD)
        return NULL;
    const centre_finder finder = find_centres(job, &(spatial_span){0}, NULL);
    for (int64_t k = 0; k < job->walk.length; k += LANES) {
        const vpoint centre = centres_at(&finder, splat((real)k));
        store_dense(centres->x + k, centre.x, LANES);
        store_dense(centres->y + k, centre.y, LANES);
    }
    return centres;
}

typedef void vector_fn(void *context, int64_t first, vpoint centre);

/* Visits the whole vectors of points from `first` on, and returns the point after them. */
INLINE int64_t visit_vectors(const centre_finder *finder, int64_t first, int64_t count,
                             vector_fn *visit, void *context) {
    const span_centres *precomputed = finder->precomputed;
    const int64_t width = finder->columns, whole_lanes = LANES;
    const real lanes = (real)whole_lanes;
    if (precomputed) {
        _Pragma("GCC unroll 2") for (; first + LANES <= count; first += LANES)
            visit(context, first,
                  (vpoint){load_dense(precomputed->x + first, LANES),
                           load_dense(precomputed->y + first, LANES)});
        return first;
    }
    if (width < MIN_WIDE_ROW || width > LONGEST_JOINED_ROW) {
        for (vreal position = splat((real)first); first + LANES <= count; first += LANES) {
            visit(context, first, centres_at(finder, position));
            position += lanes;
        }
        return first;
    }
    /* In wide rows, only a vector that touches the end of a row needs the general formula. Those in
     * between share their y, and their x needs no clamp. */
    int64_t row_start = -finder->first_column;
    while (first + LANES <= count) {
        const vpoint centre = centres_at(finder, splat((real)first));
        visit(context, first, centre);
        first += LANES;
        row_start += first > row_start + width ? width : 0;
        const int64_t end = om_min(row_start + width - 1, count);
        const vreal y = splat(centre.y[LANES - 1]);
        vreal column =
            lane_numbers() + ((real)(first - row_start) + (real)0.5 - finder->half_width);
        for (; first + LANES <= end; first += LANES, column += lanes)
            visit(context, first, (vpoint){column * finder->pixel_x, y});
    }
    return first;
}

/* Which coordinates of the points a pass over the span stores. */
typedef enum coordinates { BOTH, ONLY_X, ONLY_Y } coordinates;

typedef struct span_mapper {
    centre_finder finder;
    point_run in, out;
    real theta[2][3];
    grid_operator op;
    coordinates stored;
    bool stream;
} span_mapper;

INLINE vreal apply_row(const real theta[3], vpoint centre) {
    return real_fma(splat(theta[0]), centre.x,
                    real_fma(splat(theta[1]), centre.y, splat(theta[2])));
}

INLINE void map_points(const span_mapper *mapper, grid_operator op, int64_t first, vpoint centre,
                       int64_t count) {
    vpoint result;
    if (op == AFFINE) {
        const real(*theta)[3] = mapper->theta;
        result.x = apply_row(theta[0], centre);
        result.y = apply_row(theta[1], centre);
    } else {
        const vpoint in = load_points(mapper->in, first, count);
        result = (vpoint){in.x * mapper->finder.pixel_x, in.y * mapper->finder.pixel_y};
        if (op == WARP)
            result = (vpoint){result.x + centre.x, result.y + centre.y};
    }
    if (mapper->out.stride != 1 || __builtin_expect(mapper->stored == BOTH, true))
        store_points(mapper->out, first, result, count, mapper->stream);
    else
        store_or_stream(mapper->out.start + first, mapper->stored == ONLY_X ? result.x : result.y,
                        count, true);
}

/* How many points come before the first whose output is aligned to a vector. */
INLINE int64_t points_to_align(point_run out, int64_t count) {
    const int64_t gap = (int64_t)(-(uintptr_t)out.start % VEC_BYTES / REAL_BYTES);
    return count < MIN_ALIGNED_SPAN ? 0 : out.stride == 2 ? gap / 2 : gap;
}

INLINE void map_vector(void *context, int64_t first, vpoint centre) {
    const span_mapper *mapper = context;
    map_points(mapper, mapper->op, first, centre, LANES);
}

/* Maps whole vectors and returns the point after them. The strides are constants: 1 for a planar
 * layout and 2 for an interleaved one. */
INLINE int64_t map_vectors(span_mapper mapper, grid_operator op, int64_t first, int64_t count,
                           int in_stride, int out_stride) {
    mapper.in.stride = in_stride;
    mapper.in.to_y = in_stride == 2 ? 1 : mapper.in.to_y;
    mapper.out.stride = out_stride;
    mapper.out.to_y = out_stride == 2 ? 1 : mapper.out.to_y;
    mapper.op = op;
    if (mapper.stream)
        return visit_vectors(&mapper.finder, first, count, map_vector, &mapper);
    /* Setting these to constants removes their tests from the loops. */
    mapper.stream = false;
    mapper.stored = BOTH;
    return visit_vectors(&mapper.finder, first, count, map_vector, &mapper);
}

INLINE void map_span(const grid_job *job, const spatial_span *span, grid_operator op,
                     coordinates stored, const span_centres *precomputed) {
    const spatial_view *in = &job->problem.in;
    span_mapper mapper = {.finder = find_centres(job, span, precomputed),
                          .in = {.stride = 1},
                          .out = points_of(&job->problem.out, span),
                          .stored = stored,
                          .stream = job->stream};
    if (stored == ONLY_Y)
        mapper.out.start += mapper.out.to_y;
    if (op == AFFINE) {
        UNROLL
        for (int k = 0; k < THETA_TERMS; k++)
            mapper.theta[k / 3][k % 3] = plane_start(in, span->image, k / 3)[k % 3 * in->column];
    } else {
        mapper.in = points_of(in, span);
    }
    const int64_t count = span->count, head = points_to_align(mapper.out, count);
    for (int64_t done = 0; done < count;) {
        if (done == head) {
            if (mapper.in.stride == 1 && mapper.out.stride == 1)
                done = map_vectors(mapper, op, done, count, 1, 1);
            else if (mapper.in.stride == 1 && is_interleaved(mapper.out))
                done = map_vectors(mapper, op, done, count, 1, 2);
            else if (is_interleaved(mapper.in) && mapper.out.stride == 1)
                done = map_vectors(mapper, op, done, count, 2, 1);
        }
        const int64_t points = om_min((done < head ? head : count) - done, LANES);
        if (points > 0)
            map_points(&mapper, op, done, centres_at(&mapper.finder, splat((real)done)), points);
        done += points;
    }
}

static void map_any_span(const grid_job *job, const spatial_span *span, coordinates stored,
                         const span_centres *precomputed) {
    if (job->problem.op == AFFINE)
        map_span(job, span, AFFINE, stored, precomputed);
    else if (job->problem.op == WARP)
        map_span(job, span, WARP, stored, precomputed);
    else
        map_span(job, span, WARP_BACKWARD, stored, precomputed);
}

static void map_grid(const grid_job *job, spatial_range spans) {
    OM_ASSERT(job->problem.op != AFFINE_BACKWARD);
    OM_ASSERT(0 <= spans.first && spans.end <= job->problem.images * job->walk.per_image);
    /* If the planes of x and y are aligned differently, they can only be streamed one at a time. */
    const spatial_view *out = &job->problem.out;
    const bool apart = job->stream && out->column == 1 && out->channel % LANES != 0;
    span_centres centres;
    const span_centres *precomputed = precompute_centres(&centres, job, spans.end - spans.first);
    spatial_span span = span_at(&job->walk, spans.first);
    for (int64_t k = spans.first; k < spans.end; k++, next_span(&job->walk, &span)) {
        map_any_span(job, &span, apart ? ONLY_X : BOTH, precomputed);
        if (apart)
            map_any_span(job, &span, ONLY_Y, precomputed);
    }
    if (job->stream)
        vec_stream_fence();
}

typedef struct moment_sums {
    point_run grad;
    vreal *moments;
} moment_sums;

/* The moments are the six sums of theta's gradient, per lane. */
INLINE void add_moments(vreal moments[THETA_TERMS], vpoint grad, vpoint centre) {
    moments[0] = real_fma(grad.x, centre.x, moments[0]);
    moments[1] = real_fma(grad.x, centre.y, moments[1]);
    moments[2] += grad.x;
    moments[3] = real_fma(grad.y, centre.x, moments[3]);
    moments[4] = real_fma(grad.y, centre.y, moments[4]);
    moments[5] += grad.y;
}

INLINE void sum_vector(void *context, int64_t first, vpoint centre) {
    const moment_sums *sums = context;
    add_moments(sums->moments, load_points(sums->grad, first, LANES), centre);
}

INLINE void sum_span(vreal moments[THETA_TERMS], const centre_finder *finder, point_run grad,
                     int64_t count) {
    const int64_t done = visit_vectors(finder, 0, count, sum_vector, &(moment_sums){grad, moments});
    if (done < count)
        add_moments(moments, load_points(grad, done, count - done),
                    centres_at(finder, splat((real)done)));
}

/* The lanes sum one span in the tensor's precision, and the spans are added in double precision. */
INLINE void sum_spans(const grid_job *job, spatial_range spans, const span_centres *precomputed,
                      double sums[2][3]) {
    enum { AT_ONCE = LANES < PADDED_TERMS ? LANES : PADDED_TERMS };
    double totals[PADDED_TERMS] = {0};
    spatial_span span = span_at(&job->walk, spans.first);
    for (int64_t k = spans.first; k < spans.end; k++, next_span(&job->walk, &span)) {
        const centre_finder finder = find_centres(job, &span, precomputed);
        const point_run grad = points_of(&job->problem.in, &span);
        vreal moments[PADDED_TERMS] = {0};
        if (grad.stride == 1)
            sum_span(moments, &finder, (point_run){grad.start, 1, grad.to_y}, span.count);
        else if (is_interleaved(grad))
            sum_span(moments, &finder, (point_run){grad.start, 2, 1}, span.count);
        else
            sum_span(moments, &finder, grad, span.count);
        UNROLL
        for (int first = 0; first < THETA_TERMS; first += AT_ONCE) {
            const vreal summed = sum_lanes(moments + first, AT_ONCE);
            UNROLL
            for (int lane = 0; lane < AT_ONCE; lane++)
                totals[first + lane] += summed[lane];
        }
    }
    memcpy(sums, totals, THETA_TERMS * sizeof *totals);
}

static void sum_grid(const grid_job *job, spatial_range spans, int64_t each, double (*sums)[2][3]) {
    OM_ASSERT(job->problem.op == AFFINE_BACKWARD);
    OM_ASSERT(each >= 1 && each <= job->walk.per_image && (spans.end - spans.first) % each == 0);
    span_centres centres;
    const span_centres *precomputed = precompute_centres(&centres, job, spans.end - spans.first);
    for (int64_t first = spans.first; first < spans.end; first += each)
        sum_spans(job, (spatial_range){first, first + each}, precomputed, *sums++);
}

#endif
