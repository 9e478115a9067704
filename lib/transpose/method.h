/* Chooses the kernel for a copy. README.md describes the methods. */
#ifndef OM_TRANSPOSE_METHOD_H
#define OM_TRANSPOSE_METHOD_H

#include "transpose/schedule.h"

typedef enum om_copy_method {
    OM_BY_RUNS,
    OM_BY_STEPPED_RUNS,
    OM_BY_SPLITS,
    OM_BY_MERGES,
    OM_BY_TILES,
    OM_BY_PATTERNS,
    OM_BY_ELEMENTS,
} om_copy_method;

/* Sets the schedule's kernels, and finds the matrix that suits them. `schedule->bytes` must be set.
 */
om_copy_method om_choose_copy_method(om_schedule *schedule, om_matrix *m,
                                     const om_copy_layout *layout, om_isa isa);

/* The method's name under each store mode. */
const char *const *om_copy_method_names(om_copy_method method, bool packed);

om_pack_fn *om_pack_kernel(int64_t size, om_isa isa);

#endif
