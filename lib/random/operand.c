#include "random/operand.h"

#include <string.h>

#include "core/arith.h"
#include "core/element_size.h"
#include "core/layout.h"

void om_operand_constant(om_operand *operand, const om_random_kernels *kernels, const void *value,
                         om_dtype dtype) {
    operand->kernels = kernels;
    operand->data = (char *)value;
    operand->dtype = dtype;
    operand->size = (int)om_element_size(dtype);
    operand->rank = 1;
    operand->shape[0] = INT64_MAX;
    operand->strides[0] = 0;
}

void om_operand_broadcast(om_operand *operand, const om_random_kernels *kernels,
                          const om_tensor *tensor, int rank, const int64_t *shape) {
    om_operand_constant(operand, kernels, tensor->data, tensor->dtype);
    om_layout layout;
    om_layout_of(&layout, 1, &tensor, rank, shape, OM_ROW_MAJOR_ORDER);
    for (int axis = 0; axis < layout.rank; axis++) {
        operand->shape[axis] = layout.axes[axis].length;
        operand->strides[axis] = layout.axes[axis].stride[0];
    }
    operand->rank = (int)om_max(layout.rank, 1); /* a single element stays a constant */
}

void om_operand_init(om_operand *operand, const om_random_kernels *kernels,
                     const om_tensor *tensor) {
    om_operand_broadcast(operand, kernels, tensor, tensor->rank, tensor->shape);
}

/* Sets `index` to the index of a position, and returns its offset in bytes. */
static int64_t locate(const om_operand *operand, int64_t position, int64_t *index) {
    const int last = operand->rank - 1;
    int64_t offset = 0;
    for (int axis = 0; axis < last; axis++) {
        index[axis] = position % operand->shape[axis];
        position /= operand->shape[axis];
        offset += index[axis] * operand->strides[axis];
    }
    index[last] = position;
    return offset + position * operand->strides[last];
}

void *om_operand_span(const om_operand *operand, int64_t first, int count) {
    if (count > 1 && operand->strides[0] != operand->size)
        return NULL;
    int64_t index[OM_MAX_RANK];
    const int64_t offset = locate(operand, first, index);
    return index[0] + count <= operand->shape[0] ? operand->data + offset : NULL;
}

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// NOLINTBEGIN(clang-analyzer-core.NonNullParamChecker): the operand's data was checked
ALWAYS_INLINE void move_run(char *start, int64_t stride, int64_t run, char *restrict dense,
                            int64_t size, bool out) {
    enum { LONG_RUN = 16 }; /* worth moving by vectors */
    if (run >= LONG_RUN && stride == size) {
        memcpy(out ? start : dense, out ? dense : start, run * size);
    } else if (run >= LONG_RUN && stride == 0 && !out) {
        for (int64_t k = 0; k < run; k++)
            memcpy(dense + k * size, start, size);
    } else {
        for (int64_t k = 0; k < run; k++)
            memcpy(out ? start + k * stride : dense + k * size,
                   out ? dense + k * size : start + k * stride, size);
    }
}
// NOLINTEND(clang-analyzer-core.NonNullParamChecker)

/* After the first run along axis 0, the inner loop takes all the runs that axis 1 has left. */
ALWAYS_INLINE void move_sized(const om_operand *operand, int64_t first, int64_t count,
                              char *restrict dense, int64_t size, bool out) {
    int64_t index[OM_MAX_RANK];
    const int64_t length = operand->shape[0], stride = operand->strides[0];
    int64_t offset = locate(operand, first, index), run = om_min(count, length - index[0]);
    char *const data = operand->data;
    move_run(data + offset, stride, run, dense, size, out);
    offset -= index[0] * stride;
    for (dense += run * size, count -= run; count > 0;) {
        for (int axis = 1; axis < operand->rank; axis++) {
            offset += operand->strides[axis];
            if (++index[axis] < operand->shape[axis])
                break;
            offset -= index[axis] * operand->strides[axis];
            index[axis] = 0;
        }
        const int64_t pitch = operand->strides[1], last = operand->shape[1] - 1;
        for (int64_t row = index[1];; row++, offset += pitch) {
            run = om_min(count, length);
            move_run(data + offset, stride, run, dense, size, out);
            dense += run * size, count -= run;
            if (count == 0 || row == last)
                break;
        }
        index[1] = last;
    }
}

/* Copies between the operand and a dense array of its dtype; to the operand if `out`. */
ALWAYS_INLINE void move(const om_operand *operand, int64_t first, int count, void *dense,
                        bool out) {
    if (operand->size == 1)
        move_sized(operand, first, count, dense, 1, out);
    else if (operand->size == 2)
        move_sized(operand, first, count, dense, 2, out);
    else if (operand->size == 4)
        move_sized(operand, first, count, dense, 4, out);
    else
        move_sized(operand, first, count, dense, 8, out);
}

/* If the outermost axis is broadcast, the values repeat. One period is then gathered, and
 * doubled until it is long enough. */
static const void *gather(const om_operand *operand, int64_t first, int count, char *room) {
    const void *span = om_operand_span(operand, first, count);
    if (span)
        return span;
    int64_t period = operand->strides[operand->rank - 1] == 0 ? 1 : count;
    for (int axis = 0; axis < operand->rank - 1 && period < count; axis++)
        period *= operand->shape[axis];
    move(operand, first, (int)om_min(period, count), room, false);
    for (; period < count; period *= 2)
        memcpy(room + period * operand->size, room,
               (size_t)(om_min(period, count - period) * operand->size));
    return room;
}

/* For an innermost axis that is short and broadcast. It repeats each value to make whole rows,
 * and returns a pointer into the first. */
static const void *repeat_rows(const om_operand *operand, int64_t first, int count, char *room) {
    _Alignas(64) char values[(OM_BATCH / 2 + 1) * sizeof(double)];
    om_operand rows = *operand;
    rows.rank--;
    for (int axis = 0; axis < rows.rank; axis++) {
        rows.shape[axis] = operand->shape[axis + 1];
        rows.strides[axis] = operand->strides[axis + 1];
    }
    const int copies = (int)operand->shape[0], skipped = (int)(first % copies);
    const int needed = (int)om_ceil_div(skipped + count, copies);
    operand->kernels->repeat_each(room, gather(&rows, first / copies, needed, values), needed,
                                  copies, operand->size);
    return room + skipped * operand->size;
}

const void *om_operand_dense(const om_operand *operand, int64_t first, int count, void *room) {
    const bool repeats = count > 1 && operand->rank > 1 && operand->strides[0] == 0 &&
                         operand->shape[0] <= OM_MAX_COPIES;
    return (repeats ? repeat_rows : gather)(operand, first, count, room);
}

void om_operand_read(const om_operand *operand, int64_t first, int count, void *to,
                     om_dtype dtype) {
    _Alignas(64) char room[OM_DENSE_ROOM * sizeof(double)];
    operand->kernels->convert(to, dtype, om_operand_dense(operand, first, count, room),
                              operand->dtype, count);
}

void om_operand_write(const om_operand *operand, int64_t first, int count, const void *from,
                      om_dtype dtype) {
    _Alignas(64) char staged[OM_BATCH * sizeof(double)];
    void *to = om_operand_span(operand, first, count);
    operand->kernels->convert(to ? to : staged, operand->dtype, from, dtype, count);
    if (!to)
        move(operand, first, count, staged, true);
}
