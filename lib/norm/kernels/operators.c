/* Each operator as a sequence of passes. The arithmetic between them has one row in each lane. */
#include <float.h>

#include "core/dispatch.h"
#include "norm/kernels.h"
#include "simd/fast_math.h"
#include "simd/float_memory.h"

static void run_pass(const norm_group *group, norm_pass pass, norm_statistics *statistics) {
    if (group->sweep_in_pieces)
        group->sweep_in_pieces(group, pass, statistics);
    else
        group->sweep[pass](&group->lines, statistics);
}

INLINE vf32 get(const float *values) {
    return (vf32)vec_load(values);
}

INLINE void put(float *values, vf32 v) {
    vec_store(values, (vu8)v);
}

/* Gives a value to the lanes beyond the last row, which no pass writes. */
INLINE void pad(const norm_group *group, float *values, float filler) {
    put(values + (group->rows - 1) / LANES32 * LANES32, f32_splat(filler));
}

static void softmax(const norm_group *group, norm_statistics *statistics) {
    pad(group, statistics->sum, 1);
    run_pass(group, NORM_PASS_MAXIMUM, statistics);
    run_pass(group, NORM_PASS_EXP_KEEP, statistics);
    for (int64_t row = 0; row < group->rows; row += LANES32)
        put(statistics->scale + row, 1 / get(statistics->sum + row));
    run_pass(group, NORM_PASS_SCALE, statistics);
}

/* f32_log without its emulated multiply-adds, for a sum that is at least 1, or NaN. */
INLINE vf32 log_of_sum(vf32 sum) {
    static const float c[] = {F32_LOG1P_TERMS};
    const vu32 shifted = (vu32)sum - F32_SQRT_HALF_BITS;
    const vf32 f = (vf32)((shifted & 0x7fffff) + F32_SQRT_HALF_BITS) - 1;
    const vf32 exponent = __builtin_convertvector((vi32)shifted >> 23, vf32) + sum * 0;
    const vf32 log1p = f32_mul_add(f * f, f32_horner(f, c, COUNT_OF(c)), f);
    return f32_mul_add(exponent, f32_splat(0.693359375f), log1p - exponent * 2.1219444e-4f);
}

static void log_softmax(const norm_group *group, norm_statistics *statistics) {
    pad(group, statistics->sum, 1);
    run_pass(group, NORM_PASS_MAXIMUM, statistics);
    run_pass(group, NORM_PASS_EXP_SUM, statistics);
    for (int64_t row = 0; row < group->rows; row += LANES32)
        put(statistics->offset + row, log_of_sum(get(statistics->sum + row)));
    run_pass(group, NORM_PASS_SUBTRACT, statistics);
}

INLINE vf32 reciprocal_deviation(vf32 variance, float eps) {
    return 1 / f32_sqrt(variance + eps);
}

static double element_of(const norm_group *group, int64_t row, int64_t k) {
    const norm_lines *lines = &group->lines;
    const int64_t line = lines->interleaved ? row / LANES32 : row;
    const int64_t at = lines->interleaved ? k * LANES32 + row % LANES32 : k;
    const char *from = lines->x + line * lines->x_step + at * float_bytes(group->dtype);
    return f32_load_first(from, 1, group->dtype)[0];
}

/* Sums that overflow float32 leave a scale of 0 or NaN. If such a row is finite, its statistics are
 * worked out again in float64. */
__attribute__((cold)) static void mend_overflows(const norm_group *group, bool centers,
                                                 norm_statistics *statistics) {
    const double length = (double)group->row_length;
    for (int64_t row = 0; row < group->rows; row++) {
        if (statistics->scale[row] > 0)
            continue;
        double mean = 0, squares = 0;
        for (int64_t k = 0; centers && k < group->row_length; k++)
            mean += element_of(group, row, k);
        mean /= length;
        for (int64_t k = 0; k < group->row_length; k++)
            squares += pow(element_of(group, row, k) - mean, 2);
        if (!isfinite(squares))
            continue;
        const double scale = 1 / sqrt(squares / length + group->eps);
        const float shift = sqrt(squares) < FLT_MAX / 2 ? (float)mean : 0; /* x - shift must fit */
        statistics->shift[row] = shift;
        statistics->scale[row] = (float)scale;
        statistics->offset[row] = (float)((shift - mean) * scale);
        statistics->sum[row] = (float)mean;
    }
}

