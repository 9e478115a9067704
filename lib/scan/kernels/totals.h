/* The dry run of the kernels along the axis, which needs only the total of each channel. */
#ifndef OM_SCAN_KERNELS_TOTALS_H
#define OM_SCAN_KERNELS_TOTALS_H

#include "scan/kernels/exactness.h"
#include "scan/kernels/window.h"

INLINE void add_to(scan_sum *sum, scan_sum term, bool is_float) {
    if (is_float)
        sum->real += term.real;
    else
        sum->integer += term.integer;
}

/* Adds each channel's terms to its entry of `totals`, in no particular order. The run is a whole
 * number of steps. For floats, it also returns the magnitudes of the terms. With `quick`, the
 * totals are right only if those pass terms_are_quick. */
INLINE magnitudes add_totals(scan_sum *totals, scan_run run, om_dtype dtype, scan_order order,
                             bool quick) {
    const int size = element_bytes(dtype);
    const int64_t stride = order.backward ? -SCAN_STEP * size : SCAN_STEP * size;
    const int64_t ahead = order.backward ? -PREFETCH_BYTES : PREFETCH_BYTES;
    const char *step = run.in + (order.backward ? (run.count - SCAN_STEP) * size : 0);
    OM_ASSERT(run.count % SCAN_STEP == 0);
    magnitudes seen = no_magnitudes();
    octet parts[2] = {0};
    for (int64_t done = 0; done < run.count; done += SCAN_STEP, step += stride) {
        __builtin_prefetch(step + ahead);
        if (order.is_float)
            note_magnitudes(&seen, step, dtype);
        UNROLL
        for (int k = 0; k < 2; k++) {
            const octet x = quick ? octet_load_quick(step + k * OCTET * size, dtype)
                                  : octet_load(step + k * OCTET * size, dtype);
            /* With only two registers of sums, the loop is bound by latency, and an addition has a
             * shorter one than the multiply-add of octet_add_aside. */
            parts[k] = OCTET_PARTS == 1 ? octet_add(parts[k], x, order.is_float)
                                        : octet_add_aside(parts[k], x, order.is_float);
        }
    }
    /* Lanes that are `channels` apart hold the same channel. Halving folds them together. */
    scan_sum lanes[OCTET];
    const octet both = octet_add(parts[0], parts[1], order.is_float);
    octet_store(lanes, quick ? octet_from_quick(both, dtype) : both, OM_UINT64);
    for (int half = QUAD; half >= order.channels; half /= 2)
        for (int k = 0; k < half; k++)
            add_to(&lanes[k], lanes[k + half], order.is_float);
    for (int channel = 0; channel < order.channels; channel++)
        add_to(&totals[channel], lanes[channel], order.is_float);
    return seen;
}

#endif
