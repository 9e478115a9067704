/* From grid points to taps: the pixels that each point blends, and their weights.
 *
 * A point always gets a 2 x 2 patch that lies inside the image, so loads need no bounds. At an edge
 * the patch slides inward and the weights move with it. A column or row of the patch that is then
 * no neighbour of the point has the weight -0, whose sign bit masks its value, which may be NaN. */
#ifndef OM_SPATIAL_TAPS_H
#define OM_SPATIAL_TAPS_H

#include "spatial/kernels/access.h"

#define ABSENT splat(-(real)0)

/* A value for each point of a span, and harmless ones up to a whole vector. */
typedef union span_values {
    vreal vectors[SAMPLE_SPAN / LANES];
    real values[SAMPLE_SPAN];
} span_values;

typedef struct side_taps {
    span_values start;     /* of the patch */
    span_values near, far; /* weights of its first and second pixel */
    span_values slope;     /* the sample's derivative is this times (far pixel - near pixel) */
} side_taps;

typedef struct span_taps {
    side_taps x, y;
    int64_t count;
    _Alignas(VEC_BYTES) int64_t offsets[SAMPLE_SPAN]; /* of the patches within a plane */
} span_taps;

/* How one coordinate maps to pixels. */
typedef struct side_map {
    real scale, shift; /* position = (coordinate + 1) * scale - shift */
    real last;         /* pixel */
    real period, per_period;
    real first_start, last_start; /* between which patches may start */
    real far_sign;                /* -0 if there is no second pixel */
} side_map;

INLINE real at_most(int64_t limit) {
    const real nearest = (real)limit;
    return (int64_t)nearest > limit ? nearest * (1 - REAL_EPSILON) : nearest;
}

/* Only `pixels` are given weights. A side too long for `real` to count ends where it can. */
INLINE side_map map_side(const sample_problem *problem, int64_t length, spatial_range pixels) {
    const real last_but_one = at_most(length - 2);
    side_map map = {.shift = problem->align_corners ? 0 : (real)0.5,
                    .last = last_but_one + (last_but_one < 2 / REAL_EPSILON ? 1 : 0),
                    .first_start = (real)pixels.first,
                    .last_start = at_most(om_max(pixels.end - 2, 0)),
                    .far_sign = length > 1 ? 0 : -(real)0};
    const real extent = map.last + 2 * map.shift;
    map.scale = extent / 2;
    map.period = extent > 0 ? 2 * extent : 1;
    map.per_period = 1 / map.period;
    return map;
}

/* Gives the position in pixels, with its derivative. NaN stays NaN, and so gets no weights. */
INLINE vreal pad_position(const side_map *map, om_padding padding, vreal coordinate, vreal *slope) {
    vreal position = (coordinate + 1) * map->scale;
    *slope = splat(map->scale);
    if (padding == OM_PADDING_REFLECTION) {
        const vreal distance = flip_sign(position, position);
        const vreal onward = distance - real_floor(distance * map->per_period) * map->period;
        const vreal back = map->period - onward;
        *slope = flip_sign(flip_sign(*slope, position), back - onward);
        position = real_min(onward, back);
    }
    position -= map->shift;
    if (padding == OM_PADDING_ZEROS)
        return position;
    const vmask inside = is_less(splat(0), position) & is_less(position, splat(map->last));
    *slope = choose(inside, *slope, splat(0));
    return real_min(splat(map->last), real_max(splat(0), position));
}

INLINE void find_side_taps(side_taps *taps, int64_t vector, const side_map *map, om_padding padding,
                           bool slopes, vreal coordinate) {
    vreal slope;
    const vreal position = pad_position(map, padding, coordinate, &slope);
    const vreal before = real_floor(position);
    const vreal start = real_min(real_max(before, splat(map->first_start)), splat(map->last_start));
    const vreal fraction = position - before, rest = 1 - fraction, slide = start - before;
    const vmask in_place = is_equal(slide, splat(0));
    const vreal near = choose(is_equal(slide, splat(1)), fraction, ABSENT);
    const vreal far = choose(is_equal(slide, splat(-1)), rest, ABSENT);
    taps->start.vectors[vector] = start;
    taps->near.vectors[vector] = choose(in_place, rest, near);
    taps->far.vectors[vector] =
        (vreal)((vbits)choose(in_place, fraction, far) | (vbits)splat(map->far_sign));
    if (slopes)
        taps->slope.vectors[vector] = choose(in_place, slope, -slope);
}

