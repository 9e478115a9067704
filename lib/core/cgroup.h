/* The limits that Linux's control groups, of version 1 or 2, put on this process. */
#ifndef OM_CORE_CGROUP_H
#define OM_CORE_CGROUP_H

#include <stdint.h>

/* Each is the least over the process's group and the groups above it, and INT64_MAX if there is no
 * limit. `root` is put before every path that is read; it is "" except in tests. */

/* The CPUs that the quota of CPU time can keep busy: rounded down, and at least 1. */
int64_t om_cgroup_cpus(const char *root);

/* The bytes that can still be allocated, counting cached files as free. */
int64_t om_cgroup_memory(const char *root);

#endif
