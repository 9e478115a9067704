/* Tensors and checks that the tests of grids and of sampling share. */
#ifndef TESTS_SPATIAL_SUPPORT_H
#define TESTS_SPATIAL_SUPPORT_H

#include <math.h>
#include <opmark/spatial.h>
#include <stdlib.h>
#include <string.h>

#include "forced_methods.h"

static inline om_dtype draw_dtype(check_rng *rng) {
    return check_between(rng, 0, 1) ? OM_FLOAT32 : OM_FLOAT64;
}

static inline double epsilon(om_dtype dtype) {
    return dtype == OM_FLOAT32 ? 0x1p-23 : 0x1p-52;
}

static inline void *element(const om_tensor *tensor, int64_t a, int64_t b, int64_t c, int64_t d) {
    const int64_t *strides = tensor->strides;
    const int64_t offset =
        a * strides[0] + b * strides[1] + c * strides[2] + (d ? d * strides[3] : 0);
    return (char *)tensor->data + offset * (tensor->dtype == OM_FLOAT32 ? 4 : 8);
}

static inline double at(const om_tensor *tensor, int64_t a, int64_t b, int64_t c, int64_t d) {
    const void *address = element(tensor, a, b, c, d);
    return tensor->dtype == OM_FLOAT32 ? *(const float *)address : *(const double *)address;
}

#define FOR_EACH_INDEX(shape, a, b, c, d)            \
    for (int64_t a = 0; a < (shape)[0]; a++)         \
        for (int64_t b = 0; b < (shape)[1]; b++)     \
            for (int64_t c = 0; c < (shape)[2]; c++) \
                for (int64_t d = 0; d < (shape)[3]; d++)

static inline void move_axis(int64_t *values, int from, int to) {
    const int64_t moved = values[from];
    for (int step = from < to ? 1 : -1; from != to; from += step)
        values[from] = values[from + step];
    values[to] = moved;
}

/* Half the time, axis `from` is stored as if it were axis `to`: channels-last, or a planar grid. */
static inline check_tensor new_tensor(check_rng *rng, om_dtype dtype, const int64_t shape[4],
                                      int from, int to, check_layout layout) {
    int64_t stored[4];
    memcpy(stored, shape, sizeof stored);
    to = check_between(rng, 0, 1) ? to : from;
    move_axis(stored, from, to);
    check_tensor tensor =
        check_tensor_new(rng, dtype, 4, stored, check_between(rng, 0, 1) ? layout : CHECK_DENSE);
    move_axis(tensor.view.shape, to, from);
    move_axis(tensor.view.strides, to, from);
    return tensor;
}

static inline check_tensor new_images(check_rng *rng, om_dtype dtype, const int64_t *shape,
                                      check_layout layout) {
    return new_tensor(rng, dtype, shape, 1, 3, layout);
}

static inline check_tensor new_grid(check_rng *rng, om_dtype dtype, const int64_t *shape,
                                    check_layout layout) {
    return new_tensor(rng, dtype, shape, 3, 1, layout);
}

static inline void fill_uniform(check_rng *rng, check_tensor *tensor) {
    const om_tensor *view = &tensor->view;
    const int64_t *sides = view->shape;
    const int64_t shape[] = {sides[0], sides[1], sides[2], view->rank == 4 ? sides[3] : 1};
    FOR_EACH_INDEX(shape, a, b, c, d) {
        check_write(view->dtype, element(view, a, b, c, d), 2 * check_uniform(rng) - 1);
    }
}

static inline void expect_near(const char *name, double got, double expected, double tolerance) {
    const bool same_kind = isfinite(expected) ? fabs(got - expected) <= tolerance : !isfinite(got);
    if (!same_kind)
        check_fail("%s has %.17g where %.17g was expected", name, got, expected);
}

/* A result must not change when the same call is made on another number of threads. */
typedef struct snapshot {
    unsigned char *bytes;
} snapshot;

static inline snapshot take_snapshot(check_tensor *tensor) {
    snapshot copy = {malloc(tensor->bytes)};
    assert_non_null(copy.bytes);
    memcpy(copy.bytes, tensor->memory, tensor->bytes);
    memcpy(tensor->memory, tensor->original, tensor->bytes);
    return copy;
}

static inline void expect_snapshot(snapshot copy, const check_tensor *tensor, const char *name) {
    const bool same = memcmp(copy.bytes, tensor->memory, tensor->bytes) == 0;
    free(copy.bytes);
    if (!same)
        check_fail("%s differs from that of one thread", name);
}

static inline int use_one_thread(void) {
    const int threads = om_get_num_threads();
    check_ok(om_set_num_threads(1));
    return threads;
}

static inline double pixel_size(int64_t length, bool align) {
    return 2.0 / (double)(align && length > 1 ? length - 1 : length);
}

static inline double centre(int64_t index, int64_t length, bool align) {
    return ((double)index - (double)(length - 1) / 2) * pixel_size(length, align);
}

static const om_caches TINY_CACHES = {1 << 10, 1 << 10, 1 << 10};

static inline check_tensor new_planes(check_rng *rng, om_dtype dtype, const int64_t *shape,
                                      check_layout layout) {
    (void)layout;
    return check_tensor_new(rng, dtype, 4, shape, CHECK_DENSE);
}

typedef check_tensor images_fn(check_rng *, om_dtype, const int64_t *, check_layout);

static inline check_tensor new_channels_last(check_rng *rng, om_dtype dtype, const int64_t *shape,
                                             check_layout layout) {
    check_tensor tensor =
        new_planes(rng, dtype, (int64_t[]){shape[0], shape[2], shape[3], shape[1]}, layout);
    move_axis(tensor.view.shape, 3, 1);
    move_axis(tensor.view.strides, 3, 1);
    return tensor;
}

#endif
