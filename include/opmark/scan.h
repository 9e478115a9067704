/* Cumulative sums along one axis. */
#ifndef OPMARK_SCAN_H
#define OPMARK_SCAN_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    OM_SCAN_EXCLUSIVE = 1 << 0, /* leave each element out of its own sum; the first sum is 0 */
    OM_SCAN_REVERSE = 1 << 1,   /* sum from the end of the axis towards its start */
};

/* out[..., i, ...] = the sum of in[..., j, ...] over j <= i, or as `flags` say.
 *
 * The shapes are equal and the strides are free. A negative axis counts from the end; a 0-d tensor
 * counts as one element along axis 0. `out` may be `in` itself (the same address, strides and
 * element size); any other overlap is an error.
 *
 *     out              in                        summed in
 *     any integer      bool, any integer         64 bits, then wrapped to out's width
 *     any float        any but complex           float64, then rounded once
 *     any complex      any complex               float64, then rounded once
 *
 * On the CPU, floats are added in order, except for runs of terms whose sums are exact in any
 * order. So sums of non-negative terms never decrease. No bit of a result depends on the thread
 * count, the instruction set or the addresses. */
OM_API om_status om_cumsum(const om_tensor *out, const om_tensor *in, int axis, unsigned flags);

/* om_cumsum, checked and planned ahead. A plan never changes, so many threads may run it at once.
 */
typedef struct om_cumsum_plan om_cumsum_plan;

/* Ignores the tensors' data pointers. Sets `*plan` to null on failure. */
OM_API om_status om_cumsum_plan_create(om_cumsum_plan **plan, const om_tensor *out,
                                       const om_tensor *in, int axis, unsigned flags);
/* `out` and `in` stand for the data pointers of the tensors that the plan was made for. */
OM_API om_status om_cumsum_plan_run(const om_cumsum_plan *plan, void *out, const void *in);
/* Accepts null. */
OM_API void om_cumsum_plan_destroy(om_cumsum_plan *plan);

#ifdef __cplusplus
}
#endif
#endif
