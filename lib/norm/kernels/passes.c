/* The passes: one loop, specialised for each pass and dtype. */
#include "core/assert.h"
#include "core/dispatch.h"
#include "norm/kernels.h"
#include "norm/kernels/exponential.h"

/* One line, while it is swept. */
typedef struct line {
    char *out, *kept;
    const char *x;
    norm_weights weights;
    const exponential *exp;
    vf32 shift, offset, scale;
    vf32 first[BATCH], second[BATCH]; /* maxima or sums, and squares, for each vector of a batch */
} line;

INLINE bool is_exponential(norm_pass pass) {
    return pass == NORM_PASS_EXP_SUM || pass == NORM_PASS_EXP_KEEP;
}

/* Of the exponential's polynomial. A sum averages out some of its error. */
INLINE int degree_of(norm_pass pass, om_dtype dtype) {
    return dtype != OM_FLOAT32 ? 4 : pass == NORM_PASS_EXP_SUM ? 5 : 6;
}

INLINE void apply_weights(norm_weights weights, vf32 *v, int n, int64_t at, bool may_have_bias,
                          om_dtype dtype) {
    vf32 weight[BATCH], bias[BATCH];
    batch_load(weight, n, weights.weight + at * float_bytes(dtype), dtype);
    if (may_have_bias && weights.bias) {
        batch_load(bias, n, weights.bias + at * float_bytes(dtype), dtype);
        EACH (k, n)
            v[k] = f32_mul_add(v[k], weight[k], bias[k]);
    } else {
        EACH (k, n)
            v[k] *= weight[k];
    }
}

/* Gives the `n` vectors from element `at` on that the pass adds up or stores. */
INLINE void compute(const line *self, vf32 *v, int n, int64_t at, norm_pass pass, om_dtype dtype) {
    if (pass == NORM_PASS_SCALE)
        batch_load(v, n, self->kept + at * float_bytes(OM_FLOAT32), OM_FLOAT32);
    else
        batch_load(v, n, self->x + at * float_bytes(dtype), dtype);
    if (is_exponential(pass))
        exponentials(self->exp, v, n, self->shift, degree_of(pass, dtype));
    EACH (k, n) {
        if (pass == NORM_PASS_MOMENTS)
            v[k] -= self->shift;
        if (pass == NORM_PASS_SUBTRACT)
            v[k] = (v[k] - self->shift) - self->offset;
        if (pass == NORM_PASS_SCALE || pass == NORM_PASS_RESCALE)
            v[k] *= self->scale;
        if (pass == NORM_PASS_NORMALIZE)
            v[k] = f32_mul_add(v[k] - self->shift, self->scale, self->offset);
    }
    if (pass < NORM_PASS_RESCALE || !self->weights.weight)
        return;
    if (dtype == OM_FLOAT32 || self->weights.dtype == OM_FLOAT32)
        apply_weights(self->weights, v, n, at, pass == NORM_PASS_NORMALIZE, OM_FLOAT32);
    else
        apply_weights(self->weights, v, n, at, pass == NORM_PASS_NORMALIZE, dtype);
}

INLINE vf32 sum_of_batch(const vf32 v[BATCH]) {
    return (v[0] + v[1]) + (v[2] + v[3]);
}

/* A maximum may or may not notice NaN. Either way the exponentials then have one. */
INLINE void accumulate(line *self, const vf32 *v, int n, norm_pass pass) {
    if (is_exponential(pass)) { /* which has no registers to spare */
        self->first[n < BATCH] += n == BATCH ? sum_of_batch(v) : v[0];
        return;
    }
    EACH (k, n) {
        if (pass == NORM_PASS_MAXIMUM)
            self->first[k] = f32_max(self->first[k], v[k]);
        if (norm_gives_sum(pass))
            self->first[k] += v[k];
        if (norm_gives_squares(pass))
            self->second[k] = f32_mul_add(v[k], v[k], self->second[k]);
    }
}

INLINE void store(const line *self, const vf32 *v, int n, int64_t at, norm_pass pass,
                  om_dtype dtype) {
    if (pass == NORM_PASS_EXP_KEEP)
        batch_store(self->kept + at * float_bytes(OM_FLOAT32), v, n, OM_FLOAT32);
    if (pass >= NORM_PASS_SCALE)
        batch_store(self->out + at * float_bytes(dtype), v, n, dtype);
}

INLINE void step(line *self, int n, int64_t at, norm_pass pass, om_dtype dtype) {
    vf32 v[BATCH];
    compute(self, v, n, at, pass, dtype);
    accumulate(self, v, n, pass);
    store(self, v, n, at, pass, dtype);
}

/* A line that is not whole vectors ends with a vector that overlaps the one before. That one is
 * computed first and stored last, since the line may be overwritten in place. */