/* The variance is mean(d^2) - mean(d)^2, for d = x - shift. That cancels unless the shift is near
 * the mean, so a row where it is not gets its mean as the next shift. If its sum has overflowed, it
 * gets its maximum. Returns whether any row needs another pass. */
static bool move_shifts(const norm_group *group, norm_statistics *statistics) {
    const float length = (float)group->row_length;
    vi32 any_moves = {0}, any_overflows = {0};
    for (int64_t row = 0; row < group->rows; row += LANES32) {
        const vf32 offset = get(statistics->offset + row), shift = get(statistics->shift + row);
        const vf32 squares = get(statistics->squares + row);
        const vi32 moves = (offset * offset * (8 * length) > squares) | (squares > FLT_MAX);
        const vf32 next = VEC_SELECT(moves, shift + offset, shift);
        put(statistics->shift + row, next);
        put(statistics->scale + row, next);
        any_moves |= moves;
        any_overflows |= next * 0 != 0;
    }
    if (mask32_bits(any_overflows)) {
        run_pass(group, NORM_PASS_MAXIMUM, statistics);
        for (int64_t row = 0; row < group->rows; row++)
            if (isfinite(statistics->scale[row]))
                statistics->shift[row] = statistics->scale[row];
    }
    return mask32_bits(any_moves);
}

static void layer_norm(const norm_group *group, norm_statistics *statistics) {
    enum { MOST_TRIES = 3 };
    const float length = (float)group->row_length;
    pad(group, statistics->sum, 0);
    pad(group, statistics->squares, 1);
    for (int64_t row = 0; row < group->rows; row += LANES32)
        put(statistics->shift + row, f32_splat(0));
    int tries = 0;
    do {
        run_pass(group, NORM_PASS_MOMENTS, statistics);
        for (int64_t row = 0; row < group->rows; row += LANES32)
            put(statistics->offset + row, get(statistics->sum + row) / length);
    } while (++tries < MOST_TRIES && move_shifts(group, statistics));
    vi32 any_lost = {0};
    for (int64_t row = 0; row < group->rows; row += LANES32) {
        const vf32 offset = get(statistics->offset + row);
        const vf32 excess = f32_min(f32_splat(FLT_MAX), offset * offset);
        const vf32 variance =
            f32_max(f32_splat(0), get(statistics->squares + row) / length - excess);
        const vf32 scale = reciprocal_deviation(variance, group->eps);
        put(statistics->scale + row, scale);
        put(statistics->offset + row, -offset * scale);
        put(statistics->sum + row, get(statistics->shift + row) + offset);
        any_lost |= ~(scale > 0);
    }
    if (mask32_bits(any_lost))
        mend_overflows(group, true, statistics);
    run_pass(group, NORM_PASS_NORMALIZE, statistics);
}

static void rms_norm(const norm_group *group, norm_statistics *statistics) {
    pad(group, statistics->squares, 1);
    run_pass(group, NORM_PASS_SQUARES, statistics);
    vi32 any_lost = {0};
    for (int64_t row = 0; row < group->rows; row += LANES32) {
        const vf32 mean_square = get(statistics->squares + row) / (float)group->row_length;
        const vf32 scale = reciprocal_deviation(mean_square, group->eps);
        put(statistics->scale + row, scale);
        any_lost |= ~(scale > 0);
    }
    if (mask32_bits(any_lost))
        mend_overflows(group, false, statistics);
    run_pass(group, NORM_PASS_RESCALE, statistics);
}

const norm_operator_kernels OM_PER_ISA(om_norm_operator_kernels) = {{
    [NORM_SOFTMAX] = softmax,
    [NORM_LOG_SOFTMAX] = log_softmax,
    [NORM_LAYER] = layer_norm,
    [NORM_RMS] = rms_norm,
}};
