/* Chooses the kernel for a copy. README.md describes the methods. */
#ifndef OM_TRANSPOSE_METHOD_H
#define OM_TRANSPOSE_METHOD_H

#include "transpose/schedule.h"

typedef struct om_choice {
    om_copy_method method;
    om_movers by;
    om_matrix matrix;   /* the view of the copy that suits the method */
    om_pattern pattern; /* for OM_BY_PATTERNS */
} om_choice;

/* Of the tactic, only `packs`, `other_kernel` and `longer_runs` matter here. */
void om_choose_copy_method(om_choice *choice, const om_copy_layout *layout, om_isa isa,
                           const om_tactic *tactic);

/* The method's name under each store mode. */
const char *const *om_copy_method_names(om_copy_method method, bool packed);

om_pack_fn *om_pack_kernel(int64_t size, om_isa isa);
om_roll_fn *om_roll_kernel(int64_t size, om_isa isa);

#endif
