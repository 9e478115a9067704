/* The method for channels last. The lanes of a vector are channels, and share their window. */
#include "pooling/kernels/maxima.h"

/* The window of one output position. */
typedef struct pixel {
    const char *from;
    char *out, *indices;
    pool_window rows, columns;
    int64_t row_step, column_step;            /* from tap to tap, in bytes */
    int32_t first, row_places, column_places; /* the same for indices */
} pixel;

/* Computes TILE whole vectors, or `count` channels in one vector. Returns false on a NaN. */
INLINE bool pool_vectors(const pixel *at, const om_axis *channels, int64_t channel, int64_t count,
                         int vectors, bool indexed, om_dtype dtype) {
    const int64_t size = float_bytes(dtype);
    maxima best = start_maxima(at->first);
    for (int64_t i = 0; i < at->rows.taps; i++) {
        const char *from = at->from + channel * size + i * at->row_step;
        vi32 place = VEC_SPLAT(vi32, at->first + (int32_t)i * at->row_places);
        for (int64_t j = 0; j < at->columns.taps; j++, place += at->column_places) {
            vf32 taps[TILE];
            UNROLL
            for (int k = 0; k < vectors; k++) {
                const char *tap = from + j * at->column_step + k * LANES32 * size;
                taps[k] =
                    count < LANES32 ? f32_load_first(tap, count, dtype) : f32_load(tap, dtype);
                VEC_OPAQUE(taps[k]);
            }
            take_tap(&best, taps, vectors, place, indexed);
        }
    }
    const int64_t out_step = channels->stride[OUT], index_step = channels->stride[INDICES];
    UNROLL
    for (int k = 0; k < vectors; k++, channel += LANES32) {
        f32_store_strided(at->out + channel * out_step, out_step, best.value[k], count, dtype);
        if (indexed)
            store_indices(at->indices + channel * index_step, index_step, best.place[k], count);
    }
    return !may_have_nan(&best);
}

INLINE void pool_row_as(const pool_problem *problem, const pool_plane *plane, int64_t row,
                        bool indexed, om_dtype dtype) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    const om_axis channels = problem->planes.axes[0];
    const bool dense =
        channels.stride[OUT] == float_bytes(dtype) && (!indexed || channels.stride[INDICES] == 8);
    const om_axis packed = {.stride = {[OUT] = float_bytes(dtype), [INDICES] = 8}};
    const int64_t row_gap = down->taps > 1 ? down->dilation : 0;
    const int64_t column_gap = across->taps > 1 ? across->dilation : 0;
    pixel at = {.rows = window_of(down, row),
                .row_step = row_gap * down->step[X],
                .column_step = column_gap * across->step[X],
                .row_places = (int32_t)(row_gap * across->inputs),
                .column_places = (int32_t)column_gap};
    for (int64_t column = 0; column < across->outputs; column++) {
        at.columns = window_of(across, column);
        at.from = element_at(problem, plane, X, at.rows.first, at.columns.first);
        at.out = element_at(problem, plane, OUT, row, column);
        at.indices = element_at(problem, plane, INDICES, row, column);
        at.first = (int32_t)(at.rows.first * across->inputs + at.columns.first);
        for (int64_t channel = 0, count; channel < channels.length; channel += count) {
            const int64_t left = channels.length - channel;
            const bool tile = dense && left >= TILE * LANES32;
            count = tile ? TILE * LANES32 : om_min(left, LANES32);
            if (tile ? pool_vectors(&at, &packed, channel, LANES32, TILE, indexed, dtype)
                     : pool_vectors(&at, &channels, channel, count, 1, indexed, dtype))
                continue;
            for (int64_t k = channel; k < channel + count; k++) {
                const pool_plane one = plane_after(*plane, &problem->planes.axes[0], k);
                om_pool_elements(problem, &one, row, column, 1);
            }
        }
    }
}

static void pool_row(const pool_problem *problem, const pool_plane *plane, int64_t row) {
    if (problem->has_indices)
        WITH_FLOAT_DTYPE(problem->dtype, pool_row_as, problem, plane, row, true);
    else
        WITH_FLOAT_DTYPE(problem->dtype, pool_row_as, problem, plane, row, false);
}

const pool_channel_kernels OM_PER_ISA(om_pool_channel_kernels) = {.row = pool_row};
