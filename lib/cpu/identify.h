/* Finds out which CPU this is, and how large its caches are. */
#ifndef OM_CPU_IDENTIFY_H
#define OM_CPU_IDENTIFY_H

#include "cpu/caches.h"

/* The microarchitectures that have a row in the tuning table. */
typedef enum om_uarch {
    OM_UARCH_UNKNOWN,
    OM_UARCH_ZEN2,
    OM_UARCH_ZEN3,
    OM_UARCH_ZEN4,
    OM_UARCH_ZEN5,
    OM_UARCH_COUNT
} om_uarch;

typedef struct om_cpu {
    om_uarch uarch;
    om_caches caches;
} om_cpu;

/* Never fails: what cpuinfo does not know gets a typical value. It reads files, so call it once. */
om_cpu om_identify_cpu(void);

#endif
