/* Compiled once per instruction set. The compiler vectorises the plain loops. */
#include "mkl/passes.h"

#include <immintrin.h>
#include <string.h>

#if defined(__AVX512F__)
enum { LANES = 16 };
#else
enum { LANES = 8 };
#endif

/* Converts LANES values to float16, with ties to even. `from` holds int32 or float32. */
#if defined(__AVX512F__)
static inline void narrow(uint16_t *to, const void *from, bool integers, float least, float most) {
    const __m512 floats =
        integers ? _mm512_cvtepi32_ps(_mm512_loadu_si512(from))
                 : _mm512_min_ps(_mm512_set1_ps(most),
                                 _mm512_max_ps(_mm512_set1_ps(least), _mm512_loadu_ps(from)));
    _mm256_storeu_si256((void *)to, _mm512_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
}
#elif defined(__F16C__)
static inline void narrow(uint16_t *to, const void *from, bool integers, float least, float most) {
    const __m256 floats =
        integers ? _mm256_cvtepi32_ps(_mm256_loadu_si256(from))
                 : _mm256_min_ps(_mm256_set1_ps(most),
                                 _mm256_max_ps(_mm256_set1_ps(least), _mm256_loadu_ps(from)));
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
}
#else
typedef union float_bits {
    float value;
    int32_t bits;
} float_bits;

/* Without branches, so that the compiler vectorises it. Adding 2^13 times the value's power of 2
 * rounds the value to 11 bits, which end up at the bottom of the sum. */
static inline uint16_t half_of(float value) {
    const int32_t bits = (float_bits){value}.bits, too_large = 0x47800000, smallest = 0x38800000;
    const int32_t magnitude = (bits & INT32_MAX) < too_large ? bits & INT32_MAX : too_large;
    const int32_t power = magnitude > smallest ? magnitude & 0x7f800000 : smallest;
    const float_bits addend = {.bits = power + (13 << 23)};
    const float_bits sum = {(float_bits){.bits = magnitude}.value + addend.value};
    return (uint16_t)((bits >> 16 & 0x8000) |
                      (((power - smallest) >> 13) + sum.bits - addend.bits));
}

static inline void narrow(uint16_t *to, const void *from, bool integers, float least, float most) {
    for (int i = 0; i < LANES; i++) {
        const float value = integers ? (float)((const int32_t *)from)[i] : ((const float *)from)[i];
        const float raised = value > least ? value : least;
        to[i] = half_of(integers ? value : raised < most ? raised : most);
    }
}
#endif

/* `from` is a thread's buffer, whose length is a multiple of LANES, so it can be read past `count`.
 */
static inline __attribute__((always_inline)) void
to_halves(uint16_t *to, const void *from, bool integers, int count, float least, float most) {
    const int32_t *words = from;
    int i = 0;
    for (; i + LANES <= count; i += LANES)
        narrow(to + i, words + i, integers, least, most);
    if (i < count) {
        uint16_t last[LANES];
        narrow(last, words + i, integers, least, most);
        memcpy(to + i, last, (size_t)(count - i) * sizeof *to);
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

#define JOIN(name, isa) name##_##isa
#define PER_ISA(name, isa) JOIN(name, isa)

const mkl_passes PER_ISA(mkl_passes, OM_ISA_SUFFIX) = {
    .floats_to_halves = floats_to_halves,
    .convert_integers = convert_integers,
    .floats_to_doubles = floats_to_doubles,
    .cap = cap,
    .scale_uniforms = scale_uniforms,
    .scale_normals = scale_normals,
    .scale_exponentials = scale_exponentials,
};
