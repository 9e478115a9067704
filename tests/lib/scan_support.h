/* Random cumulative sums, and the reference that they are checked against. */
#ifndef TESTS_SCAN_SUPPORT_H
#define TESTS_SCAN_SUPPORT_H

#include <math.h>
#include <opmark/scan.h>
#include <stdlib.h>
#include <string.h>

#include "core/dtype.h"
#include "forced_methods.h"

typedef struct scan_case {
    om_dtype in, out;
    int rank, axis;
    int64_t shape[5];
    unsigned flags;
    bool dense, in_place;
    double scale; /* of DRIFTING terms */
} scan_case;

typedef enum values {
    EXACT,   /* every order of addition gives the same float64 sums */
    EXTREME, /* as EXACT, with some infinities, NaNs and values that overflow */
    INEXACT,
    ORDINARY,   /* uniform, so that most groups pass the exactness test */
    CANCELLING, /* as EXACT, with large terms that later ones take away again */
    DRIFTING,   /* of one sign and with full precision, so that the sums keep growing */
} values;

static inline int64_t size_of(om_dtype dtype) {
    return (int64_t)om_dtype_size(dtype);
}

static inline void pick_dtypes(check_rng *rng, scan_case *c) {
    static const om_dtype common[][2] = {{OM_FLOAT16, OM_FLOAT16}, {OM_BFLOAT16, OM_BFLOAT16},
                                         {OM_FLOAT32, OM_FLOAT32}, {OM_FLOAT64, OM_FLOAT64},
                                         {OM_BOOL, OM_INT64},      {OM_INT32, OM_INT64},
                                         {OM_UINT32, OM_UINT32},   {OM_INT64, OM_INT64}};
    const int64_t choice = check_between(rng, 0, 11);
    if (choice < 8) {
        c->in = common[choice][0];
        c->out = common[choice][1];
        return;
    }
    c->in = (om_dtype)check_between(rng, OM_BOOL, OM_FLOAT64);
    c->out =
        (om_dtype)check_between(rng, om_dtype_is_float(c->in) ? OM_FLOAT16 : OM_INT8, OM_FLOAT64);
}

static inline scan_case pick_options(check_rng *rng) {
    scan_case c = {.flags = (unsigned)check_between(rng, 0, 3)};
    c.dense = check_between(rng, 0, 1);
    pick_dtypes(rng, &c);
    c.in_place = c.in == c.out && check_between(rng, 0, 3) == 0;
    return c;
}

static inline scan_case pick_case(check_rng *rng, int64_t max_elements) {
    scan_case c = pick_options(rng);
    c.rank = (int)check_between(rng, 1, 4);
    c.axis = (int)check_between(rng, 0, c.rank - 1);
    check_shape(rng, c.rank, max_elements, c.shape);
    return c;
}

/* Lines long and few enough to be cut into segments. */
static inline scan_case pick_long_case(check_rng *rng) {
    static const int64_t widths[] = {1, 1, 1, 2, 3, 4, 8, 21, 64};
    scan_case c = pick_options(rng);
    c.rank = 3;
    c.axis = 1;
    c.shape[0] = check_between(rng, 0, 3) ? 1 : 2;
    c.shape[2] = widths[check_between(rng, 0, 8)];
    c.shape[1] = check_between(rng, 132000, 150000) / c.shape[2];
    return c;
}

/* One line of both tensors, in scan order. */
typedef struct line {
    char *in, *out;
    int64_t length, in_step, out_step;
} line;

static inline line line_at(const om_tensor *out, const om_tensor *in, const scan_case *c,
                           int64_t index) {
    om_tensor in_heads = *in, out_heads = *out;
    in_heads.shape[c->axis] = out_heads.shape[c->axis] = 1;
    line l = {check_element(&in_heads, index), check_element(&out_heads, index), c->shape[c->axis],
              in->strides[c->axis] * size_of(in->dtype),
              out->strides[c->axis] * size_of(out->dtype)};
    if (c->flags & OM_SCAN_REVERSE) {
        l.in += (l.length - 1) * l.in_step;
        l.out += (l.length - 1) * l.out_step;
        l.in_step = -l.in_step;
        l.out_step = -l.out_step;
    }
    return l;
}

static inline int64_t line_count(const om_tensor *tensor, const scan_case *c) {
    return om_tensor_elements(tensor) / c->shape[c->axis];
}

static inline double draw_value(check_rng *rng, const scan_case *c, values kind) {
    static const double extremes[] = {0x1p1023, -0x1p1023, 0x1p1023, -0x1p1023,
                                      INFINITY, -INFINITY, NAN};
    if (c->in == OM_BOOL)
        return (double)check_between(rng, 0, 1);
    if (om_dtype_is_integer(c->in))
        return (double)check_between(rng, 0, 127);
    if (kind == ORDINARY)
        return check_uniform(rng) - 0.5;
    if (kind == DRIFTING)
        return check_uniform(rng) * c->scale;
    if (kind == INEXACT)
        return (check_uniform(rng) - 0.5) * (double)(1LL << check_between(rng, 0, 40)) * 0x1p-32;
    if (kind == EXTREME && check_between(rng, 0, c->shape[c->axis] / 5 + 3) == 0)
        return extremes[check_between(rng, 0, 6)];
    return (double)check_between(rng, -1000, 1000) / 64;
}

