#include "random/operand.h"

#include <string.h>

#include "core/arith.h"

void om_operand_constant(om_operand *operand, const om_random_kernels *kernels, const void *value,
                         om_dtype dtype) {
    operand->kernels = kernels;
    operand->data = (char *)value;
    operand->dtype = dtype;
    operand->size = (int)om_dtype_size(dtype);
    operand->rank = 1;
    operand->shape[0] = INT64_MAX;
    operand->strides[0] = 0;
}

void om_operand_broadcast(om_operand *operand, const om_random_kernels *kernels,
                          const om_tensor *tensor, int rank, const int64_t *shape) {
    om_operand_constant(operand, kernels, tensor->data, tensor->dtype);
    int kept = 0;
    for (int axis = rank - 1, own = tensor->rank - 1; axis >= 0; axis--, own--) {
        if (shape[axis] == 1)
            continue;
        const bool moves = own >= 0 && tensor->shape[own] > 1;
        const int64_t stride = moves ? tensor->strides[own] * operand->size : 0;
        if (kept > 0 && stride == operand->strides[kept - 1] * operand->shape[kept - 1]) {
            operand->shape[kept - 1] *= shape[axis];
        } else {
            operand->shape[kept] = shape[axis];
            operand->strides[kept++] = stride;
        }
    }
    operand->rank = (int)om_max(kept, 1);
}

void om_operand_init(om_operand *operand, const om_random_kernels *kernels,
                     const om_tensor *tensor) {
    om_operand_broadcast(operand, kernels, tensor, tensor->rank, tensor->shape);
}

/* Returns the offset in bytes. */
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

static inline __attribute__((always_inline)) void move_sized(const om_operand *operand,
                                                             int64_t first, int count, char *dense,
                                                             size_t size, bool out) {
    int64_t index[OM_MAX_RANK];
    int64_t offset = locate(operand, first, index), column = index[0];
    const int64_t length = operand->shape[0], stride = operand->strides[0];
    char *const data = operand->data;
    for (;;) {
        const int run = (int)om_min(count, length - column);
        for (int k = 0; k < run; k++, dense += size, offset += stride)
            // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): `data` was checked
            memcpy(out ? data + offset : dense, out ? dense : data + offset, size);
        count -= run;
        if (count == 0)
            return;
        column = 0;
        offset -= length * stride;
        for (int axis = 1; axis < operand->rank; axis++) {
            offset += operand->strides[axis];
            if (++index[axis] < operand->shape[axis])
                break;
            offset -= index[axis] * operand->strides[axis];
            index[axis] = 0;
        }
    }
}

/* Copies between the operand and a dense array of its dtype; to the operand if `out`. */
static inline __attribute__((always_inline)) void move(const om_operand *operand, int64_t first,
                                                       int count, void *dense, bool out) {
    if (operand->size == 1)
        move_sized(operand, first, count, dense, 1, out);
    else if (operand->size == 2)
        move_sized(operand, first, count, dense, 2, out);
    else if (operand->size == 4)
        move_sized(operand, first, count, dense, 4, out);
    else
        move_sized(operand, first, count, dense, 8, out);
}

void om_operand_read(const om_operand *operand, int64_t first, int count, void *to,
                     om_dtype dtype) {
    _Alignas(64) char staged[OM_BATCH * sizeof(double)];
    const void *from = om_operand_span(operand, first, count);
    if (!from)
        move(operand, first, count, staged, false);
    operand->kernels->convert(to, dtype, from ? from : staged, operand->dtype, count);
}

void om_operand_write(const om_operand *operand, int64_t first, int count, const void *from,
                      om_dtype dtype) {
    _Alignas(64) char staged[OM_BATCH * sizeof(double)];
    void *to = om_operand_span(operand, first, count);
    operand->kernels->convert(to ? to : staged, operand->dtype, from, dtype, count);
    if (!to)
        move(operand, first, count, staged, true);
}
