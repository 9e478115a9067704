/* Scans a block through contiguous tiles, for plans that are `staged` but not `bundled`. */
#ifndef OM_SCAN_STAGED_H
#define OM_SCAN_STAGED_H

#include "scan/job.h"

void om_scan_staged(const scan_job *job, const scan_block *block);

#endif
