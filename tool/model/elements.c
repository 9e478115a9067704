#include "model/elements.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

om_dtype dtype_named(const char *name) {
    om_dtype dtype = 0;
    while (dtype < OM_DTYPE_COUNT && !text_same_name(name, om_dtype_name(dtype)))
        dtype++;
    return dtype;
}

float_format float_format_of(om_dtype dtype) {
    static const float_format formats[OM_DTYPE_COUNT] = {
        [OM_FLOAT16] = {11, 0x1p-14, 65520},
        [OM_BFLOAT16] = {8, FLT_MIN, 0x1.ffp127},
        [OM_FLOAT32] = {24, FLT_MIN, 0x1.ffffffp127},
        [OM_FLOAT64] = {53, DBL_MIN, INFINITY}};
    return formats[dtype];
}

static double decode_half(const float_format *format, unsigned bits) {
    const int width = format->precision - 1;
    const unsigned exponent = (bits & 0x7fff) >> width, fraction = bits & ((1U << width) - 1);
    double magnitude = fraction ? NAN : INFINITY;
    if (exponent != 0x7fffU >> width)
        magnitude = ldexp(format->smallest_normal * (fraction + (exponent ? 1U << width : 0)),
                          (exponent ? (int)exponent - 1 : 0) - width);
    return bits & 0x8000 ? -magnitude : magnitude;
}

/* Every value of a 16-bit float type, by its bits. */
static const float *half_values(om_dtype dtype) {
    static float tables[2][1 << 16];
    float *table = tables[dtype == OM_BFLOAT16];
    const float_format format = float_format_of(dtype);
    for (unsigned bits = table[1] == 0 ? 0 : 1 << 16; bits < 1 << 16; bits++)
        table[bits] = (float)decode_half(&format, bits);
    return table;
}

static uint16_t encode_half(const float_format *format, double value) {
    const int width = format->precision - 1;
    const int sign = signbit(value) ? 0x8000 : 0, infinity = 0x7fff >> width << width;
    if (!(fabs(value) < format->overflow))
        return (uint16_t)(sign | infinity | (isnan(value) ? 1 << (width - 1) : 0));
    const double spacing = float_spacing(format, value);
    const int binades = ilogb(spacing / format->smallest_normal) + width;
    return (uint16_t)(sign | ((binades << width) + (int)nearbyint(fabs(value) / spacing)));
}

#define INTEGER_TYPES(X)   \
    X(OM_BOOL, uint8_t)    \
    X(OM_INT8, int8_t)     \
    X(OM_UINT8, uint8_t)   \
    X(OM_INT16, int16_t)   \
    X(OM_UINT16, uint16_t) \
    X(OM_INT32, int32_t)   \
    X(OM_UINT32, uint32_t) \
    X(OM_INT64, int64_t)   \
    X(OM_UINT64, uint64_t)
#define C_TYPES(X) INTEGER_TYPES(X) X(OM_FLOAT32, float) X(OM_FLOAT64, double)

#define CONVERT(name, to, to_type, from, from_type) \
    if (dtype == name)                              \
        for (int64_t k = 0; k < count; k++)         \
            ((to_type *)to)[k] = (to_type)((const from_type *)from)[k];

void elements_to_reals(om_dtype dtype, const void *elements, int64_t count, double *reals) {
#define TO_REALS(name, type) CONVERT(name, reals, double, elements, type)
    C_TYPES(TO_REALS)
    if (dtype == OM_FLOAT16 || dtype == OM_BFLOAT16) {
        const float *values = half_values(dtype);
        for (int64_t k = 0; k < count; k++)
            reals[k] = values[((const uint16_t *)elements)[k]];
    }
}

void elements_from_reals(om_dtype dtype, const double *reals, int64_t count, void *elements) {
#define FROM_REALS(name, type) CONVERT(name, elements, type, reals, double)
    C_TYPES(FROM_REALS)
    if (dtype == OM_FLOAT16 || dtype == OM_BFLOAT16) {
        const float_format format = float_format_of(dtype);
        for (int64_t k = 0; k < count; k++)
            ((uint16_t *)elements)[k] = encode_half(&format, reals[k]);
    }
}

void elements_to_integers(om_dtype dtype, const void *elements, int64_t count, uint64_t *integers) {
#define TO_INTEGERS(name, type) CONVERT(name, integers, uint64_t, elements, type)
    INTEGER_TYPES(TO_INTEGERS)
}

bool is_row_major(const om_tensor *view) {
    int64_t dense = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->shape[axis] > 1 && view->strides[axis] != dense)
            return false;
        dense *= view->shape[axis];
    }
    return true;
}

static void unravel(const om_tensor *view, int64_t position, int64_t *index) {
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        index[axis] = position % view->shape[axis];
        position /= view->shape[axis];
    }
}

/* Inlined for each size, so that the copy is one move. */
static inline __attribute__((always_inline)) void
gather_sized(const om_tensor *view, int64_t first, int64_t count, char *dense, int64_t size) {
    int64_t index[OM_MAX_RANK], offset = 0;
    unravel(view, first, index);
    for (int axis = 0; axis < view->rank; axis++)
        offset += index[axis] * view->strides[axis];
    for (int64_t k = 0; k < count; k++) {
        memcpy(dense + k * size, (const char *)view->data + offset * size, (size_t)size);
        for (int axis = view->rank - 1; axis >= 0; axis--) {
            offset += view->strides[axis];
            if (++index[axis] < view->shape[axis])
                break;
            offset -= view->strides[axis] * view->shape[axis];
            index[axis] = 0;
        }
    }
}

void elements_gather(const om_tensor *view, int64_t first, int64_t count, void *dense) {
    const int64_t size = (int64_t)om_dtype_size(view->dtype);
    if (is_row_major(view))
        memcpy(dense, (const char *)view->data + first * size, (size_t)(count * size));
    else if (size == 1)
        gather_sized(view, first, count, dense, 1);
    else if (size == 2)
        gather_sized(view, first, count, dense, 2);
    else if (size == 4)
        gather_sized(view, first, count, dense, 4);
    else if (size == 8)
        gather_sized(view, first, count, dense, 8);
    else
        gather_sized(view, first, count, dense, 16);
}

void elements_gather_reals(const om_tensor *view, int64_t first, int64_t count, double *reals) {
    enum { STEP = 1024 };
    _Alignas(double) char dense[STEP * sizeof(double)];
    for (int64_t done = 0; done < count; done += STEP) {
        const int64_t step = count - done < STEP ? count - done : STEP;
        elements_gather(view, first + done, step, dense);
        elements_to_reals(view->dtype, dense, step, reals + done);
    }
}

index_text index_at(const om_tensor *view, int64_t position) {
    enum { LONGEST_ENTRY = 28 };
    int64_t index[OM_MAX_RANK];
    unravel(view, position, index);
    index_text result = {"["};
    size_t used = 1;
    int axis = 0;
    for (; axis < view->rank && used + LONGEST_ENTRY < sizeof result.text; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 axis ? ", " : "", index[axis]);
    snprintf(result.text + used, sizeof result.text - used, axis < view->rank ? ", ...]" : "]");
    return result;
}

json_t *json_of_ints(const int64_t *values, int count) {
    json_t *list = json_array();
    for (int k = 0; k < count; k++)
        json_array_append_new(list, json_integer(values[k]));
    return list;
}
