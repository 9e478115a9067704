/* From grid points to taps (the pixels that a point blends, and their weights), and the formulas
 * that apply them.
 *
 * Along each side of the image, a coordinate c becomes
 *
 *     position = (c + 1) * scale - shift        in pixels, after reflection and before clamping
 *     before   = floor(position)
 *     f        = position - before
 *
 * and pixels `before` and `before + 1` get the weights 1 - f and f. One of them, or both, may lie
 * outside the image. So that loads need no bounds checks, a point always reads a 2 by 2 patch that
 * lies inside: at an edge the patch slides inwards, and the weights move with their pixels. For a
 * side of 5 pixels:
 *
 *     before          patch    near     far
 *     -1              0, 1     f        absent
 *     0 to 3          before   1 - f    f
 *     4               3, 4     absent   1 - f
 *     other, or NaN   any      absent   absent        the point misses the image
 *
 * An absent pixel has the weight -0. Its sign bit serves as a mask that hides the pixel's value,
 * which may be NaN or infinite. With p[row][column] for the patch:
 *
 *     sample     = sum of p[r][c] * y.weight[r] * x.weight[c]
 *     d/dx       = x.slope * sum of (p[r][1] - p[r][0]) * y.weight[r]        and likewise for y
 *     d/dp[r][c] = y.weight[r] * x.weight[c]
 */
#ifndef OM_SPATIAL_KERNELS_TAPS_H
#define OM_SPATIAL_KERNELS_TAPS_H

#include "spatial/kernels/access.h"

#define ABSENT splat(-(real)0)

/* Sets of points are bit masks, in words of 64 points. */
enum { WORD_POINTS = 64, SPAN_WORDS = SAMPLE_SPAN / WORD_POINTS };

/* One value per point of a span, padded to a whole vector with harmless values. */
typedef union span_values {
    vreal vectors[SAMPLE_SPAN / LANES];
    real values[SAMPLE_SPAN];
} span_values;

typedef struct side_taps {
    span_values near, far; /* weights of the patch's first and second pixel */
    span_values slope;     /* the sample's derivative is this times (far pixel - near pixel) */
} side_taps;

/* For prefetching: where a smooth grid's points will fall job->rows_ahead rows later. */
typedef struct grid_drift {
    int64_t onward; /* elements from a point's patch to the later point's patch */
    bool sparse;    /* neighbouring points skip pixels */
} grid_drift;

typedef struct span_taps {
    side_taps x, y;
    int64_t count;
    grid_drift drift;
    uint64_t missed[SPAN_WORDS]; /* the points that touch no pixel */
    bool small;                  /* the offsets fit in 32 bits, and are `narrow` */
    union {
        _Alignas(VEC_BYTES) int32_t narrow[SAMPLE_SPAN];
        int64_t wide[SAMPLE_SPAN];
    } offsets; /* of the patches within a plane */
} span_taps;

/* A caller that knows the offsets to be `small` saves the test. */
INLINE int64_t offset_of(const span_taps *taps, int64_t point, bool small) {
    return small || taps->small ? taps->offsets.narrow[point] : taps->offsets.wide[point];
}

/* How one coordinate maps to pixels. */
typedef struct side_map {
    real scale, shift;            /* position = (coordinate + 1) * scale - shift */
    real last;                    /* the index of the last pixel */
    real first_start, last_start; /* the first and last pixel at which a patch may start */
    real max_far_weight;          /* 1, or -0 (absent) if the side has only one pixel */
} side_map;

/* `limit` as a real, rounded down. */
INLINE real at_most(int64_t limit) {
    const real nearest = (real)limit;
    return (int64_t)nearest > limit ? nearest * (1 - REAL_EPSILON) : nearest;
}

/* Only the range `pixels` is given weights. A side with more pixels than `real` can count exactly
 * is treated as ending at the last index that it can represent. */
INLINE side_map map_side(const sample_problem *problem, int64_t length, spatial_range pixels) {
    const real last_but_one = at_most(length - 2);
    side_map map = {.shift = problem->align_corners ? 0 : (real)0.5,
                    .last = last_but_one + (last_but_one < 2 / REAL_EPSILON ? 1 : 0),
                    .first_start = (real)pixels.first,
                    .last_start = at_most(om_max(pixels.end - 2, 0)),
                    .max_far_weight = length > 1 ? 1 : -(real)0};
    /* With one pixel, border padding clamps to it at any scale. The true scale may be 0, which
     * would turn an infinite coordinate into NaN. */
    const bool is_lone = length == 1 && problem->padding == OM_PADDING_BORDER;
    map.scale = is_lone ? 1 : (map.last + 2 * map.shift) / 2;
    return map;
}

