/* The sizes of the CPU's data caches. */
#ifndef OM_CPU_CACHES_H
#define OM_CPU_CACHES_H

#include <stdint.h>

enum { OM_CACHE_LINE = 64 };

/* The bytes of data cache that one core can use at each level. `last` is the largest cache. */
typedef struct om_caches {
    int64_t l1, l2, last;
} om_caches;

/* For choosing block sizes only: no result may depend on these. The sizes are part of the tuning
 * (cpu/tuning.h), which tests can override. */
const om_caches *om_cache_sizes(void);

#endif
