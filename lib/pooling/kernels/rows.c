/* The method for channels first. A first pass takes the maxima down the columns of the input, into
 * one line of scratch for each row of the output. A second pass takes the maxima across the lines.
 */
#include "pooling/kernels/common.h"

/* A line has `pitch` maxima and then, if indices are wanted, as many places. Input column 0 is at
 * `margin`. Around the input's columns the maxima are minus infinity, and the places NOWHERE. */
typedef struct line_layout {
    int64_t margin, pitch, floats;
} line_layout;

enum { NOWHERE = INT32_MAX };

static line_layout lay_out(const pool_problem *problem) {
    const pool_axis *across = &problem->across;
    const int64_t margin = om_round_up(across->padding, LANES32);
    /* The lanes of a last vector that are not outputs load from beyond the last window. */
    const int64_t columns = om_max(across->inputs, reach_of(across) + 2 * LANES32);
    const int64_t pitch = margin + om_round_up(columns, LANES32);
    return (line_layout){margin, pitch, problem->has_indices ? 2 * pitch : pitch};
}

static int64_t line_bytes(const pool_problem *problem) {
    return lay_out(problem).floats * 4;
}

static void prepare(const pool_problem *problem, int64_t lines, char *scratch) {
    const line_layout layout = lay_out(problem);
    for (float *line = (float *)scratch; lines-- > 0; line += layout.floats)
        for (int64_t k = 0; k < layout.floats; k += LANES32)
            vec_store(line + k,
                      k < layout.pitch ? (vu8)f32_splat(-INFINITY) : (vu8)VEC_SPLAT(vi32, NOWHERE));
}

/* The taps of one row of the output. */
typedef struct column_taps {
    const char *from;
    int64_t count, step;
    int32_t first_place, place_step;
} column_taps;

/* Takes the maxima of `lanes` columns, and returns the sum of their taps. */
INLINE vf32 reduce_columns(float *line, int64_t pitch, column_taps taps, int64_t column,
                           int64_t lanes, bool indexed, om_dtype dtype) {
    const char *from = taps.from + column * float_bytes(dtype);
    vf32 sum = load_tap(from, lanes, dtype);
    vi32 place = VEC_SPLAT(vi32, taps.first_place);
    maximum best = {sum, place};
    for (int64_t i = 1; i < taps.count; i++) {
        const vf32 tap = load_tap(from + i * taps.step, lanes, dtype);
        take_tap(&best, tap, place += taps.place_step, indexed);
        sum += tap;
    }
    best.place += i32_lane_numbers() + (int32_t)column;
    if (lanes < LANES32) {
        const vi32 real = i32_lane_numbers() < (int32_t)lanes;
        best.value = VEC_SELECT(real, best.value, f32_splat(-INFINITY));
        best.place = VEC_SELECT(real, best.place, VEC_SPLAT(vi32, NOWHERE));
    }
    vec_store(line + column, (vu8)best.value);
    if (indexed)
        vec_store(line + pitch + column, (vu8)best.place);
    return sum;
}

/* The last vector overlaps the one before it. */
INLINE vf32 fill_line(float *line, int64_t pitch, column_taps taps, int64_t count, int64_t width,
                      bool indexed, om_dtype dtype) {
    taps.count = count;
    vf32 sum = {0};
    for (int64_t column = 0; column < width - LANES32; column += LANES32)
        sum += reduce_columns(line, pitch, taps, column, LANES32, indexed, dtype);
    return sum + reduce_columns(line, pitch, taps, width - LANES32, LANES32, indexed, dtype);
}

