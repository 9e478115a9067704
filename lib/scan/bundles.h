/* Runs a whole job whose plan is `bundled`. */
#ifndef OM_SCAN_BUNDLES_H
#define OM_SCAN_BUNDLES_H

#include "scan/job.h"

void om_scan_bundles(const scan_job *job);

#endif
