#include "core/dispatch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/status.h"
#include "cpu/features.h"
#include "cpu/tuning.h"

enum { UNCHOSEN = -1 };
static atomic_int chosen = UNCHOSEN;

static const struct {
    const char *name;
    unsigned features; /* all that the compiler may use; cmake/Helpers.cmake has its flags */
} isas[OM_ISA_COUNT] = {
    [OM_ISA_BASELINE] = {.name = "baseline"},
    [OM_ISA_AVX2] = {.name = "avx2", .features = OM_CPU_X86_64_V3},
    [OM_ISA_AVX512] = {.name = "avx512", .features = OM_CPU_X86_64_V4},
    [OM_ISA_NEON] = {.name = "neon", .features = OM_CPU_NEON},
};

static const bool is_built[OM_ISA_COUNT] = {
    [OM_ISA_BASELINE] = true,
#if defined(OM_BUILT_AVX2)
    [OM_ISA_AVX2] = true,
#endif
#if defined(OM_BUILT_AVX512)
    [OM_ISA_AVX512] = true,
#endif
#if defined(OM_BUILT_NEON)
    [OM_ISA_NEON] = true,
#endif
};

const char *om_isa_name(om_isa isa) {
    return (unsigned)isa < OM_ISA_COUNT ? isas[isa].name : "invalid";
}

bool om_isa_supported(om_isa isa) {
    return (unsigned)isa < OM_ISA_COUNT && is_built[isa] && om_cpu_has(isas[isa].features);
}

om_status om_set_isa(om_isa isa) {
    if (!om_isa_supported(isa))
        return OM_FAIL(OM_ERROR_DEVICE, "this CPU cannot run the instruction set %s",
                       om_isa_name(isa));
    const int before = atomic_exchange(&chosen, (int)isa);
    if (before != UNCHOSEN && before != (int)isa)
        om_expire_plans();
    return OM_OK;
}

static om_status choose_isa(void) {
    const char *forced = getenv("OPMARK_ISA");
    for (int isa = OM_ISA_COUNT - 1; isa >= 0; isa--) {
        const bool wanted = !forced || !*forced || strcasecmp(forced, om_isa_name(isa)) == 0;
        if (wanted && om_isa_supported(isa))
            return om_set_isa(isa);
    }
    const int shown = forced ? om_quotable_length(forced) : 0;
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
