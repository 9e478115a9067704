/* For loops whose contiguous runs are short or absent. Cuts them into boxes that span many axes,
 * and lets om_transpose bring each operand that lacks long rows to or from a scratch. */
#ifndef OM_QUANT_BOX_H
#define OM_QUANT_BOX_H

#include "quant/block.h"

/* Of the job, reads the loop, the kernels, their parameters and `streamed`. Fails only for lack of
 * memory for a transpose plan. */
om_status om_quant_run_boxes(const quant_job *job);

#endif
