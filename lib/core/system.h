/* What the library asks of the operating system. */
#ifndef OM_CORE_SYSTEM_H
#define OM_CORE_SYSTEM_H

#include "cpu/caches.h"

/* The least of the CPUs in the affinity mask, the cgroup's quota and OpenMP's limits. */
int om_usable_cpus(void);

/* A clock that never goes back. */
int64_t om_now_ns(void);

#endif