INLINE void find_padded_taps(span_taps *taps, const side_map maps[2], point_run grid,
                             om_padding padding, bool slopes) {
    const side_map x = maps[0], y = maps[1];
    const int64_t count = taps->count;
    for (int64_t k = 0; k < count; k += LANES) {
        const vpoint points = load_points(grid, k, count - k);
        prefetch_points(grid, k + 2 * SAMPLE_SPAN);
        find_side_taps(&taps->x, k / LANES, &x, padding, slopes, points.x);
        find_side_taps(&taps->y, k / LANES, &y, padding, slopes, points.y);
    }
}

INLINE void find_taps(span_taps *taps, const sample_problem *problem, const side_map maps[2],
                      const spatial_span *span, bool slopes) {
    const point_run grid = points_of(&problem->grid, span);
    taps->count = span->count;
    if (problem->padding == OM_PADDING_ZEROS)
        find_padded_taps(taps, maps, grid, OM_PADDING_ZEROS, slopes);
    else if (problem->padding == OM_PADDING_BORDER)
        find_padded_taps(taps, maps, grid, OM_PADDING_BORDER, slopes);
    else
        find_padded_taps(taps, maps, grid, OM_PADDING_REFLECTION, slopes);
}

/* Four values, [row][column], or the weights of two rows and two columns. */
typedef struct vpatch {
    vreal at[2][2];
} vpatch;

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

/* Points that miss the image all get its first patch, which is then always cached. */
static void find_offsets(span_taps *taps, const sample_problem *problem,
                         const spatial_view *images) {
    typedef VECTOR_OF(int64_t, LANES) vindex64;
    const int64_t count = om_round_up(taps->count, LANES), row = images->row,
                  column = images->column;
    if (problem->height * om_max(om_abs(row), 1) + problem->width * om_max(om_abs(column), 1) >
        INT32_MAX) {
        for (int64_t k = 0; k < count; k++)
            taps->offsets[k] =
                (int64_t)taps->y.start.values[k] * row + (int64_t)taps->x.start.values[k] * column;
        return;
    }
    for (int64_t v = 0; v < count / LANES; v++) {
        const vreal missed = misses(weights_of_vector(taps, v));
        const vindex32 y =
            __builtin_convertvector(unless_signed(taps->y.start.vectors[v], missed), vindex32);
        const vindex32 x =
            __builtin_convertvector(unless_signed(taps->x.start.vectors[v], missed), vindex32);
        const vindex64 offsets =
            __builtin_convertvector(y * (int32_t)row + x * (int32_t)column, vindex64);
        memcpy(taps->offsets + v * LANES, &offsets, sizeof offsets);
    }
}

INLINE vreal weigh(vreal value, vreal weight) {
    return unless_signed(value * weight, weight);
}

INLINE vreal blend(vreal near, vreal far, const vreal weights[2]) {
    return weigh(near, weights[0]) + weigh(far, weights[1]);
}

INLINE vreal interpolate(vpatch patch, vweights weights) {
    return blend(blend(patch.at[0][0], patch.at[0][1], weights.column),
                 blend(patch.at[1][0], patch.at[1][1], weights.column), weights.row);
}

INLINE vreal step(vreal near, vreal far, const vreal weights[2]) {
    return unless_signed(far, weights[1]) - unless_signed(near, weights[0]);
}

/* Adds one channel's share of the grid's gradient, but for the slopes. */
INLINE void add_steps(vpoint *sum, vreal grad, vpatch patch, vweights weights) {
    sum->x += grad * blend(step(patch.at[0][0], patch.at[0][1], weights.column),
                           step(patch.at[1][0], patch.at[1][1], weights.column), weights.row);
    sum->y += grad * blend(step(patch.at[0][0], patch.at[1][0], weights.row),
                           step(patch.at[0][1], patch.at[1][1], weights.row), weights.column);
}

INLINE vpoint apply_slopes(const span_taps *taps, int64_t vector, vpoint sum) {
    const vreal missed = misses(weights_of_vector(taps, vector));
    return (vpoint){unless_signed(sum.x * taps->x.slope.vectors[vector], missed),
                    unless_signed(sum.y * taps->y.slope.vectors[vector], missed)};
}

/* What each pixel of the patch gets of a sample's gradient. */
INLINE vpatch spread(vreal grad, vweights weights) {
    const vreal top = weigh(grad, weights.row[0]), bottom = weigh(grad, weights.row[1]);
    return (vpatch){{{weigh(top, weights.column[0]), weigh(top, weights.column[1])},
                     {weigh(bottom, weights.column[0]), weigh(bottom, weights.column[1])}}};
}

#endif
