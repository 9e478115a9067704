/* The numbers that depend on the CPU and decide only speed. cpu/tuning.c has their values.
 *
 * No result may depend on anything here, and the tests vary these numbers to check that. A number
 * that can change a result's bits belongs in cpu/fixed.h. */
#ifndef OM_CPU_TUNING_H
#define OM_CPU_TUNING_H

#include <stdbool.h>

#include "cpu/identify.h"

/* Each rule says from what size on some data is taken not to stay in the last-level cache. Such
 * output is written with streaming (non-temporal) stores, and such input is prefetched. */
typedef enum om_stream_rule {
    OM_STREAM_TRANSPOSE,      /* input and output together */
    OM_STREAM_SCAN,           /* input and output together */
    OM_STREAM_QUANT,          /* inputs and output together */
    OM_STREAM_GRID,           /* all the data of a grid generator */
    OM_STREAM_FFT_OUTPUT,     /* the data of the last pass, or of filling in the mirrored half */
    OM_STREAM_FFT_PASS,       /* the data of any other pass */
    OM_STREAM_FFT_LONG_LINE,  /* the intermediate result of a four-step transform */
    OM_STREAM_FFT_PREFETCHED, /* the data of a pass that prefetches; also the largest slab */
    OM_STREAM_RULES
} om_stream_rule;

/* Each rule gives a grain: the least work that is worth handing to another thread. */
typedef enum om_grain_rule {
    OM_GRAIN_TRANSPOSE_BYTES, /* of the input */
    OM_GRAIN_QUANT_BYTES,     /* of the inputs and the output */
    OM_GRAIN_SCAN_ELEMENTS,
    OM_GRAIN_RANDOM_ELEMENTS, /* of cheap work, such as drawing uniforms or checking parameters */
    OM_GRAIN_SAMPLES,         /* values that the bilinear sampler interpolates */
    OM_GRAIN_GRID_POINTS,
    OM_GRAIN_FFT_COST,           /* in the units of the FFT's cost model, which are about cycles */
    OM_GRAIN_FFT_SWEEP,          /* complex numbers in an elementwise step */
    OM_GRAIN_ATTENTION_PRODUCTS, /* multiplications */
    OM_GRAIN_POOLING_TAPS,       /* inputs that are compared, plus four for each output */
    OM_GRAIN_MATMUL_PRODUCTS,    /* of two elements */
    OM_GRAIN_ACTIVATION_ELEMENTS,
    OM_GRAIN_NORM_ELEMENTS, /* of softmax too */
    OM_GRAIN_RULES
} om_grain_rule;

/* A cache starts to miss before it is full, so a threshold is a share of the last-level cache:
 *
 *     threshold = max(of_all * size, of_first_16_mib * min(size, 16 MiB))
 *
 * The second term lets a rule use more of a small cache, which fewer cores share. */
typedef struct om_cache_share {
    double of_all, of_first_16_mib;
} om_cache_share;

typedef struct om_tuning {
    om_caches caches;
    om_cache_share stream[OM_STREAM_RULES];
    int64_t grain[OM_GRAIN_RULES];

    /* The geometry that is assumed for the L1 data cache. Rows that start in the same set evict one
     * another once there are more of them than ways. `l1_sets` is a power of two, at most 256. */
    int l1_sets, l1_ways;

    /* Whether short streaming stores that alternate between several pages are slow. */
    bool streams_one_page_at_a_time;

    /* The narrowest strip of a row that a thread should write beside another thread. A core's
     * prefetcher runs on into the next strip and takes cache lines that another core is writing. */
    struct {
        int64_t streamed, from_memory, in_cache;
    } narrowest_strip_bytes;
} om_tuning;

const char *om_uarch_name(om_uarch uarch);

/* The row of the table for a CPU, with that CPU's cache sizes. */
om_tuning om_tuning_for(om_cpu cpu);

/* Replaces the tuning with a copy of `tuning`, or restores this CPU's own if that is null. It is
 * for tests and benchmarks, which must not be running any operator meanwhile. */
void om_override_tuning(const om_tuning *tuning);

/* Private to the functions below. They use the compiler's atomics so that C++ can include them. */
extern const om_tuning *om_tuning_in_use;
extern unsigned om_tuning_changes;
const om_tuning *om_detect_tuning(void);

static inline const om_tuning *om_get_tuning(void) {
    const om_tuning *tuning = __atomic_load_n(&om_tuning_in_use, __ATOMIC_ACQUIRE);
    return tuning ? tuning : om_detect_tuning();
}

/* In bytes. */
static inline int64_t om_stream_threshold(om_stream_rule rule) {
    const om_tuning *tuning = om_get_tuning();
    const int64_t size = tuning->caches.last, small = size < 16 << 20 ? size : 16 << 20;
    const double of_all = tuning->stream[rule].of_all * (double)size;
    const double of_small = tuning->stream[rule].of_first_16_mib * (double)small;
    return (int64_t)(of_all > of_small ? of_all : of_small);
}

static inline int64_t om_grain(om_grain_rule rule) {
    return om_get_tuning()->grain[rule];
}

/* A number that changes whenever plans that were made earlier should not be used again. */
static inline unsigned om_tuning_version(void) {
    return __atomic_load_n(&om_tuning_changes, __ATOMIC_RELAXED);
}

static inline void om_expire_plans(void) {
    __atomic_add_fetch(&om_tuning_changes, 1, __ATOMIC_RELAXED);
}

#endif
