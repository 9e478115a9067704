/* Plain access to tensor elements, for inputs and references. Shares no code with the kernels. */
#ifndef TOOL_ELEMENTS_H
#define TOOL_ELEMENTS_H

#include <opmark/core.h>

#include "base/text.h"

/* OM_DTYPE_COUNT if there is none of that name. */
om_dtype dtype_named(const char *name);

typedef struct float_format {
    int precision; /* significant bits; 0 for a type that is not a real float */
    double smallest_normal;
    double overflow; /* the least magnitude that rounds to infinity */
} float_format;

float_format float_format_of(om_dtype dtype);

/* The distance between neighbouring values of a format, at `value`. */
static inline double float_spacing(const float_format *format, double value) {
    union {
        double real;
        uint64_t bits;
    } power = {value};
    power.bits &= 0x7ffULL << 52;
    return (power.real > format->smallest_normal ? power.real : format->smallest_normal) /
           (double)(1LL << (format->precision - 1));
}

/* Between doubles and any real dtype. Floats round to nearest, ties to even. */
void elements_to_reals(om_dtype dtype, const void *elements, int64_t count, double *reals);
void elements_from_reals(om_dtype dtype, const double *reals, int64_t count, void *elements);
/* Any integer dtype or bool, sign-extended. */
void elements_to_integers(om_dtype dtype, const void *elements, int64_t count, uint64_t *integers);

/* Copies `count` elements of a view, from row-major position `first` on, to a dense array. */
void elements_gather(const om_tensor *view, int64_t first, int64_t count, void *dense);
/* The same, as doubles. */
void elements_gather_reals(const om_tensor *view, int64_t first, int64_t count, double *reals);

/* One element of a dense float32 or float64 tensor. */
static inline double element_real(const om_tensor *view, int64_t position) {
    return view->dtype == OM_FLOAT32 ? ((const float *)view->data)[position]
                                     : ((const double *)view->data)[position];
}

/* The relative error of one rounding. */
static inline double roundoff_of(om_dtype dtype) {
    return 1 / (double)(1LL << float_format_of(dtype).precision);
}

bool is_row_major(const om_tensor *view);

typedef struct index_text {
    char text[96];
} index_text;

/* A row-major position as "[1, 0, 7]". */
index_text index_at(const om_tensor *view, int64_t position);

json_t *json_of_ints(const int64_t *values, int count);

#endif
