/* Features are read from the CPU itself, not from cpuinfo. That library reports none where it
 * cannot read /proc, which would cost the vector kernels, and its struct of features changes layout
 * between releases under one soname. */
#include "cpu/features.h"

#include <stdatomic.h>
#include <stddef.h>
#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#define BIT(n) (UINT32_C(1) << (n))

/* Each feature needs some earlier features, and all of the given bits. */
static const struct {
    unsigned feature, after;
    uint32_t bits[OM_X86_WORDS];
} x86_needs[] = {
    {OM_CPU_X86_64_V2,
     0,
     /* SSE3, SSSE3, CMPXCHG16B, SSE4.1, SSE4.2, POPCNT; LAHF */
     {[OM_CPUID_1_ECX] = BIT(0) | BIT(9) | BIT(13) | BIT(19) | BIT(20) | BIT(23),
      [OM_CPUID_80000001_ECX] = BIT(0)}},
    {OM_CPU_X86_64_V3,
     OM_CPU_X86_64_V2,
     /* FMA, MOVBE, OSXSAVE, AVX, F16C; BMI1, AVX2, BMI2; LZCNT; the XMM and YMM registers */
     {[OM_CPUID_1_ECX] = BIT(12) | BIT(22) | BIT(27) | BIT(28) | BIT(29),
      [OM_CPUID_7_EBX] = BIT(3) | BIT(5) | BIT(8),
      [OM_CPUID_80000001_ECX] = BIT(5),
      [OM_XCR0] = BIT(1) | BIT(2)}},
    {OM_CPU_X86_64_V4,
     OM_CPU_X86_64_V3,
     /* AVX-512 F, DQ, CD, BW, VL; the mask and ZMM registers */
     {[OM_CPUID_7_EBX] = BIT(16) | BIT(17) | BIT(28) | BIT(30) | BIT(31),
      [OM_XCR0] = BIT(5) | BIT(6) | BIT(7)}},
    {OM_CPU_AVX_VNNI, OM_CPU_X86_64_V3, {[OM_CPUID_7_1_EAX] = BIT(4)}},
    {OM_CPU_AVX512_VNNI, OM_CPU_X86_64_V4, {[OM_CPUID_7_ECX] = BIT(11)}},
    {OM_CPU_AVX512_BF16, OM_CPU_X86_64_V4, {[OM_CPUID_7_1_EAX] = BIT(5)}},
    {OM_CPU_AVX512_FP16, OM_CPU_X86_64_V4, {[OM_CPUID_7_EDX] = BIT(23)}},
    {OM_CPU_AVX512_VBMI, OM_CPU_X86_64_V4, {[OM_CPUID_7_ECX] = BIT(1)}},
    {OM_CPU_AVX512_VBMI2, OM_CPU_X86_64_V4, {[OM_CPUID_7_ECX] = BIT(6)}},
    /* Both also need AMX-TILE, and the tile registers. */
    {OM_CPU_AMX_INT8, 0, {[OM_CPUID_7_EDX] = BIT(25) | BIT(24), [OM_XCR0] = BIT(17) | BIT(18)}},
    {OM_CPU_AMX_BF16, 0, {[OM_CPUID_7_EDX] = BIT(22) | BIT(24), [OM_XCR0] = BIT(17) | BIT(18)}},
};

unsigned om_x86_features(const uint32_t words[OM_X86_WORDS]) {
    unsigned found = 0;
    for (size_t k = 0; k < sizeof x86_needs / sizeof *x86_needs; k++) {
        uint32_t missing = x86_needs[k].after & ~found;
        for (int word = 0; word < OM_X86_WORDS; word++)
            missing |= x86_needs[k].bits[word] & ~words[word];
        if (!missing)
            found |= x86_needs[k].feature;
    }
    return found;
}

#if defined(__x86_64__)

static unsigned detect(void) {
    uint32_t words[OM_X86_WORDS] = {0}, last_subleaf = 0, a, b, c, d;
    __get_cpuid(1, &a, &b, &words[OM_CPUID_1_ECX], &d);
    __get_cpuid(0x80000001, &a, &b, &words[OM_CPUID_80000001_ECX], &d);
    __get_cpuid_count(7, 0, &last_subleaf, &words[OM_CPUID_7_EBX], &words[OM_CPUID_7_ECX],
                      &words[OM_CPUID_7_EDX]);
    if (last_subleaf >= 1)
        __get_cpuid_count(7, 1, &words[OM_CPUID_7_1_EAX], &b, &c, &d);
    if (words[OM_CPUID_1_ECX] & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(words[OM_XCR0]), "=d"(d) : "c"(0));
    return om_x86_features(words);
}

#elif defined(__aarch64__)

static unsigned detect(void) {
    const unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    return OM_CPU_NEON | (first & HWCAP_ASIMDDP ? OM_CPU_ARM_DOT : 0) |
           (first & HWCAP_SVE ? OM_CPU_ARM_SVE : 0) | (second & HWCAP2_I8MM ? OM_CPU_ARM_I8MM : 0) |
           (second & HWCAP2_BF16 ? OM_CPU_ARM_BF16 : 0);
}

#else

static unsigned detect(void) {
    return 0;
}

#endif

unsigned om_cpu_features(void) {
    static const unsigned DETECTED = 1U << 31;
    static atomic_uint known; /* threads that race here store the same value */
    unsigned features = atomic_load_explicit(&known, memory_order_relaxed);
    if (!features) {
        features = detect() | DETECTED;
        atomic_store_explicit(&known, features, memory_order_relaxed);
    }
    return features & ~DETECTED;
}
