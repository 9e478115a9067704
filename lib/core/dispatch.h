/* Each source under a family's kernels/ folder is compiled once per instruction set and exports a
 * table named with OM_PER_ISA. The family's front end picks one at run time:
 *
 *     const scan_kernels OM_PER_ISA(om_scan_kernels) = {...};      in kernels/
 *     OM_DISPATCH_TABLE(scan_kernels, om_scan_kernels);            in the front end
 *     OM_TRY(om_get_isa(&isa)); om_scan_kernels[isa]->rows(...);
 */
#ifndef OM_CORE_DISPATCH_H
#define OM_CORE_DISPATCH_H

#include <opmark/core.h>

#define OM_JOIN_(name, suffix) name##_##suffix
#define OM_JOIN(name, suffix) OM_JOIN_(name, suffix)
#define OM_PER_ISA(name) OM_JOIN(name, OM_ISA_SUFFIX)

/* The baseline's kernels stand in for those that the build lacks. */
#if defined(OM_BUILT_AVX2)
#define OM_AVX2_OF(name) name##_avx2
#else
#define OM_AVX2_OF(name) name##_baseline
#endif
#if defined(OM_BUILT_AVX512)
#define OM_AVX512_OF(name) name##_avx512
#else
#define OM_AVX512_OF(name) name##_baseline
#endif
#if defined(OM_BUILT_NEON)
#define OM_NEON_OF(name) name##_neon
#else
#define OM_NEON_OF(name) name##_baseline
#endif

#define OM_DISPATCH_TABLE(type, name)                                                   \
    extern const type name##_baseline, name##_avx2, name##_avx512, name##_neon;         \
    static const type *const name[OM_ISA_COUNT] = {&name##_baseline, &OM_AVX2_OF(name), \
                                                   &OM_AVX512_OF(name), &OM_NEON_OF(name)}

#endif
