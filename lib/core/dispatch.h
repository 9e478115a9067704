/* Each source under a family's kernels/ folder is compiled once per instruction set and exports a
 * table named with OM_PER_ISA. The family's front end picks one at run time:
 *
 *     const row_kernels OM_PER_ISA(om_row_kernels) = {.sum = ...};    in kernels/
 *     OM_DISPATCH_TABLE(row_kernels, om_row_kernels);                 in the front end
 *     OM_TRY(om_get_isa(&isa));
 *     om_row_kernels[isa]->sum(...);
 */
#ifndef OM_CORE_DISPATCH_H
#define OM_CORE_DISPATCH_H

#include <opmark/core.h>

#define OM_JOIN_(name, suffix) name##_##suffix
#define OM_JOIN(name, suffix) OM_JOIN_(name, suffix)
#define OM_PER_ISA(name) OM_JOIN(name, OM_ISA_SUFFIX)

/* Where the build lacks an instruction set, its entry points to the baseline's table. */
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

#define OM_DISPATCH_TABLE(type, name)                                                     \
    extern const type name##_baseline, name##_avx2, name##_avx512, name##_neon;           \
    static const type *const name[OM_ISA_COUNT] = {[OM_ISA_BASELINE] = &name##_baseline,  \
                                                   [OM_ISA_AVX2] = &OM_AVX2_OF(name),     \
                                                   [OM_ISA_AVX512] = &OM_AVX512_OF(name), \
                                                   [OM_ISA_NEON] = &OM_NEON_OF(name)}

#endif
