/* What the library asks of the operating system. */
#ifndef OM_CORE_SYSTEM_H
#define OM_CORE_SYSTEM_H

#include <stdint.h>

enum { OM_CACHE_LINE = 64 };

typedef struct om_caches {
    int64_t l1, l2, last; /* bytes of data cache that one core can reach at each level */
} om_caches;

/* For blocking only: no result may depend on these. */
const om_caches *om_cache_sizes(void);

int om_usable_cpus(void);

#endif
