/* What the quantized operators share. A quantized tensor holds integer codes, and
 *
 *     value = (code - zero_point) * scale, in float32.
 *
 * Side 0 is an operator's first operand, and side 1 the second operand of a comparison. */
#ifndef TOOL_OPS_SHARED_QUANTIZATION_H
#define TOOL_OPS_SHARED_QUANTIZATION_H

#include <math.h>

#include "model/case.h"

#define CODE_TYPES NAMES("quint8", "qint8", "qint32")
#define QUANTIZATION_PARAMS                                                                   \
    {"dtype", PARAM_DTYPE, "quint8", CODE_TYPES,                                              \
     .meaning = "The type of the codes, stored as uint8, int8 or int32"},                     \
        {"shape", PARAM_SHAPE, .meaning = "The shape of the first input"}, STRIDES_PARAM,     \
        {"scale", PARAM_REAL, "1", .keyword = true,                                           \
         .meaning = "The distance between the values of neighbouring codes"},                 \
    {                                                                                         \
        "zero_point", PARAM_INT, "0", .keyword = true, .meaning = "The code whose value is 0" \
    }

typedef struct coding {
    om_dtype dtype;
    double lowest, highest;
    float scale;
    int64_t zero_point;
} coding;

coding coding_of(const bench_case *c, int side);
bool check_coding(const bench_case *c, int side, fault *why);

/* The code that lies `steps` scales from the value 0, rounded and saturated. */
static inline double code_of(const coding *is, double steps) {
    const double code = nearbyint(steps) + (double)is->zero_point;
    return code < is->lowest ? is->lowest : code > is->highest ? is->highest : code;
}

static inline float value_of(const coding *is, double code) {
    return (float)(code - (double)is->zero_point) * is->scale;
}

/* Fills an input with values that are uniform within width / 2 of `centre`: as they are if the
 * input is float32, and otherwise as their codes. */
void fill_quantized(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed,
                    double centre, double width);

/* Unless a case asks for other data, values span as many units as a byte has codes. */
enum { USUAL_WIDTH = 256 };

/* For the base of the variants: a scale and a zero point that are far from the case's. The scale
 * has few bits, so that every precision gives the same values. */
double base_scale(const bench_case *c);
short_text base_coding(const bench_case *c);

/* Zero points of 0, below 0, beyond int8, and with more bits than a float32 has. */
#define ZERO_POINT_REGIMES(name) name "=0", name "=-29", name "=150", name "=2000000001"

/* A scale of 2^-27. Values from 16 on are then more than 2^31 steps from the zero point, and those
 * above 27.2 and below -4.8 saturate a qint32. */
#define WIDE_CODING(prefix) prefix "scale=7.450580596923828e-09/" prefix "zero_point=-1500000001"

#endif
