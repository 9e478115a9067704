/* The checks with which every operator starts. `name` is the argument's name, for the message. */
#ifndef OM_CORE_TENSOR_H
#define OM_CORE_TENSOR_H

#include <opmark/core.h>

/* What validation learns about a tensor: its size and the bytes [low, high) that it spans. */
typedef struct om_extent {
    int64_t elements;
    uintptr_t low, high;
} om_extent;

/* Checks everything but the data pointer, as a plan needs, and gives the span as offsets from it.
 */
om_status om_check_layout(const om_tensor *tensor, const char *name, om_extent *extent);

/* Checks a data pointer against a checked layout, and turns the offsets into addresses. */
om_status om_check_data(const void *data, om_dtype dtype, const char *name, om_extent *extent);

/* Both of the above. */
om_status om_check_input(const om_tensor *tensor, const char *name, om_extent *extent);

/* Refuses a layout in which two indices might address one element. */
om_status om_check_writable(const om_tensor *tensor, const char *name);

/* om_check_input and om_check_writable. */
om_status om_check_output(const om_tensor *tensor, const char *name, om_extent *extent);

om_status om_check_shape(const om_tensor *tensor, const char *name, int rank, const int64_t *shape);

/* Refuses spans that intersect, even where the elements themselves interleave. */
om_status om_check_disjoint(const om_extent *output, const char *output_name,
                            const om_extent *input, const char *input_name);

static inline bool om_on_gpu(const om_tensor *tensor) {
    return tensor->device.kind == OM_DEVICE_CUDA;
}

static inline bool om_same_device(om_device a, om_device b) {
    return a.kind == b.kind && (a.kind == OM_DEVICE_CPU || a.index == b.index);
}

om_status om_check_same_device(const om_tensor *tensor, const char *name, const om_tensor *other,
                               const char *other_name);

/* Checks an axis, and resolves a negative one, which counts from the end. */
om_status om_check_axis(int axis, int rank, int *normalised);

typedef struct om_shape_text {
    char text[160];
} om_shape_text;

/* "(2, 3, 4)", for messages. */
om_shape_text om_format_shape(int rank, const int64_t *shape);

#endif
