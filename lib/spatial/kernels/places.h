/* The forward pass's short form of the taps. A point's place is the offset of its patch, and its
 * distance d from the patch's first pixel along each side. The weights of taps.h follow from d
 * without a branch, as two tents:
 *
 *     near = max(0, 1 - |d|)               1 |    near   far
 *     far  = max(0, min(d, 2 - d))           |     /\    /\
 *                                            |   /    \/    \
 *                                          0 +--+----+--+--+----+--- d
 *                                              -1    0     1    2
 *
 * They have the same bits, except that an absent pixel has the weight +0 and so cannot be masked.
 * Both sides of the image must have at least two pixels. */
#ifndef OM_SPATIAL_KERNELS_PLACES_H
#define OM_SPATIAL_KERNELS_PLACES_H

#include "spatial/kernels/taps.h"

/* How many points ahead the patches of scattered points are prefetched. */
enum { SCATTERED_LEAD = 32 };

typedef struct span_places {
    span_values x, y;
    _Alignas(VEC_BYTES) int32_t offsets[SAMPLE_SPAN + SCATTERED_LEAD];
} span_places;

/* The first point of the vector at `index` in the arrays. The span has at least LANES points, and
 * its last vector may overlap the one before. */
INLINE int64_t first_of_vector(int64_t index, int64_t count) {
    return om_min(index, count - LANES);
}

INLINE vindex32 place_side(const side_map *map, om_padding padding, vreal coordinate,
                           vreal *distance) {
    vreal slope;
    const vreal position = pad_position(map, padding, coordinate, &slope);
    const vindex32 start = __builtin_convertvector(
        real_min(real_max(position, splat(0)), splat(map->last_start)), vindex32);
    *distance = position - __builtin_convertvector(start, vreal);
    return start;
}

INLINE void find_padded_places(span_places *places, const side_map maps[2], plane_map plane,
                               point_run grid, int64_t count, om_padding padding) {
    const side_map x_map = maps[0], y_map = maps[1];
    int64_t k = 0;
    for (; k < count; k += LANES) {
        const vpoint points = load_whole_points(grid, first_of_vector(k, count));
        prefetch_points(grid, k + POINTS_AHEAD);
        vreal across, down;
        const vindex32 offsets =
            place_side(&x_map, padding, points.x, &across) * (int32_t)plane.column +
            place_side(&y_map, padding, points.y, &down) * (int32_t)plane.row;
        store_dense(places->x.values + k, across, LANES);
        store_dense(places->y.values + k, down, LANES);
        memcpy(places->offsets + k, &offsets, sizeof offsets);
    }
    UNROLL
    for (int spare = 0; spare < SCATTERED_LEAD; spare += LANES32)
        vec_store(places->offsets + k + spare, (vu8){0});
}

INLINE void find_run_places(span_places *places, const side_map maps[2], plane_map plane,
                            point_run grid, int64_t count, om_padding padding) {
    if (grid.stride == 1)
        find_padded_places(places, maps, plane, (point_run){grid.start, 1, grid.to_y}, count,
                           padding);
    else
        find_padded_places(places, maps, plane, (point_run){grid.start, 2, 1}, count, padding);
}

/* A grid that is neither planar nor interleaved is copied first. */
NOINLINE void find_places(span_places *places, const side_map maps[2], const plane_map *plane,
                          point_run grid, int64_t count, om_padding padding) {
    OM_ASSERT(plane->small && count >= LANES && count <= SAMPLE_SPAN);
    real copy[2 * SAMPLE_SPAN];
    if (grid.stride != 1 && !is_interleaved(grid)) {
        for (int64_t k = 0; k < count; k++) {
            copy[k] = grid.start[k * grid.stride];
            copy[SAMPLE_SPAN + k] = grid.start[k * grid.stride + grid.to_y];
        }
        grid = (point_run){copy, 1, SAMPLE_SPAN};
    }
    if (padding == OM_PADDING_ZEROS)
        find_run_places(places, maps, *plane, grid, count, OM_PADDING_ZEROS);
    else if (padding == OM_PADDING_BORDER)
        find_run_places(places, maps, *plane, grid, count, OM_PADDING_BORDER);
    else
        find_run_places(places, maps, *plane, grid, count, OM_PADDING_REFLECTION);
}

/* A distance that is NaN gives the weights 0. */
INLINE void weigh_distance(vreal weights[2], vreal distance) {
    weights[0] = real_max(1 - flip_sign(distance, distance), splat(0));
    weights[1] = real_max(real_min(distance, 2 - distance), splat(0));
}

/* The weight of each pixel of the patches, for the vector at `index`. */
INLINE vpatch weights_of_places(const span_places *places, int64_t index) {
    vweights weights;
    weigh_distance(weights.column, (vreal)vec_load_once(places->x.values + index));
    weigh_distance(weights.row, (vreal)vec_load_once(places->y.values + index));
    return stencil_of(weights).weights;
}

#endif
