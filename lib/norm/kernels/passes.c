/* The passes: one loop, specialised for each pass and dtype. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "norm/kernels.h"
#include "simd/batch.h"

/* One line, while it is swept. Vector k of each batch has accumulators of its own. */
typedef struct line {
    char *out, *kept;
    const char *x;
    const float *weight, *bias;
    vf32 shift, offset, scale;
    vf32 first[BATCH], second[BATCH]; /* maxima or sums, and squares */
} line;

/* The vectors that one step works on: `n` whole ones, or else `partial` elements of one. */
typedef struct span {
    int64_t at;
    int n;
    bool is_whole;
    int64_t partial;
} span;

INLINE void load(vf32 *v, const void *from, span part, om_dtype dtype) {
    const char *first = (const char *)from + part.at * float_bytes(dtype);
    if (part.is_whole)
        batch_load(v, part.n, first, dtype);
    else
        v[0] = f32_load_first(first, part.partial, dtype);
}

INLINE void store(char *to, const vf32 *v, span part, om_dtype dtype) {
    to += part.at * float_bytes(dtype);
    if (part.is_whole)
        batch_store(to, v, part.n, dtype);
    else
        f32_store_first(to, v[0], part.partial, dtype);
}

/* Replaces the lanes beyond the end of the line. */
INLINE vf32 pad(vf32 v, span part, float filler) {
    return part.is_whole
               ? v
               : VEC_SELECT(i32_lane_numbers() < (int32_t)part.partial, v, f32_splat(filler));
}

/* The factor 2^32 keeps the exponentials normal wherever the result is not zero. */
INLINE void add_exponentials(line *self, vf32 *v, span part, bool keep, om_dtype dtype) {
    const int n = part.n, degree = dtype == OM_FLOAT32 ? 5 : 4;
    vf32 power[BATCH], rest[BATCH];
    EACH (k, n) /* at this limit the power is 0 */
        v[k] = f32_max(f32_splat(keep ? -110.2f : -88), pad(v[k] - self->shift, part, -INFINITY));
    batch_split_exp(v, power, n, keep ? 32 : 0, false);
    batch_polynomial(rest, v, n, exp_terms(degree), degree + 1, 1);
    EACH (k, n) {
        v[k] = rest[k] * power[k];
        self->first[k] += v[k];
    }
    if (keep)
        store(self->kept, v, part, OM_FLOAT32);
}

INLINE void apply_weights(const line *self, vf32 *v, span part, bool may_have_bias) {
    vf32 weight[BATCH], bias[BATCH];
    if (may_have_bias && self->bias) { /* the front end then gives a weight too */
        load(weight, self->weight, part, OM_FLOAT32);
        load(bias, self->bias, part, OM_FLOAT32);
        EACH (k, part.n)
            v[k] = f32_mul_add(v[k], weight[k], bias[k]);
    } else if (self->weight) {
        load(weight, self->weight, part, OM_FLOAT32);
        EACH (k, part.n)
            v[k] *= weight[k];
    }
}

INLINE void step(line *self, span part, norm_pass pass, om_dtype dtype) {
    const int n = part.n;
    vf32 v[BATCH];
    if (pass == NORM_PASS_SCALE)
        load(v, self->kept, part, OM_FLOAT32);
    else
        load(v, self->x, part, dtype);
    if (pass == NORM_PASS_EXP_SUM || pass == NORM_PASS_EXP_KEEP) {
        add_exponentials(self, v, part, pass == NORM_PASS_EXP_KEEP, dtype);
        return;
    }
    EACH (k, n) {
        if (pass == NORM_PASS_MAXIMUM)
            self->first[k] = f32_max(self->first[k], pad(v[k], part, -INFINITY));
        if (pass == NORM_PASS_MOMENTS) {
            v[k] = pad(v[k] - self->shift, part, 0);
            self->first[k] += v[k];
        }
        if (norm_gives_squares(pass))
            self->second[k] = f32_mul_add(v[k], v[k], self->second[k]);
        if (pass == NORM_PASS_SUBTRACT || pass == NORM_PASS_NORMALIZE)
            v[k] = (v[k] - self->shift) - self->offset;
        if (pass >= NORM_PASS_SCALE && pass != NORM_PASS_SUBTRACT)
            v[k] *= self->scale;
    }
    if (pass == NORM_PASS_RESCALE || pass == NORM_PASS_NORMALIZE)
        apply_weights(self, v, part, pass == NORM_PASS_NORMALIZE);
    if (pass >= NORM_PASS_SCALE)
        store(self->out, v, part, dtype);
}