/* Returns a bit for each line that may have met a NaN. */
INLINE uint64_t pass_down_as(const pool_problem *problem, const pool_band *band, line_layout layout,
                             float *line, bool indexed, om_dtype dtype) {
    const pool_axis down = problem->down;
    const int64_t width = problem->across.inputs, planes = band->planes, pitch = layout.pitch;
    const int64_t plane_step = problem->planes.axes[0].stride[X];
    const int64_t first_row = band->first_row, end_row = first_row + band->rows;
    const char *const start = (const char *)band->first_plane.start[X];
    column_taps taps = {.step = down.dilation * down.step[X],
                        .place_step = (int32_t)(down.dilation * width)};
    uint64_t suspects = 0, bit = 1;
    for (int64_t row = first_row; row < end_row; row++) {
        const pool_window window = window_of(&down, row);
        taps.count = window.taps;
        taps.first_place = (int32_t)(window.first * width);
        for (int64_t plane = 0; plane < planes; plane++, line += layout.floats, bit <<= 1) {
            taps.from = start + plane * plane_step + window.first * down.step[X];
            const vf32 sum =
                width < LANES32   ? reduce_columns(line, pitch, taps, 0, width, indexed, dtype)
                : taps.count == 2 ? fill_line(line, pitch, taps, 2, width, indexed, dtype)
                : taps.count == 3 ? fill_line(line, pitch, taps, 3, width, indexed, dtype)
                                  : fill_line(line, pitch, taps, taps.count, width, indexed, dtype);
            suspects |= may_have_nan(sum) ? bit : 0;
        }
    }
    return suspects;
}

__attribute__((noinline)) static uint64_t
pass_down(const pool_problem *problem, const pool_band *band, line_layout layout, float *lines) {
    return problem->has_indices
               ? WITH_FLOAT_DTYPE(problem->dtype, pass_down_as, problem, band, layout, lines, true)
               : WITH_FLOAT_DTYPE(problem->dtype, pass_down_as, problem, band, layout, lines,
                                  false);
}

/* The windows along a line. The first two are constants in the common cases. */
typedef struct row_taps {
    int64_t stride; /* 1, 2, or 0 for any other, which goes by `offsets` */
    int64_t count, dilation;
    const int32_t *offsets;
} row_taps;

/* A stride of 2 takes one shuffle within segments, which leaves the outputs in paired order. */
#define OF_PHASE(lane, phase) ((lane) % 4 / 2 * LANES32 + (lane) / 4 * 4 + (lane) % 2 * 2 + (phase))

/* Loads tap `j` of a vector of windows. */
INLINE vf32 load_across(const float *from, row_taps taps, int64_t j) {
    const int64_t offset = j * taps.dilation;
    if (taps.stride == 0)
        return (vf32)i32_gather((const int32_t *)from + offset, taps.offsets);
    if (taps.stride == 1)
        return (vf32)vec_load(from + offset);
    /* Where the compiler can tell, an odd tap shares the loads of the one before it. */
    const bool odd = __builtin_constant_p(offset) && offset % 2;
    const vf32 low = (vf32)vec_load(from + offset - odd);
    const vf32 high = (vf32)vec_load(from + offset - odd + LANES32);
    return odd ? __builtin_shufflevector(low, high, EACH_LANE32(OF_PHASE, 1))
               : __builtin_shufflevector(low, high, EACH_LANE32(OF_PHASE, 0));
}

/* Of equal maxima, the one with the least place came first. The places are in paired order. */
INLINE maximum reduce_across(const float *from, int64_t pitch, row_taps taps, bool indexed) {
    vf32 value = load_across(from, taps, 0);
#pragma GCC unroll 2
    for (int64_t j = 1; j < taps.count; j++)
        value = f32_max(load_across(from, taps, j), value);
    vi32 place = VEC_SPLAT(vi32, NOWHERE);
    for (int64_t j = 0; indexed && j < taps.count; j++) {
        const vi32 beaten = (vi32)((vu32)(load_across(from, taps, j) < value) >> 1);
        const vi32 candidate = (vi32)load_across(from + pitch, taps, j) | beaten;
        place = j == 0 ? candidate : i32_min(place, candidate);
    }
    return taps.stride == 2 ? (maximum){TO_PLAIN(value), place}
                            : (maximum){value, TO_PAIRED(place)};
}

INLINE void store_vector(char *out, int64_t column, vf32 value, om_dtype dtype) {
    store_maxima(out + column * float_bytes(dtype), float_bytes(dtype), value, LANES32, dtype);
}

/* For a row that is short or has gaps. */
__attribute__((noinline)) static void store_any(const pool_problem *problem, char *out,
                                                char *indices, int64_t column, vf32 value,
                                                vi32 place) {
    const int64_t *steps = problem->across.step, count = problem->across.outputs;
    WITH_FLOAT_DTYPE(problem->dtype, store_maxima, out + column * steps[OUT], steps[OUT], value,
                     count);
    if (problem->has_indices)
        store_indices(indices + column * steps[INDICES], steps[INDICES], place, count);
}

