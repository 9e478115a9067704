/* The method for channels last. The lanes of a vector are channels, and share their window. */
#include "pooling/kernels/common.h"

enum { TILE = 4 }; /* vectors */

/* A position in each operand and the place of a window's first tap, or the step between two. */
typedef struct position {
    uintptr_t at[OPERANDS];
    int32_t place;
} position;

INLINE position moved(position from, position step, int64_t count) {
    EACH (k, OPERANDS)
        from.at[k] += step.at[k] * (uintptr_t)count;
    from.place += step.place * (int32_t)count;
    return from;
}

typedef struct tap_list {
    pool_tap *first, *end;
} tap_list;

static void list_taps(pool_tap *taps, const pool_problem *problem, int64_t rows, int64_t columns) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    for (int64_t y = 0; y < rows * down->dilation; y += down->dilation)
        for (int64_t x = 0; x < columns * across->dilation; x += across->dilation)
            *taps++ = (pool_tap){y * down->step[X] + x * across->step[X],
                                 (int32_t)(y * across->inputs + x)};
}

/* Returns their sum. */
INLINE vf32 load_taps(vf32 *taps, uintptr_t from, uintptr_t step, int vectors, int64_t count,
                      om_dtype dtype) {
    EACH (k, vectors)
        taps[k] = load_tap((const char *)(from + k * step), count, dtype);
    return vectors == 1 ? taps[0] : (taps[0] + taps[1]) + (taps[2] + taps[3]);
}

/* Computes 1 or TILE vectors of `count` channels that are `apart`. The channels of the outputs are
 * `lane` apart. Returns the sum of the taps. */
INLINE vf32 pool_vectors(position first, position apart, position lane, tap_list list, int vectors,
                         int64_t count, bool indexed, om_dtype dtype) {
    vf32 taps[TILE], sum = load_taps(taps, first.at[X], apart.at[X], vectors, count, dtype);
    maximum best[TILE];
    EACH (k, vectors)
        best[k] = (maximum){.value = taps[k]};
    for (const pool_tap *tap = list.first + 1; tap < list.end; tap++) {
        sum += load_taps(taps, first.at[X] + (uintptr_t)tap->offset, apart.at[X], vectors, count,
                         dtype);
        EACH (k, vectors)
            take_tap(&best[k], taps[k], VEC_SPLAT(vi32, tap->place), indexed);
    }
    EACH (k, vectors) {
        const position to = moved(first, apart, k);
        store_maxima((char *)to.at[OUT], (int64_t)lane.at[OUT], best[k].value, count, dtype);
        if (indexed)
            store_indices((char *)to.at[INDICES], (int64_t)lane.at[INDICES],
                          TO_PAIRED(best[k].place) + to.place, count);
    }
    return sum;
}

/* Computes `pixels` neighbouring pixels whose windows have one shape. A tile is channels of one
 * pixel if there are enough, and else a vector of each of TILE pixels. Returns false on a NaN. */
INLINE bool pool_pixels(const pool_problem *problem, position first, position next_pixel,
                        int64_t pixels, tap_list list, bool indexed, om_dtype dtype) {
    const om_axis *axis = problem->planes.axes;
    const int64_t channels = axis->length, size = float_bytes(dtype);
    const position lane = {.at = {size, axis->stride[OUT], axis->stride[INDICES]}};
    const position dense = {.at = {size, size, 8}};
    const bool tiles = lane.at[OUT] == dense.at[OUT] && (!indexed || lane.at[INDICES] == 8);
    const int64_t tiled = tiles ? channels - channels % (TILE * LANES32) : 0;
    vf32 sum = {0};
    for (int64_t pixel = 0; tiled > 0 && pixel < pixels; pixel++)
        for (int64_t k = 0; k < tiled; k += TILE * LANES32)
            sum += pool_vectors(moved(moved(first, next_pixel, pixel), dense, k),
                                moved((position){0}, dense, LANES32), dense, list, TILE, LANES32,
                                indexed, dtype);
    for (int64_t k = tiled; k < channels; k += LANES32) {
        /* A last tile, or a last vector, overlaps the one before it. */
        const position start = moved(first, lane, om_max(om_min(k, channels - LANES32), 0));
        if (tiles && pixels >= TILE && channels >= LANES32) {
            for (int64_t pixel = 0; pixel < pixels; pixel += TILE)
                sum += pool_vectors(moved(start, next_pixel, om_min(pixel, pixels - TILE)),
                                    next_pixel, dense, list, TILE, LANES32, indexed, dtype);
            continue;
        }
        for (int64_t pixel = 0; pixel < pixels; pixel++)
            sum += pool_vectors(moved(start, next_pixel, pixel), next_pixel, lane, list, 1,
                                channels, indexed, dtype);
    }
    return !may_have_nan(sum);
}

/* How many pixels from `column` on have windows of one shape, and are worth doing together. */
static int64_t count_alike(const pool_problem *problem, int64_t column, pool_window window) {
    enum { MOST = 16 };
    const pool_axis *across = &problem->across;
    if (window.taps < across->taps)
        return 1;
    const int64_t room = across->inputs - 1 - window.first - (across->taps - 1) * across->dilation;
    const int64_t whole = om_min(room / across->stride + 1, across->outputs - column);
    return whole < MOST + TILE ? whole : MOST;
}

static void run(const pool_problem *problem, const pool_band *band, pool_tap *taps) {
    const pool_axis *across = &problem->across;
    const pool_plane *plane = &band->first_plane;
    const int64_t row = band->first_row;
    const pool_window rows = window_of(&problem->down, row);
    const position next_pixel = {
        {across->stride * across->step[X], across->step[OUT], across->step[INDICES]},
        (int32_t)across->stride};
    tap_list list = {taps, taps};
    for (int64_t column = 0, pixels; column < across->outputs; column += pixels) {
        const pool_window columns = window_of(across, column);
        pixels = count_alike(problem, column, columns);
        if (list.end != taps + rows.taps * columns.taps) {
            list.end = taps + rows.taps * columns.taps;
            list_taps(taps, problem, rows.taps, columns.taps);
        }
        const position first = {
            {(uintptr_t)element_at(problem, plane, X, rows.first, columns.first),
             (uintptr_t)element_at(problem, plane, OUT, row, column),
             (uintptr_t)element_at(problem, plane, INDICES, row, column)},
            (int32_t)(rows.first * across->inputs + columns.first)};
#define POOL(indexed) \
    WITH_FLOAT_DTYPE(problem->dtype, pool_pixels, problem, first, next_pixel, pixels, list, indexed)
        if (problem->has_indices ? POOL(true) : POOL(false))
            continue;
        for (int64_t k = 0; k < band->planes; k++) {
            const pool_plane one = plane_after(*plane, problem->planes.axes, k);
            om_pool_elements(problem, &one, row, column, pixels);
        }
    }
}

const pool_channel_kernels OM_PER_ISA(om_pool_channel_kernels) = {.run = run};