INLINE void prefetch_batch(const char *line_start, int64_t ahead, int64_t at, om_dtype dtype) {
    const uintptr_t first = (uintptr_t)line_start + (uintptr_t)(ahead + at * float_bytes(dtype));
    UNROLL
    for (int done = 0; done < BATCH_LANES * float_bytes(dtype); done += OM_CACHE_LINE)
        __builtin_prefetch((const void *)(first + (uintptr_t)done));
}

INLINE vf32 get_statistic(const float *values, int64_t index, bool interleaved) {
    return interleaved ? (vf32)vec_load(values + index * LANES32) : f32_splat(values[index]);
}

INLINE void put_statistic(float *values, int64_t index, bool interleaved, const vf32 parts[BATCH],
                          bool is_maximum) {
    const vf32 all = is_maximum ? f32_max(f32_max(parts[0], parts[1]), f32_max(parts[2], parts[3]))
                                : (parts[0] + parts[1]) + (parts[2] + parts[3]);
    if (interleaved)
        vec_store(values + index * LANES32, (vu8)all);
    else
        values[index] = (is_maximum ? f32_max_of_lanes(all) : f32_sum_of_lanes(all))[0];
}

/* A maximum may or may not notice NaN. Either way the exponentials then have one. */
INLINE void sweep(const norm_lines *given, norm_statistics *statistics, norm_pass pass,
                  om_dtype dtype) {
    const norm_lines lines = *given;
    const bool is_exp = pass == NORM_PASS_EXP_SUM || pass == NORM_PASS_EXP_KEEP;
    for (int64_t index = 0; index < lines.count; index++) {
        line self = {.out = lines.out + index * lines.out_step,
                     .kept = lines.kept + index * lines.kept_step,
                     .x = lines.x + index * lines.x_step,
                     .weight = lines.weight,
                     .bias = lines.bias,
                     .shift = get_statistic(statistics->shift, index, lines.interleaved),
                     .offset = get_statistic(statistics->offset, index, lines.interleaved),
                     .scale = get_statistic(statistics->scale, index, lines.interleaved)};
        EACH (k, BATCH)
            self.first[k] = f32_splat(pass == NORM_PASS_MAXIMUM ? -INFINITY : 0);
        int64_t at = 0;
        for (; at + BATCH_LANES <= lines.length; at += BATCH_LANES) {
            if (is_exp || pass >= NORM_PASS_RESCALE)
                prefetch_batch(self.x, lines.x_ahead, at, dtype);
            if (is_exp)
                prefetch_batch(self.out, lines.out_ahead, at, dtype);
            step(&self, (span){at, BATCH, true, 0}, pass, dtype);
        }
#pragma GCC unroll 1
        for (; at + LANES32 <= lines.length; at += LANES32)
            step(&self, (span){at, 1, true, 0}, pass, dtype);
        if (at < lines.length)
            step(&self, (span){at, 1, false, lines.length - at}, pass, dtype);
        if (pass == NORM_PASS_MAXIMUM)
            put_statistic(statistics->shift, index, lines.interleaved, self.first, true);
        if (norm_gives_sum(pass))
            put_statistic(statistics->sum, index, lines.interleaved, self.first, false);
        if (norm_gives_squares(pass))
            put_statistic(statistics->squares, index, lines.interleaved, self.second, false);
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