/* Whether a row can be stored in whole vectors. A short one may spill into the next `rows` - 1,
 * which are written after it. */
INLINE bool takes_vectors(const pool_problem *problem, int operand, int64_t size, int64_t rows) {
    const int64_t outputs = problem->across.outputs;
    const bool joined = problem->down.step[operand] == outputs * size;
    return problem->across.step[operand] == size && outputs * (joined ? rows : 1) >= LANES32;
}

INLINE void pass_across_as(const pool_problem *problem, const pool_band *band, line_layout layout,
                           const float *line, row_taps taps, bool indexed) {
    const pool_axis across = problem->across;
    const om_dtype dtype = problem->dtype;
    const int64_t stride = taps.stride ? taps.stride : across.stride;
    const int64_t last = om_max(across.outputs - LANES32, 0), planes = band->planes;
    const int64_t out_step = problem->planes.axes[0].stride[OUT];
    const int64_t index_step = problem->planes.axes[0].stride[INDICES];
    const int64_t end_row = band->first_row + band->rows;
    for (int64_t row = band->first_row; row < end_row; row++) {
        const bool plain = takes_vectors(problem, OUT, float_bytes(dtype), end_row - row) &&
                           (!indexed || takes_vectors(problem, INDICES, 8, end_row - row));
        char *const first_out = element_at(problem, &band->first_plane, OUT, row, 0);
        const uintptr_t first_index =
            (uintptr_t)element_at(problem, &band->first_plane, INDICES, row, 0);
        for (int64_t plane = 0; plane < planes; plane++, line += layout.floats) {
            char *const out = first_out + plane * out_step;
            char *const indices = (char *)(first_index + (uintptr_t)(plane * index_step));
            for (int64_t column = 0;; column = om_min(column + LANES32, last)) {
                const maximum best =
                    reduce_across(line + column * stride, layout.pitch, taps, indexed);
                if (plain) {
                    WITH_FLOAT_DTYPE(dtype, store_vector, out, column, best.value);
                    if (indexed)
                        store_indices(indices + column * 8, 8, best.place, LANES32);
                } else {
                    store_any(problem, out, indices, column, best.value, best.place);
                }
                if (column == last)
                    break;
            }
        }
    }
}

INLINE void pass_across_with(const pool_problem *problem, const pool_band *band, line_layout layout,
                             const float *lines, bool indexed) {
    const pool_axis *across = &problem->across;
    const int64_t stride = across->stride, count = across->taps, dilation = across->dilation;
#define PASS(...) pass_across_as(problem, band, layout, lines, (row_taps){__VA_ARGS__}, indexed)
    if (stride == 2 && count == 2 && dilation == 1) {
        PASS(2, 2, 1, NULL);
    } else if (stride == 2 && count == 3 && dilation == 1) {
        PASS(2, 3, 1, NULL);
    } else if (stride == 1 && count == 3) {
        PASS(1, 3, dilation, NULL);
    } else if (stride == 1) {
        PASS(1, count, dilation, NULL);
    } else {
        int32_t offsets[LANES32];
        for (int lane = 0; lane < LANES32; lane++)
            offsets[lane] = (int32_t)(om_min(lane, across->outputs - 1) * stride);
        PASS(0, count, dilation, offsets);
    }
}

static void run(const pool_problem *problem, const pool_band *band, char *scratch) {
    const line_layout layout = lay_out(problem);
    float *lines = (float *)scratch + layout.margin;
    uint64_t suspects = pass_down(problem, band, layout, lines);
    if (problem->has_indices)
        pass_across_with(problem, band, layout, lines - problem->across.padding, true);
    else
        pass_across_with(problem, band, layout, lines - problem->across.padding, false);
    for (; suspects; suspects &= suspects - 1) {
        const int line = __builtin_ctzll(suspects);
        const pool_plane plane =
            plane_after(band->first_plane, problem->planes.axes, line % band->planes);
        om_pool_elements(problem, &plane, band->first_row + line / band->planes, 0,
                         problem->across.outputs);
    }
}

const pool_row_kernels OM_PER_ISA(om_pool_row_kernels) = {
    .line_bytes = line_bytes, .prepare = prepare, .run = run};
