/* Permuting the axes of a tensor in memory. */
#ifndef OPMARK_TRANSPOSE_H
#define OPMARK_TRANSPOSE_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Copies `in` to `out`, bit for bit, so that axis k of `out` is axis perm[k] of `in`.
 *
 * `perm` names each axis once, negative ones counting from the end; null reverses the axes. `out`
 * has the dtype of `in`, the permuted shape, and any strides by which it does not overlap itself.
 * If the memory that the two span intersects, the result is OM_ERROR_OVERLAP and nothing is
 * written. The plans of recent layouts are cached. */
OM_API om_status om_transpose(const om_tensor *out, const om_tensor *in, const int *perm);

/* Checks `perm` and writes the shape of the result, `in->rank` lengths, to `shape`. */
OM_API om_status om_transpose_shape(int64_t *shape, const om_tensor *in, const int *perm);

/* A transpose prepared for one dtype and pair of layouts, and for the instruction set in use when
 * it was made. Any number of threads may run it at once. For a large tensor it times a few methods
 * during its first calls, and keeps the fastest; the result is always the same. */
typedef struct om_transpose_plan om_transpose_plan;

/* Takes the arguments of om_transpose but ignores their data pointers. On failure *plan is null. */
OM_API om_status om_transpose_plan_create(om_transpose_plan **plan, const om_tensor *out,
                                          const om_tensor *in, const int *perm);

/* `out` and `in` address element (0, ..., 0) of tensors laid out as the plan's were. */
OM_API om_status om_transpose_plan_run(const om_transpose_plan *plan, void *out, const void *in);

/* Accepts null. */
OM_API void om_transpose_plan_destroy(om_transpose_plan *plan);

#ifdef __cplusplus
}
#endif
#endif