/* Mirrors at -1 and +1, and negates the slope at each mirror. This is a triangle wave, an odd
 * function of period 4: with phase = |c| modulo 4 it is max(min(phase, 2 - phase), phase - 4).
 * Every step is exact, however far away the point lies. Infinity becomes NaN. */
INLINE vreal reflect(vreal coordinate, vreal *slope) {
    const vreal distance = flip_sign(coordinate, coordinate);
    const vreal phase = real_fma(real_floor(distance * (real)0.25), splat(-4), distance);
    const vreal back = 2 - phase;
    *slope = flip_sign(*slope, flip_sign(back, back) - 1);
    return flip_sign(real_max(real_min(phase, back), phase - 4), coordinate);
}

/* Gives the position in pixels, with its derivative. NaN stays NaN, and so gets no weights. */
INLINE vreal pad_position(const side_map *map, om_padding padding, vreal coordinate, vreal *slope) {
    *slope = splat(map->scale);
    if (padding == OM_PADDING_REFLECTION)
        coordinate = reflect(coordinate, slope);
    const vreal position = (coordinate + 1) * map->scale - map->shift;
    if (padding == OM_PADDING_ZEROS)
        return position;
    const vmask inside = is_less(splat(0), position) & is_less(position, splat(map->last));
    *slope = choose(inside, *slope, splat(0));
    return real_min(splat(map->last), real_max(splat(0), position));
}

/* The four values of a patch, [row][column], per lane. */
typedef struct vpatch {
    vreal at[2][2];
} vpatch;

/* The weights of a patch's two rows and two columns, per lane. */
typedef struct vweights {
    vreal row[2], column[2];
} vweights;

INLINE vweights weights_of_vector(const span_taps *taps, int64_t vector) {
    return (vweights){{taps->y.near.vectors[vector], taps->y.far.vectors[vector]},
                      {taps->x.near.vectors[vector], taps->x.far.vectors[vector]}};
}

INLINE vweights weights_of_point(const span_taps *taps, int64_t point) {
    return (vweights){{splat(taps->y.near.values[point]), splat(taps->y.far.values[point])},
                      {splat(taps->x.near.values[point]), splat(taps->x.far.values[point])}};
}

/* Has the sign bit set for points that touch no pixel. */
INLINE vreal misses(vweights weights) {
    return (vreal)(((vbits)weights.row[0] & (vbits)weights.row[1]) |
                   ((vbits)weights.column[0] & (vbits)weights.column[1]));
}

/* A vector of points along one side. */
typedef struct vside {
    vreal position, before, slope;
    vreal start; /* the patch's first pixel: `before`, clamped */
} vside;

INLINE vside locate(const side_map *map, om_padding padding, vreal coordinate) {
    vside side;
    side.position = pad_position(map, padding, coordinate, &side.slope);
    side.before = real_floor(side.position);
    side.start = real_min(real_max(side.before, splat(map->first_start)), splat(map->last_start));
    return side;
}

/* Stores the weights of the table above. Without `slides`, no patch of the vector has slid. In a
 * patch that has, the one real neighbour is on the other side, so the slope changes sign. */
INLINE void weigh_side(side_taps *taps, int64_t vector, const side_map *map, vside side,
                       bool slides) {
    const vreal fraction = side.position - side.before, rest = 1 - fraction;
    vreal near = rest, far = fraction;
    if (slides) {
        const vreal slide = side.start - side.before;
        const vmask in_place = is_equal(slide, splat(0));
        near = choose(in_place, rest, choose(is_equal(slide, splat(1)), fraction, ABSENT));
        far = choose(in_place, fraction, choose(is_equal(slide, splat(-1)), rest, ABSENT));
        side.slope = choose(in_place, side.slope, -side.slope);
    }
    taps->near.vectors[vector] = near;
    taps->far.vectors[vector] = real_min(far, splat(map->max_far_weight));
    taps->slope.vectors[vector] = side.slope;
}

/* The strides of the planes that offsets point into. */
typedef struct plane_map {
    int64_t row, column;
    bool small; /* offsets fit 32 bits */
} plane_map;

INLINE plane_map map_plane(const sample_problem *problem, const spatial_view *images) {
    return (plane_map){images->row, images->column, has_small_offsets(problem, images)};
}

