/* Makes blocks from a job's lines, and hands them to its kernel. */
#ifndef OM_SCAN_BLOCK_H
#define OM_SCAN_BLOCK_H

#include "scan/job.h"

/* The block that holds one whole line, with all its channels. */
scan_block om_scan_line(const scan_job *job, int64_t line);

void om_scan_block(const scan_job *job, const scan_block *block);

#endif
