/* A job: one run of a plan, with its data and the kernel for this CPU. */
#ifndef OM_SCAN_JOB_H
#define OM_SCAN_JOB_H

#include "scan/plan.h"

typedef struct scan_job {
    const om_cumsum_plan *plan;
    scan_kernel *kernel;
    scan_kernel *transposed; /* takes the lines first, unless it is null */
    const scan_converters *converters;
    const char *in; /* the first element in scan order */
    char *out;
    int threads;
    bool stream;
    bool copies;                 /* the scan is a plain copy */
    bool segmented;              /* threads share each line, in segments */
    int parts;                   /* or in this many staggered parts, unless it is 0 */
    int64_t strips, strip_width; /* threads share out each line's channels in strips */
} scan_job;

#endif