/* A few pairs of one size, side by side or far apart. */
static inline void plant_pairs(check_rng *rng, line l, om_dtype dtype) {
    const double large = ldexp(1 + check_uniform(rng), (int)check_between(rng, 30, 126));
    for (int64_t pairs = check_between(rng, 0, 3); pairs > 0; pairs--) {
        const int64_t first = check_between(rng, 0, l.length - 1);
        const int64_t gap = check_between(rng, 1, 1LL << check_between(rng, 0, 17));
        check_write(dtype, l.in + first * l.in_step, large);
        if (first + gap < l.length)
            check_write(dtype, l.in + (first + gap) * l.in_step, -large);
    }
}

/* Integers that are summed as integers keep their random bits. */
static inline void fill(check_rng *rng, const om_tensor *in, const scan_case *c, values kind) {
    if (c->in != OM_BOOL && om_dtype_is_integer(c->in) && om_dtype_is_integer(c->out))
        return;
    for (int64_t index = 0; index < line_count(in, c); index++) {
        const line l = line_at(in, in, c, index);
        for (int64_t k = 0; k < l.length; k++) {
            char *element = l.in + k * l.in_step;
            check_write(c->in, element, draw_value(rng, c, kind));
            if (c->in == OM_BOOL && *element) /* any byte but 0 is true */
                *element = (char)check_between(rng, 1, 255);
        }
        if (kind == CANCELLING && check_between(rng, 0, 3 + line_count(in, c) / 8) < 4)
            plant_pairs(rng, l, c->in);
    }
}

static inline double read_real(om_dtype dtype, const void *element) {
    return dtype == OM_BOOL ? *(const char *)element != 0 : check_read(dtype, element);
}

static inline uint64_t read_integer(om_dtype dtype, const void *element) {
    return size_of(dtype) == 8 ? *(const uint64_t *)element
                               : (uint64_t)(int64_t)read_real(dtype, element);
}

/* The reference: one addition after another. */
static inline void expect_line(line l, const scan_case *c, int64_t index) {
    double real = 0;
    uint64_t integer = 0;
    for (int64_t k = 0; k < l.length; k++) {
        const char *got = l.out + k * l.out_step;
        const int64_t term = c->flags & OM_SCAN_EXCLUSIVE ? k - 1 : k;
        _Alignas(8) char expected[8];
        if (om_dtype_is_float(c->out)) {
            real += term < 0 ? 0 : read_real(c->in, l.in + term * l.in_step);
            check_write(c->out, expected, real);
        } else {
            integer += term < 0 ? 0 : read_integer(c->in, l.in + term * l.in_step);
            memcpy(expected, &integer, sizeof integer);
        }
        if (isnan(real) ? !isnan(check_read(c->out, got))
                        : memcmp(got, expected, om_dtype_size(c->out)) != 0)
            check_fail("%s to %s, flags %u: element %ld of %ld in line %ld is %.17g, not %.17g",
                       om_dtype_name(c->in), om_dtype_name(c->out), c->flags, (long)k,
                       (long)l.length, (long)index, check_read(c->out, got),
                       check_read(c->out, expected));
    }
}

static inline void check_case(check_rng *rng, scan_case c, values kind) {
    const check_layout in_layout = c.in_place ? CHECK_OUTPUT : CHECK_INPUT;
    check_tensor in =
        check_tensor_new(rng, c.in, c.rank, c.shape, c.dense ? CHECK_DENSE : in_layout);
    fill(rng, &in.view, &c, kind);
    om_tensor source = in.view;
    unsigned char *saved = NULL;
    check_tensor out = in;
    if (c.in_place) {
        saved = memcpy(test_malloc(in.bytes), in.memory, in.bytes);
        source.data = saved + ((unsigned char *)in.view.data - in.memory);
    } else {
        out = check_tensor_new(rng, c.out, c.rank, c.shape, c.dense ? CHECK_DENSE : CHECK_OUTPUT);
        check_tensor_protect(&in);
    }
    const bool ran = check_ran(
        om_cumsum(&out.view, &in.view, c.axis - (int)check_between(rng, 0, 1) * c.rank, c.flags));
    for (int64_t index = 0; ran && index < line_count(&source, &c); index++)
        expect_line(line_at(&out.view, &source, &c, index), &c, index);
    check_tensor_free(&in);
    if (c.in_place)
        test_free(saved);
    else
        check_tensor_free(&out);
}

/* Lines that lie end to end, on either side of a step, of the longest batched line and of a
 * group. */
static inline scan_case pick_rows(check_rng *rng) {
    scan_case c = pick_options(rng);
    c.dense = true;
    c.rank = 3;
    c.axis = 1;
    c.shape[2] = check_between(rng, 0, 2) ? 1 : 2 * check_between(rng, 1, 2);
    c.shape[1] = check_between(rng, 2, 4 << check_between(rng, 0, 9));
    c.shape[0] = 1 + check_between(rng, 0, 12000) / (c.shape[1] * c.shape[2]);
    return c;
}

/* With a last cache of no size, modest tensors are streamed. Returns the sizes to restore. */
static inline om_caches stream_everything(void) {
    om_caches none = *om_cache_sizes();
    none.last = 0;
    return check_use_caches(none);
}

#endif
