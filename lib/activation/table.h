/* A 16-bit dtype has only 65,536 values, so a large call looks its results up. A table is filled by
 * the kernel that it replaces, and so gives the same bits. */
#ifndef OM_ACTIVATION_TABLE_H
#define OM_ACTIVATION_TABLE_H

#include "activation/kernels.h"

/* Fills the table on first use. Returns null while another thread is doing so. */
const uint16_t *om_activation_table(om_isa isa, activation function, om_dtype dtype,
                                    activation_kernel *kernel);

void om_activation_look_up(const activation_runs *runs, const uint16_t *table);

#endif
