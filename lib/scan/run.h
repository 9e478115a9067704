/* Runs a plan on the CPU. */
#ifndef OM_SCAN_RUN_H
#define OM_SCAN_RUN_H

#include "scan/plan.h"

/* The data pointers have been checked. */
om_status om_scan_run(const om_cumsum_plan *plan, void *out, const void *in);

#endif
