/* Features come from the compiler's runtime library. cpuinfo reports none where it cannot read
 * /proc, and its struct of features changes layout between releases that share one soname. */
#include "cpu/features.h"

#if defined(__x86_64__)
#include <cpuid.h>

#define HAS(name) (__builtin_cpu_supports(name) != 0)

#if defined(__clang__)
/* clang 14 has no names for the levels, nor for the extensions that are read from CPUID here. */
static unsigned levels(void) {
    unsigned a, b, basic = 0, extended = 0, d;
    __get_cpuid(1, &a, &b, &basic, &d);
    __get_cpuid(0x80000001, &a, &b, &extended, &d);
    const unsigned missing = (~basic & (bit_CMPXCHG16B | bit_MOVBE | bit_F16C)) |
                             (~extended & (bit_LAHF_LM | bit_LZCNT));
    const bool v3 = !missing && HAS("sse3") && HAS("ssse3") && HAS("sse4.1") && HAS("sse4.2") &&
                    HAS("popcnt") && HAS("avx") && HAS("avx2") && HAS("fma") && HAS("bmi") &&
                    HAS("bmi2");
    const bool v4 = v3 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") &&
                    HAS("avx512vl");
    return v3 * OM_CPU_X86_64_V3 | v4 * OM_CPU_X86_64_V4;
}
#else
static unsigned levels(void) {
    return HAS("x86-64-v3") * OM_CPU_X86_64_V3 | HAS("x86-64-v4") * OM_CPU_X86_64_V4;
}
#endif

static unsigned present(void) {
    __builtin_cpu_init();
    return levels() |
#if !defined(__clang__)
           HAS("avxvnni") * OM_CPU_AVX_VNNI | HAS("amx-int8") * OM_CPU_AMX_INT8 |
           HAS("amx-bf16") * OM_CPU_AMX_BF16 |
#endif
           HAS("avx512vnni") * OM_CPU_AVX512_VNNI | HAS("avx512bf16") * OM_CPU_AVX512_BF16 |
           HAS("avx512vbmi") * OM_CPU_AVX512_VBMI;
}

#elif defined(__aarch64__)

static unsigned present(void) {
    return OM_CPU_NEON;
}

#else

static unsigned present(void) {
    return 0;
}

#endif

bool om_cpu_has(unsigned features) {
    return (present() & features) == features;
}
