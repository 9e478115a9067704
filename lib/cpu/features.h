/* The instruction set extensions that both the CPU and the operating system support. */
#ifndef OM_CPU_FEATURES_H
#define OM_CPU_FEATURES_H

#include <stdbool.h>

/* A set of features is the bitwise or of these. A level of x86-64 is present only if every
 * extension that `-march=x86-64-vN` lets the compiler use is present. */
typedef enum om_cpu_feature {
    OM_CPU_X86_64_V3 = 1 << 0,
    OM_CPU_X86_64_V4 = 1 << 1,
    OM_CPU_AVX512_VNNI = 1 << 2,
    OM_CPU_AVX512_BF16 = 1 << 3,
    OM_CPU_AVX512_VBMI = 1 << 4,
    /* Only builds by gcc report these three. A process must also ask Linux for the tile registers,
     * with arch_prctl, before it uses AMX. */
    OM_CPU_AVX_VNNI = 1 << 5,
    OM_CPU_AMX_INT8 = 1 << 6,
    OM_CPU_AMX_BF16 = 1 << 7,
    OM_CPU_NEON = 1 << 8,
} om_cpu_feature;

/* Whether all of the features are present. */
bool om_cpu_has(unsigned features);

#endif
