/* Finds the fastest way for VSL to fill a case's output, by trying them. */
#ifndef MKL_SEARCH_H
#define MKL_SEARCH_H

#include "mkl/fill.h"

/* Leaves the job with that plan adopted, on up to `threads` threads. Returns a status of VSL. */
int mkl_search(mkl_job *job, int threads);

#endif
