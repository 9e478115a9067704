/* The method for channels last. The lanes of a vector are channels, and share their window. */
#include "pooling/kernels/common.h"

enum { TILE = 4 }; /* vectors */

/* The window of one output position. */
typedef struct pixel {
    const char *from;
    char *out, *indices;
    int32_t first_place;
    int64_t count;
    const pool_tap *taps;
} pixel;

static void list_taps(pool_tap *taps, const pool_problem *problem, int64_t rows, int64_t columns) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    for (int64_t y = 0; y < rows * down->dilation; y += down->dilation)
        for (int64_t x = 0; x < columns * across->dilation; x += across->dilation)
            *taps++ = (pool_tap){y * down->step[X] + x * across->step[X],
                                 (int32_t)(y * across->inputs + x)};
}

INLINE vf32 load_taps(vf32 *taps, const char *from, int vectors, int64_t count, om_dtype dtype) {
    EACH (k, vectors)
        taps[k] = load_tap(from + k * LANES32 * float_bytes(dtype), count, dtype);
    return vectors == 1 ? taps[0] : (taps[0] + taps[1]) + (taps[2] + taps[3]);
}

/* Computes TILE whole vectors, or `count` channels in one vector. Returns false on a NaN. */
INLINE bool pool_vectors(const pixel *at, const om_axis *channels, int64_t channel, int64_t count,
                         int vectors, bool indexed, om_dtype dtype) {
    const char *from = at->from + channel * float_bytes(dtype);
    vf32 taps[TILE], sum = load_taps(taps, from, vectors, count, dtype);
    maximum best[TILE];
    EACH (k, vectors)
        best[k] = (maximum){.value = taps[k]};
    for (const pool_tap *tap = at->taps + 1; tap < at->taps + at->count; tap++) {
        sum += load_taps(taps, from + tap->offset, vectors, count, dtype);
        EACH (k, vectors)
            take_tap(&best[k], taps[k], VEC_SPLAT(vi32, tap->place), indexed);
    }
    const int64_t out_step = channels->stride[OUT], index_step = channels->stride[INDICES];
    UNROLL
    for (int k = 0; k < vectors; k++, channel += LANES32) {
        store_maxima(at->out + channel * out_step, out_step, best[k].value, count, dtype);
        if (indexed)
            store_indices(at->indices + channel * index_step, index_step,
                          TO_PAIRED(best[k].place) + at->first_place, count);
    }
    return !may_have_nan(sum);
}

__attribute__((cold, noinline)) static void redo(const pool_problem *problem, const pool_band *band,
                                                 int64_t column, int64_t channel, int64_t count) {
    for (int64_t k = channel; k < channel + count; k++) {
        const pool_plane plane = plane_after(band->first_plane, problem->planes.axes, k);
        om_pool_elements(problem, &plane, band->first_row, column, 1);
    }
}

INLINE void run_as(const pool_problem *problem, const pool_band *band, pool_tap *taps, bool indexed,
                   om_dtype dtype) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    const pool_plane *plane = &band->first_plane;
    const om_axis *channels = problem->planes.axes;
    const om_axis dense = {.stride = {[OUT] = float_bytes(dtype), [INDICES] = 8}};
    const bool is_dense = channels->stride[OUT] == dense.stride[OUT] &&
                          (!indexed || channels->stride[INDICES] == dense.stride[INDICES]);
    const int64_t row = band->first_row, length = band->planes;
    const int64_t tiled = is_dense ? length - length % (TILE * LANES32) : 0;
    const pool_window rows = window_of(down, row);
    pixel at = {.taps = taps};
    for (int64_t column = 0; column < across->outputs; column++) {
        const pool_window columns = window_of(across, column);
        if (at.count != rows.taps * columns.taps) {
            at.count = rows.taps * columns.taps;
            list_taps(taps, problem, rows.taps, columns.taps);
        }
        at.from = element_at(problem, plane, X, rows.first, columns.first);
        at.out = element_at(problem, plane, OUT, row, column);
        at.indices = element_at(problem, plane, INDICES, row, column);
        at.first_place = (int32_t)(rows.first * across->inputs + columns.first);
        int64_t k = 0;
        for (; k < tiled; k += TILE * LANES32)
            if (!pool_vectors(&at, &dense, k, LANES32, TILE, indexed, dtype))
                redo(problem, band, column, k, TILE * LANES32);
        for (; k < length; k += LANES32)
            if (!pool_vectors(&at, channels, k, length - k, 1, indexed, dtype))
                redo(problem, band, column, k, om_min(length - k, LANES32));
    }
}

static void run(const pool_problem *problem, const pool_band *band, pool_tap *taps) {
    if (problem->has_indices)
        WITH_FLOAT_DTYPE(problem->dtype, run_as, problem, band, taps, true);
    else
        WITH_FLOAT_DTYPE(problem->dtype, run_as, problem, band, taps, false);
}

const pool_channel_kernels OM_PER_ISA(om_pool_channel_kernels) = {.run = run};