NOINLINE void find_large_offsets(int64_t *offsets, int64_t row, int64_t column, vreal x, vreal y) {
    for (int lane = 0; lane < LANES; lane++)
        offsets[lane] = (int64_t)y[lane] * row + (int64_t)x[lane] * column;
}

INLINE void find_offsets(span_taps *taps, int64_t first, plane_map plane, vreal x, vreal y) {
    if (!plane.small) {
        find_large_offsets(taps->offsets.wide + first, plane.row, plane.column, x, y);
        return;
    }
    const vindex32 narrow = __builtin_convertvector(y, vindex32) * (int32_t)plane.row +
                            __builtin_convertvector(x, vindex32) * (int32_t)plane.column;
    memcpy(taps->offsets.narrow + first, &narrow, sizeof narrow);
}

/* Finds the taps of points [first, end), which are `whole` vectors or not. Points that miss the
 * image all get its first patch, which stays in cache. */
INLINE void find_padded_taps(span_taps *taps, const side_map maps[2], plane_map plane,
                             point_run grid, int64_t first, int64_t end, bool whole,
                             om_padding padding) {
    const side_map x_map = maps[0], y_map = maps[1];
    for (int64_t k = first, v = first / LANES; k < end; k += LANES, v++) {
        const vpoint points = whole ? load_whole_points(grid, k) : load_points(grid, k, end - k);
        prefetch_points(grid, k + POINTS_AHEAD);
        vside x = locate(&x_map, padding, points.x), y = locate(&y_map, padding, points.y);
        if (all_lanes(is_equal(x.start, x.before) & is_equal(y.start, y.before))) {
            weigh_side(&taps->x, v, &x_map, x, false);
            weigh_side(&taps->y, v, &y_map, y, false);
        } else {
            weigh_side(&taps->x, v, &x_map, x, true);
            weigh_side(&taps->y, v, &y_map, y, true);
            const vreal missed = misses(weights_of_vector(taps, v));
            taps->missed[(uint64_t)k / WORD_POINTS] |= (uint64_t)sign_bits(missed)
                                                       << (uint64_t)k % WORD_POINTS;
            x.start = unless_signed(x.start, missed);
            y.start = unless_signed(y.start, missed);
        }
        find_offsets(taps, k, plane, x.start, y.start);
    }
}

/* The first `count` points, which are whole vectors of one of the usual layouts. Those get loops of
 * their own, in which strides are constants. */
INLINE void find_usual_taps(span_taps *taps, const side_map maps[2], plane_map plane,
                            point_run grid, int64_t count, om_padding padding) {
    const plane_map small = {plane.row, plane.column, true};
    if (grid.stride == 1)
        find_padded_taps(taps, maps, small, (point_run){grid.start, 1, grid.to_y}, 0, count, true,
                         padding);
    else
        find_padded_taps(taps, maps, small, (point_run){grid.start, 2, 1}, 0, count, true, padding);
}

/* Extrapolates from the point in the middle of the span and the point above it in the grid. */
INLINE grid_drift find_drift(const sample_job *job, const side_map maps[2], plane_map plane,
                             point_run grid, const spatial_span *span) {
    enum { LONGEST_STEP = 32 };           /* in pixels; a grid with longer steps is not smooth */
    const real sparse_square = (real)1.5; /* a step whose square is larger skips pixels */
    const sample_problem *problem = &job->problem;
    const int64_t middle = span->count / 2;
    if (!job->rows_ahead || (span->line == 0 && span->first + middle < problem->grid_width))
        return (grid_drift){0};
    const real *point = grid.start + middle * grid.stride, *above = point - problem->grid.row;
    const real x = (point[0] - above[0]) * maps[0].scale;
    const real y = (point[grid.to_y] - above[grid.to_y]) * maps[1].scale;
    const real rows = (real)job->rows_ahead, squared = x * x + y * y;
    if (!plane.small || !(squared < LONGEST_STEP * LONGEST_STEP))
        return (grid_drift){0};
    return (grid_drift){(int64_t)(y * rows) * plane.row + (int64_t)(x * rows) * plane.column,
                        squared > sparse_square};
}

