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

/* Never fails: what cannot be found out gets a typical value. It reads files, so call it once.
 * `root` is put before the paths of those files; it is "" except in tests. */
om_cpu om_identify_cpu(const char *root);

/* The microarchitecture of an AMD CPU, from its signature (CPUID leaf 1, EAX) and its features. */
om_uarch om_amd_uarch(uint32_t signature, unsigned features);

#endif
