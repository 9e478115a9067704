/* The method for channels first. The lanes of a vector are neighbouring outputs of a row. The input
 * is staged so that one plain load fetches the same tap for all of them, at any stride. */
#include "pooling/kernels/maxima.h"

typedef struct workspace {
    float *staged;
    int32_t *first_columns; /* for each output column, the input of its first real tap */
    int64_t *tap_offsets;   /* for each column of taps, its place in a staged row */
} workspace;

static int64_t staged_floats(const pool_band *band) {
    return band->inputs * band->row_floats;
}

static workspace lay_out(const pool_band *band, char *scratch) {
    float *staged = (float *)scratch, *columns = staged + staged_floats(band);
    return (workspace){staged, (int32_t *)columns, (int64_t *)(columns + band->pitch)};
}

static int64_t scratch_bytes(const pool_problem *problem, const pool_band *band) {
    return (staged_floats(band) + band->pitch) * 4 + problem->across.taps * 8;
}

static void fill_with_padding(float *to, int64_t count) {
    for (int64_t k = 0; k < count; k += LANES32)
        vec_store(to + k, (vu8)f32_splat(-INFINITY));
}

static void prepare(const pool_problem *problem, const pool_band *band, char *scratch) {
    const pool_axis *across = &problem->across;
    const workspace space = lay_out(band, scratch);
    fill_with_padding(space.staged, staged_floats(band));
    for (int64_t column = 0; problem->has_indices && column < om_max(across->outputs, LANES32);
         column++)
        space.first_columns[column] =
            column < across->outputs ? (int32_t)window_of(across, column).first : 0;
    for (int64_t tap = 0; tap < across->taps; tap++) {
        const int64_t column =
            band->margin * across->stride + tap * across->dilation - across->padding;
        space.tap_offsets[tap] = column % across->stride * band->pitch + column / across->stride;
    }
}

/* Stores the even elements of two vectors, and the odd ones `pitch` floats further on. */
INLINE void store_two_phases(float *to, int64_t pitch, vf32 low, vf32 high) {
#define EVERY_OTHER(lane, phase) (2 * (lane) + (phase))
    vec_store(to, (vu8)__builtin_shufflevector(low, high, EACH_LANE32(EVERY_OTHER, 0)));
    vec_store(to + pitch, (vu8)__builtin_shufflevector(low, high, EACH_LANE32(EVERY_OTHER, 1)));
}

/* Loads `count` elements, up to a whole vector, and pads them. */
INLINE vf32 load_padded(const char *from, int64_t count, om_dtype dtype) {
    return VEC_SELECT(i32_lane_numbers() < (int32_t)count, f32_load_first(from, count, dtype),
                      f32_splat(-INFINITY));
}

INLINE void stage_two_phases(float *to, int64_t pitch, const char *from, int64_t count,
                             om_dtype dtype) {
    const int64_t half = LANES32 * float_bytes(dtype);
    for (; count >= 2 * LANES32; count -= 2 * LANES32, from += 2 * half, to += LANES32)
        store_two_phases(to, pitch, f32_load(from, dtype), f32_load(from + half, dtype));
    if (count > LANES32)
        store_two_phases(to, pitch, f32_load(from, dtype),
                         load_padded(from + half, count - LANES32, dtype));
    else if (count > 0)
        store_two_phases(to, pitch, load_padded(from, count, dtype), f32_splat(-INFINITY));
}

INLINE void stage_as(float *staged, const pool_problem *problem, const pool_band *band,
                     const pool_plane *plane, int64_t first, int64_t count, om_dtype dtype) {
    const int64_t width = problem->across.inputs, stride = problem->across.stride;
    const int64_t step = problem->across.step[X], pitch = band->pitch;
    const int64_t shortest = width / stride, longer_phases = width % stride;
    for (int64_t row = first; row < first + count; row++, staged += band->row_floats) {
        if (row < 0 || row >= problem->down.inputs) {
            fill_with_padding(staged, band->row_floats);
            continue;
        }
        const char *from = element_at(problem, plane, X, row, 0);
        float *to = staged + band->margin;
        if (stride == 2 && step == float_bytes(dtype)) {
            stage_two_phases(to, pitch, from, width, dtype);
            continue;
        }
        for (int64_t phase = 0; phase < stride && phase < width; phase++, to += pitch) {
            const int64_t length = shortest + (phase < longer_phases);
            f32_read_row(to, from + phase * step, length > 1 ? stride * step : 0, length, dtype);
            fill_with_padding(to + length, LANES32);
        }
    }
}

