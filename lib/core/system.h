/* What the library asks of the operating system. */
#ifndef OM_CORE_SYSTEM_H
#define OM_CORE_SYSTEM_H

#include <time.h>

#include "cpu/caches.h"

/* The least of the CPUs in the affinity mask, the cgroup's quota and OpenMP's limits. */
int om_usable_cpus(void);

/* A clock that never goes back. */
static inline int64_t om_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#endif
