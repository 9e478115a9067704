/* The traversal for layouts whose contiguous runs are short or absent. It cuts the tensors into
 * boxes that span many axes. A transpose copies each operand that lacks long rows to or from a
 * contiguous scratch buffer. */
#ifndef OM_QUANT_BOX_H
#define OM_QUANT_BOX_H

#include "quant/plan.h"

/* Fails only if there is no memory for a transpose plan. */
om_status om_quant_run_boxes(const quant_plan *plan);

#endif
