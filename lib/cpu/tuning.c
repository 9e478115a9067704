/* The tuning table. docs/internals/tuning.md says how to measure a row and how to add one. */
#include "cpu/tuning.h"

#include <stdatomic.h>
#include <stddef.h>

/* Measured on AMD's Zen cores. Sizes are shares of the cache that is found, and each grain is
 * several microseconds of work, so these values are also safe on a CPU that nobody has measured. */
static const om_tuning ZEN = {
    .stream =
        {
            [OM_STREAM_TRANSPOSE] = {.of_all = 2.0 / 3, .of_first_16_mib = 3.0 / 4},
            [OM_STREAM_SCAN] = {.of_all = 2.0 / 3},
            [OM_STREAM_QUANT] = {.of_all = 3.0 / 4},
            [OM_STREAM_GRID] = {.of_all = 3.0 / 4},
            [OM_STREAM_FFT_OUTPUT] = {.of_all = 1.0 / 4},
            [OM_STREAM_FFT_PASS] = {.of_all = 1.0 / 2},
            [OM_STREAM_FFT_LONG_LINE] = {.of_all = 1.0 / 8},
            [OM_STREAM_FFT_PREFETCHED] = {.of_all = 1.0 / 8},
        },
    .grain =
        {
            [OM_GRAIN_TRANSPOSE_BYTES] = 64 << 10,
            [OM_GRAIN_QUANT_BYTES] = 192 << 10,
            [OM_GRAIN_SCAN_ELEMENTS] = 16384,
            [OM_GRAIN_RANDOM_ELEMENTS] = 16384,
            [OM_GRAIN_SAMPLES] = 16384,
            [OM_GRAIN_GRID_POINTS] = 32768,
            [OM_GRAIN_FFT_COST] = 30000,
            [OM_GRAIN_FFT_SWEEP] = 16384,
            [OM_GRAIN_ACTIVATION_ELEMENTS] = 12288,
            [OM_GRAIN_NORM_ELEMENTS] = 16384,
            [OM_GRAIN_MATMUL_PRODUCTS] = 1 << 18,
            [OM_GRAIN_ATTENTION_PRODUCTS] = 128 << 10,
            [OM_GRAIN_POOLING_TAPS] = 64 << 10,
        },
    .l1_sets = 64,
    .l1_ways = 8,
    .streams_one_page_at_a_time = true, /* alternating runs at a fifth of the speed on Zen 3 */
    .narrowest_strip_bytes = {.streamed = 1 << 10, .from_memory = 4 << 10, .in_cache = 4 << 10},
};

/* Rows share one set of values until a measurement tells them apart. */
static const struct {
    const char *name;
    const om_tuning *values;
} rows[OM_UARCH_COUNT] = {
    [OM_UARCH_UNKNOWN] = {.name = "unknown", .values = &ZEN},
    [OM_UARCH_ZEN2] = {.name = "zen2", .values = &ZEN},
    [OM_UARCH_ZEN3] = {.name = "zen3", .values = &ZEN},
    [OM_UARCH_ZEN4] = {.name = "zen4", .values = &ZEN},
    [OM_UARCH_ZEN5] = {.name = "zen5", .values = &ZEN},
};

const om_tuning *om_tuning_in_use;
unsigned om_tuning_changes;

const char *om_uarch_name(om_uarch uarch) {
    return rows[uarch].name;
}

om_tuning om_tuning_for(om_cpu cpu) {
    om_tuning tuning = *rows[cpu.uarch].values;
    tuning.caches = cpu.caches;
    return tuning;
}

/* This takes no lock, because identifying the CPU takes the dynamic loader's, and a library's
 * constructor may call us with that one held. Threads that arrive together each identify the CPU.
 * The first to finish keeps its answer, and the others use their own until that one is ready. */
const om_tuning *om_detect_tuning(void) {
    enum { EMPTY, FILLING, READY };
    static atomic_int state;
    static om_tuning kept;
    static _Thread_local om_tuning interim;
    if (atomic_load(&state) == READY)
        return &kept;
    if (interim.caches.l1 == 0)
        interim = om_tuning_for(om_identify_cpu());
    if (!atomic_compare_exchange_strong(&state, &(int){EMPTY}, FILLING))
        return &interim;
    kept = interim;
    __atomic_store_n(&om_tuning_in_use, &kept, __ATOMIC_RELEASE);
    atomic_store(&state, READY);
    return &kept;
}

void om_override_tuning(const om_tuning *tuning) {
    static om_tuning copy;
    const om_tuning *own = om_detect_tuning();
    if (tuning)
        copy = *tuning;
    __atomic_store_n(&om_tuning_in_use, tuning ? &copy : own, __ATOMIC_RELEASE);
    om_expire_plans();
}

const om_caches *om_cache_sizes(void) {
    return &om_get_tuning()->caches;
}