INLINE void sweep_line(line *self, const norm_lines *lines, norm_pass pass, om_dtype dtype) {
    const int64_t length = lines->length;
    const int32_t extra = (int32_t)length & (LANES32 - 1);
    vf32 last = {0};
    if (extra) {
        compute(self, &last, 1, length - LANES32, pass, dtype);
        const vi32 is_new = i32_lane_numbers() >= LANES32 - extra;
        const vf32 counted = pass == NORM_PASS_MAXIMUM ? last : (vf32)((vi32)last & is_new);
        accumulate(self, &counted, 1, pass);
    }
    const int64_t in_batches = length & -(int64_t)BATCH_LANES;
    for (int64_t at = 0; at < in_batches; at += BATCH_LANES) {
        if (lines->x_ahead && (is_exponential(pass) || pass >= NORM_PASS_RESCALE))
            batch_prefetch(self->x + at * float_bytes(dtype), lines->x_ahead, dtype);
        if (lines->x_ahead && (is_exponential(pass) || norm_gives_squares(pass)))
            batch_prefetch(self->out + at * float_bytes(dtype), lines->out_ahead, dtype);
        step(self, BATCH, at, pass, dtype);
    }
#pragma GCC unroll 1
    for (int64_t at = in_batches; at < length - extra; at += LANES32)
        step(self, 1, at, pass, dtype);
    if (extra)
        store(self, &last, 1, length - LANES32, pass, dtype);
}

INLINE vf32 get_statistic(const float *values, int64_t index, bool interleaved) {
    return interleaved ? (vf32)vec_load(values + index * LANES32) : f32_splat(values[index]);
}

INLINE void put_statistic(float *values, int64_t index, bool interleaved, vf32 all,
                          bool is_maximum) {
    if (interleaved)
        vec_store(values + index * LANES32, (vu8)all);
    else
        values[index] = (is_maximum ? f32_max_of_lanes(all) : f32_sum_of_lanes(all))[0];
}

INLINE void sweep(const norm_lines *given, norm_statistics *statistics, norm_pass pass,
                  om_dtype dtype) {
    const norm_lines lines = *given;
    const bool interleaved = lines.interleaved;
    const exponential exp =
        make_exponential(pass == NORM_PASS_EXP_KEEP ? 32 : 0, degree_of(pass, dtype));
    OM_ASSERT(lines.length >= LANES32);
    for (int64_t index = 0; index < lines.count; index++) {
        line self = {.out = lines.out + index * lines.out_step,
                     .kept = lines.kept + index * lines.kept_step,
                     .x = lines.x + index * lines.x_step,
                     .weights = lines.weights,
                     .exp = &exp,
                     .shift = get_statistic(statistics->shift, index, interleaved),
                     .offset = get_statistic(statistics->offset, index, interleaved),
                     .scale = get_statistic(statistics->scale, index, interleaved)};
        const vf32 *first = self.first;
        EACH (k, BATCH)
            self.first[k] = f32_splat(pass == NORM_PASS_MAXIMUM ? -INFINITY : 0);
        sweep_line(&self, &lines, pass, dtype);
        if (pass == NORM_PASS_MAXIMUM)
            put_statistic(statistics->shift, index, interleaved,
                          f32_max(f32_max(first[0], first[1]), f32_max(first[2], first[3])), true);
        if (norm_gives_sum(pass))
            put_statistic(statistics->sum, index, interleaved,
                          is_exponential(pass) ? first[0] + first[1] : sum_of_batch(first), false);
        if (norm_gives_squares(pass))
            put_statistic(statistics->squares, index, interleaved, sum_of_batch(self.second),
                          false);
    }
}

#define EACH_PASS(f, dtype)                                                                    \
    f(MAXIMUM, dtype) f(EXP_SUM, dtype) f(EXP_KEEP, dtype) f(SQUARES, dtype) f(MOMENTS, dtype) \
        f(SCALE, dtype) f(SUBTRACT, dtype) f(RESCALE, dtype) f(NORMALIZE, dtype)
#define EACH_KERNEL(f) EACH_PASS(f, FLOAT16) EACH_PASS(f, BFLOAT16) EACH_PASS(f, FLOAT32)

#define DEFINE_KERNEL(pass, dtype)                                                             \
    static void sweep_##pass##_##dtype(const norm_lines *lines, norm_statistics *statistics) { \
        sweep(lines, statistics, NORM_PASS_##pass, OM_##dtype);                                \
    }
#define ENTRY(pass, dtype) [OM_FLOAT_INDEX(OM_##dtype)][NORM_PASS_##pass] = sweep_##pass##_##dtype,

EACH_KERNEL(DEFINE_KERNEL)

const norm_pass_kernels OM_PER_ISA(om_norm_pass_kernels) = {{EACH_KERNEL(ENTRY)}};
