/* Shares a few lines that fit the cache among threads that never wait for one another. */
#ifndef OM_SCAN_STAGGERED_H
#define OM_SCAN_STAGGERED_H

#include "scan/job.h"

enum { SCAN_MAX_STAGGERED_ITEMS = 64 }; /* lines times parts */

/* The output must not be the input. */
void om_scan_staggered(const scan_job *job);

#endif
