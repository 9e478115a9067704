#include "core/dispatch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/status.h"

enum { UNCHOSEN = -1 };
static atomic_int chosen = UNCHOSEN;

const char *om_isa_name(om_isa isa) {
    static const char *const names[OM_ISA_COUNT] = {"baseline", "avx2", "avx512", "neon"};
    return (unsigned)isa < OM_ISA_COUNT ? names[isa] : "invalid";
}

bool om_isa_supported(om_isa isa) {
#if defined(OM_BUILT_AVX2) || defined(OM_BUILT_AVX512)
    __builtin_cpu_init();
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi2");
#endif
#if defined(OM_BUILT_AVX2)
    if (isa == OM_ISA_AVX2)
        return avx2;
#endif
#if defined(OM_BUILT_AVX512)
    if (isa == OM_ISA_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
#endif
#if defined(OM_BUILT_NEON)
    if (isa == OM_ISA_NEON)
        return true;
#endif
    return isa == OM_ISA_BASELINE;
}

om_status om_set_isa(om_isa isa) {
    if (!om_isa_supported(isa))
        return OM_FAIL(OM_ERROR_DEVICE, "this CPU cannot run the instruction set %s",
                       om_isa_name(isa));
    atomic_store_explicit(&chosen, (int)isa, memory_order_relaxed);
    return OM_OK;
}

static om_status choose_isa(void) {
    const char *forced = getenv("OPMARK_ISA");
    for (int isa = OM_ISA_COUNT - 1; isa >= 0; isa--) {
        const bool wanted = !forced || !*forced || strcasecmp(forced, om_isa_name(isa)) == 0;
        if (wanted && om_isa_supported(isa))
            return om_set_isa(isa);
    }
    int shown = forced ? (int)strnlen(forced, 32) : 0;
    while (shown > 0 && (forced[shown] & 0xc0) == 0x80) /* never half of a UTF-8 character */
        shown--;
    return OM_FAIL(OM_ERROR_DEVICE, "OPMARK_ISA is '%.*s', but this CPU runs only baseline%s%s%s",
                   shown, forced ? forced : "", om_isa_supported(OM_ISA_AVX2) ? ", avx2" : "",
                   om_isa_supported(OM_ISA_AVX512) ? ", avx512" : "",
                   om_isa_supported(OM_ISA_NEON) ? ", neon" : "");
}

om_status om_get_isa(om_isa *isa) {
    if (!isa)
        return OM_FAIL(OM_ERROR_ARGUMENT, "isa is null");
    if (atomic_load_explicit(&chosen, memory_order_relaxed) == UNCHOSEN)
        OM_TRY(choose_isa());
    *isa = (om_isa)atomic_load_explicit(&chosen, memory_order_relaxed);
    return OM_OK;
}