__attribute__((noinline)) static void stage(float *staged, const pool_problem *problem,
                                            const pool_band *band, const pool_plane *plane,
                                            int64_t first, int64_t count) {
    WITH_FLOAT_DTYPE(problem->dtype, stage_as, staged, problem, band, plane, first, count);
}

/* The maxima of one vector in each of TILE rows. A place counts from the window's corner. */
INLINE maxima scan_windows(const pool_problem *problem, const pool_band *band,
                           const int64_t *tap_offsets, const float *const corners[TILE],
                           int64_t column, bool indexed) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    maxima best = start_maxima(0);
    for (int64_t i = 0; i < down->taps; i++) {
        const int64_t start = column + i * down->dilation * band->row_floats;
        vu32 place = VEC_SPLAT(vu32, (uint32_t)(i * down->dilation * across->inputs));
        for (int64_t j = 0; j < across->taps; j++, place += (uint32_t)across->dilation) {
            vf32 taps[TILE];
            UNROLL
            for (int k = 0; k < TILE; k++)
                taps[k] = (vf32)vec_load_once(corners[k] + start + tap_offsets[j]);
            take_tap(&best, taps, TILE, (vi32)place, indexed);
        }
    }
    return best;
}

/* Computes TILE rows, from `row` on. If only `count` are left, it repeats the last of them. */
INLINE void pool_tile_as(const pool_problem *problem, const pool_band *band,
                         const pool_plane *plane, const workspace *space, const float *staged,
                         int64_t row, int64_t count, bool indexed, om_dtype dtype) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    const int64_t outputs = across->outputs, lanes = om_min(outputs, LANES32);
    const int64_t out_step = across->step[OUT], index_step = across->step[INDICES];
    const float *corners[TILE];
    char *out[TILE], *indices[TILE];
    int32_t corner_places[TILE], first_places[TILE];
    UNROLL
    for (int k = 0; k < TILE; k++) {
        const int64_t below = om_min(k, count - 1);
        corners[k] = staged + below * down->stride * band->row_floats;
        out[k] = element_at(problem, plane, OUT, row + below, 0);
        indices[k] = element_at(problem, plane, INDICES, row + below, 0);
        corner_places[k] =
            (int32_t)(((row + below) * down->stride - down->padding) * across->inputs);
        first_places[k] = (int32_t)(window_of(down, row + below).first * across->inputs);
    }
    for (int64_t next = 0; next < outputs; next += LANES32) {
        const int64_t column = om_min(next, outputs - lanes);
        const maxima best =
            scan_windows(problem, band, space->tap_offsets, corners, column, indexed);
        if (__builtin_expect(may_have_nan(&best), 0)) {
            for (int64_t k = 0; k < count && k < TILE; k++)
                om_pool_elements(problem, plane, row + k, column, lanes);
            continue;
        }
        const vu32 corner_columns =
            ((vu32)i32_lane_numbers() + (uint32_t)column) * (uint32_t)across->stride -
            (uint32_t)across->padding;
        UNROLL
        for (int k = 0; k < TILE; k++) {
            f32_store_strided(out[k] + column * out_step, out_step, best.value[k], lanes, dtype);
            if (!indexed)
                continue;
            /* If no tap beat minus infinity, the first real tap is the one. */
            const vi32 first = (vi32)vec_load(space->first_columns + column) + first_places[k];
            const vu32 winner = corner_columns + (uint32_t)corner_places[k] + (vu32)best.place[k];
            store_indices(indices[k] + column * index_step, index_step,
                          i32_max((vi32)winner, first), lanes);
        }
    }
}

static void pool_rows(const pool_problem *problem, const pool_band *band, const pool_plane *plane,
                      int64_t row, int64_t count, char *scratch) {
    const pool_axis *down = &problem->down;
    const workspace space = lay_out(band, scratch);
    stage(space.staged, problem, band, plane, row * down->stride - down->padding,
          band->inputs - (band->outputs - count) * down->stride);
    for (int64_t done = 0; done < count; done += TILE) {
        const float *staged = space.staged + done * down->stride * band->row_floats;
        if (problem->has_indices)
            WITH_FLOAT_DTYPE(problem->dtype, pool_tile_as, problem, band, plane, &space, staged,
                             row + done, count - done, true);
        else
            WITH_FLOAT_DTYPE(problem->dtype, pool_tile_as, problem, band, plane, &space, staged,
                             row + done, count - done, false);
    }
}

const pool_kernels OM_PER_ISA(om_pool_kernels) = {
    .lanes = LANES32, .scratch_bytes = scratch_bytes, .prepare_rows = prepare, .rows = pool_rows};
