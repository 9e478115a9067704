/* The instruction set extensions that both the CPU and the operating system support. */
#ifndef OM_CPU_FEATURES_H
#define OM_CPU_FEATURES_H

#include <stdbool.h>
#include <stdint.h>

/* A set of features is the bitwise or of these. A level of x86-64 is present only if every
 * extension that `-march=x86-64-vN` lets the compiler use is present. */
typedef enum om_cpu_feature {
    OM_CPU_X86_64_V2 = 1 << 0,
    OM_CPU_X86_64_V3 = 1 << 1,
    OM_CPU_X86_64_V4 = 1 << 2,
    OM_CPU_AVX_VNNI = 1 << 3,
    OM_CPU_AVX512_VNNI = 1 << 4,
    OM_CPU_AVX512_BF16 = 1 << 5,
    OM_CPU_AVX512_FP16 = 1 << 6,
    OM_CPU_AVX512_VBMI = 1 << 7,
    OM_CPU_AVX512_VBMI2 = 1 << 8,
    /* A process must also ask Linux for the tile registers, with arch_prctl, before it uses AMX. */
    OM_CPU_AMX_INT8 = 1 << 9,
    OM_CPU_AMX_BF16 = 1 << 10,
    OM_CPU_NEON = 1 << 11,
    OM_CPU_ARM_DOT = 1 << 12,
    OM_CPU_ARM_I8MM = 1 << 13,
    OM_CPU_ARM_BF16 = 1 << 14,
    OM_CPU_ARM_SVE = 1 << 15,
} om_cpu_feature;

unsigned om_cpu_features(void);

static inline bool om_cpu_has(unsigned features) {
    return (om_cpu_features() & features) == features;
}

/* The registers in which an x86 CPU lists its extensions, named by CPUID leaf and subleaf. XCR0
 * lists the kinds of register that the operating system saves. */
enum {
    OM_CPUID_1_ECX,
    OM_CPUID_7_EBX,
    OM_CPUID_7_ECX,
    OM_CPUID_7_EDX,
    OM_CPUID_7_1_EAX,
    OM_CPUID_80000001_ECX,
    OM_XCR0,
    OM_X86_WORDS
};

/* The features of an x86 CPU whose registers hold `words`. */
unsigned om_x86_features(const uint32_t words[OM_X86_WORDS]);

#endif
