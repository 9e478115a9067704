/* Compiled once per instruction set. The compiler vectorises the plain loops. */
#include "mkl/passes.h"

#include "core/dispatch.h"
#include "simd/vec.h"

INLINE vu16_half narrow(vu8 value, bool integers, float least, float most) {
    if (integers)
        return f16_from_f32(__builtin_convertvector((vi32)value, vf32));
    return f16_from_f32(
        f32_min(VEC_SPLAT(vf32, most), f32_max(VEC_SPLAT(vf32, least), (vf32)value)));
}

INLINE void to_halves(uint16_t *to, const void *from, bool integers, int count, float least,
                      float most) {
    const int32_t *words = from;
    int i = 0;
    for (; i + LANES32 <= count; i += LANES32) {
        const vu16_half half = narrow(vec_load(words + i), integers, least, most);
        memcpy(to + i, &half, sizeof half);
    }
    if (i < count) {
        const size_t left = (size_t)(count - i);
        const vu16_half half =
            narrow(vec_load_first(words + i, left * sizeof *words), integers, least, most);
        memcpy(to + i, &half, left * sizeof *to);
    }
}

static void floats_to_halves(void *to, const float *from, int count, float least, float most) {
    to_halves(to, from, false, count, least, most);
}

static void convert_integers(void *restrict to, om_dtype dtype, const int32_t *restrict from,
                             int count, int64_t offset) {
    if (dtype == OM_FLOAT16)
        to_halves(to, from, true, count, 0, 0);
    else if (dtype == OM_FLOAT32)
        for (int i = 0; i < count; i++)
            ((float *)to)[i] = (float)from[i];
    else if (dtype == OM_FLOAT64)
        for (int i = 0; i < count; i++)
            ((double *)to)[i] = from[i];
    else
        for (int i = 0; i < count; i++)
            ((int64_t *)to)[i] = offset + from[i];
}

static void floats_to_doubles(double *restrict to, const float *restrict from, int count) {
    for (int i = 0; i < count; i++)
        to[i] = from[i];
}

#define CAP_AS(type)                                                           \
    for (type *x = values, *end = x + count, bound = (type)most; x < end; x++) \
    *x = *x < bound ? *x : bound

static void cap(void *values, om_dtype dtype, int count, double most) {
    if (dtype == OM_FLOAT64)
        CAP_AS(double);
    else if (dtype == OM_INT32)
        CAP_AS(int32_t);
    else
        CAP_AS(float);
}

/* Sets each value to `expression`, of the value `x` and of its parameters `a` and `b`. */
#define MAP_AS(type, first, second, expression)                           \
    for (int i = 0; i < count; i++) {                                     \
        const type x = ((type *)values)[i], a = ((const type *)first)[i]; \
        __attribute__((unused)) const type b = ((const type *)second)[i]; \
        ((type *)values)[i] = expression;                                 \
    }
#define MAP(...)                    \
    if (wide)                       \
        MAP_AS(double, __VA_ARGS__) \
    else                            \
        MAP_AS(float, __VA_ARGS__)

/* A draw that rounds up to `high` wraps to `low`. */
static void scale_uniforms(void *restrict values, bool wide, const void *low, const void *high,
                           int count) {
    MAP(low, high, a + x * (b - a) < b ? a + x * (b - a) : a)
}

static void scale_normals(void *restrict values, bool wide, const void *mean, const void *sigma,
                          int count) {
    MAP(mean, sigma, a + x * b)
}

static void scale_exponentials(void *restrict values, bool wide, const void *rate, int count) {
    MAP(rate, rate, x / a)
}

const mkl_passes OM_PER_ISA(mkl_passes) = {
    floats_to_halves, convert_integers, floats_to_doubles, cap,
    scale_uniforms,   scale_normals,    scale_exponentials};
