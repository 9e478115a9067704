/* Runs a whole job that is `segmented`. */
#ifndef OM_SCAN_SEGMENTS_H
#define OM_SCAN_SEGMENTS_H

#include "scan/job.h"

void om_scan_segments(const scan_job *job);

#endif