/* The offsets are for the strides of `images`. */
NOINLINE void find_taps(span_taps *taps, const sample_job *job, const side_map maps[2],
                        const spatial_view *images, const spatial_span *span) {
    OM_ASSERT(span->count >= 1 && span->count <= SAMPLE_SPAN);
    const sample_problem *problem = &job->problem;
    const plane_map plane = map_plane(problem, images);
    const point_run grid = points_of(&problem->grid, span);
    taps->count = span->count;
    taps->small = plane.small;
    memset(taps->missed, 0, sizeof taps->missed);
    taps->drift = find_drift(job, maps, plane, grid, span);
    const bool usual = plane.small && (grid.stride == 1 || is_interleaved(grid));
    const int64_t whole = usual ? span->count / LANES * LANES : 0;
    if (problem->padding == OM_PADDING_ZEROS)
        find_usual_taps(taps, maps, plane, grid, whole, OM_PADDING_ZEROS);
    else if (problem->padding == OM_PADDING_BORDER)
        find_usual_taps(taps, maps, plane, grid, whole, OM_PADDING_BORDER);
    else
        find_usual_taps(taps, maps, plane, grid, whole, OM_PADDING_REFLECTION);
    find_padded_taps(taps, maps, plane, grid, whole, span->count, false, problem->padding);
}

/* The weight of each pixel of a patch, and whether it is a neighbour of the point at all. */
typedef struct vstencil {
    vpatch weights;
    vmask present[2][2];
} vstencil;

INLINE vstencil stencil_of(vweights weights) {
    vstencil stencil;
    UNROLL
    for (int corner = 0; corner < 4; corner++) {
        const vreal row = weights.row[corner / 2], column = weights.column[corner % 2];
        stencil.weights.at[corner / 2][corner % 2] = row * column;
        stencil.present[corner / 2][corner % 2] = is_unsigned((vreal)((vbits)row | (vbits)column));
    }
    return stencil;
}

/* The sum starts from +0, or else a point that misses the image could give -0. */
INLINE vreal weigh_row(vreal near, vreal far, const vreal weights[2]) {
    return real_fma(far, weights[1], real_fma(near, weights[0], splat(0)));
}

/* Interpolates without masks, so it is right only if the absent pixels are finite. The rows are
 * summed separately, because one long chain of additions would stall the loads behind it. */
INLINE vreal interpolate_finite(vpatch patch, vpatch weights) {
    return weigh_row(patch.at[0][0], patch.at[0][1], weights.at[0]) +
           weigh_row(patch.at[1][0], patch.at[1][1], weights.at[1]);
}

INLINE bool is_finite(vreal a) {
    return all_lanes(is_equal(a * 0, splat(0)));
}

INLINE vreal interpolate(vpatch patch, const vstencil *stencil) {
    UNROLL
    for (int corner = 0; corner < 4; corner++) {
        vreal *pixel = &patch.at[corner / 2][corner % 2];
        *pixel = only_where(*pixel, stencil->present[corner / 2][corner % 2]);
    }
    return interpolate_finite(patch, stencil->weights);
}

/* The grid's gradient is linear in the pixels, so channels are summed before any weight applies. */
INLINE void add_scaled(vpatch *sum, vreal grad, vpatch patch) {
    UNROLL
    for (int corner = 0; corner < 4; corner++) {
        vreal *total = &sum->at[corner / 2][corner % 2];
        *total = real_fma(grad, patch.at[corner / 2][corner % 2], *total);
    }
}

/* Given such a sum of patches, adds the grid's gradient to `sum`, except for the factor of the
 * slopes. */
INLINE void add_differences(vpoint *sum, vpatch patch, vweights weights) {
    UNROLL
    for (int corner = 0; corner < 4; corner++) {
        const vbits absent = (vbits)weights.row[corner / 2] | (vbits)weights.column[corner % 2];
        vreal *pixel = &patch.at[corner / 2][corner % 2];
        *pixel = unless_signed(*pixel, (vreal)absent);
    }
    UNROLL
    for (int k = 0; k < 2; k++) {
        sum->x = real_fma(patch.at[k][1] - patch.at[k][0], weights.row[k], sum->x);
        sum->y = real_fma(patch.at[1][k] - patch.at[0][k], weights.column[k], sum->y);
    }
}

/* Adding zero turns -0 into 0. */
INLINE vpoint apply_slopes(const span_taps *taps, int64_t vector, vpoint sum) {
    return (vpoint){real_fma(sum.x, taps->x.slope.vectors[vector], splat(0)),
                    real_fma(sum.y, taps->y.slope.vectors[vector], splat(0))};
}

/* The share of a sample's gradient that goes to one pixel of the patch. */
INLINE vreal share_of(vreal grad, const vstencil *stencil, int row, int column) {
    return only_where(grad * stencil->weights.at[row][column], stencil->present[row][column]);
}

#endif
