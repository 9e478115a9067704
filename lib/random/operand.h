/* A tensor as a sequence in row-major order, which is read or written one batch at a time. */
#ifndef OM_RANDOM_OPERAND_H
#define OM_RANDOM_OPERAND_H

#include "random/kernels.h"

/* Axes of length 1 are dropped and neighbours are merged, but never reordered. Axis 0 is the
 * innermost, and strides count bytes. */
typedef struct om_operand {
    const om_random_kernels *kernels;
    char *data;
    om_dtype dtype;
    int size, rank;
    int64_t shape[OM_MAX_RANK], strides[OM_MAX_RANK];
} om_operand;

/* `tensor` must broadcast to `shape`, which must not be empty. */
void om_operand_broadcast(om_operand *operand, const om_random_kernels *kernels,
                          const om_tensor *tensor, int rank, const int64_t *shape);
void om_operand_init(om_operand *operand, const om_random_kernels *kernels,
                     const om_tensor *tensor);
/* One value at every position. */
void om_operand_constant(om_operand *operand, const om_random_kernels *kernels, const void *value,
                         om_dtype dtype);

static inline bool om_operand_is_constant(const om_operand *operand) {
    return operand->rank == 1 && operand->strides[0] == 0;
}

/* The operand's value can change only at positions that are multiples of this. */
static inline int64_t om_operand_run(const om_operand *operand) {
    return operand->strides[0] == 0 ? operand->shape[0] : 1;
}

/* The address of `count` elements if they are contiguous, else null. */
void *om_operand_span(const om_operand *operand, int64_t first, int count);

/* Elements of room that om_operand_dense needs. */
enum { OM_DENSE_ROOM = OM_BATCH + 2 * OM_MAX_COPIES + 8 };

/* Returns up to OM_BATCH elements as a contiguous array. That is the tensor's own memory if
 * possible, and otherwise a copy somewhere in `room`. */
const void *om_operand_dense(const om_operand *operand, int64_t first, int count, void *room);

/* These take up to OM_BATCH elements, and convert them to or from `dtype`. */
void om_operand_read(const om_operand *operand, int64_t first, int count, void *to, om_dtype dtype);
void om_operand_write(const om_operand *operand, int64_t first, int count, const void *from,
                      om_dtype dtype);

#endif
