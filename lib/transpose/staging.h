/* Lets an operator whose kernels need contiguous data take any strides, by copying. */
#ifndef OM_TRANSPOSE_STAGING_H
#define OM_TRANSPOSE_STAGING_H

#include <opmark/core.h>

/* Between tensors of one shape and dtype, on either device. */
om_status om_copy_tensor(const om_tensor *to, const om_tensor *from);

/* An operator from `x` to an `out` of the same shape and dtype, which can work in place. */
typedef struct om_staged_operator {
    /* Returns whether the kernels take these strides, and if so prepares `job` to run on them. */
    bool (*plan)(void *job, const om_tensor *out, const om_tensor *x);
    om_status (*run)(void *job, void *out, const void *x);
} om_staged_operator;

/* For tensors that `plan` has refused. Copies x to `out` and works there if `plan` takes that.
 * Otherwise it works in a dense temporary tensor, whose innermost axis is `axis` and whose other
 * axes are in row-major order. `plan` must take such a tensor. */
om_status om_run_staged(const om_staged_operator *op, void *job, const om_tensor *out,
                        const om_tensor *x, int axis);

#endif
