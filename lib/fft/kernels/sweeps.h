/* The entry and the exit of a strip: the first stage and the leaf of stages.h, with each butterfly
 * repeated across the strip's groups, so that every row of memory is used in one burst. */
#ifndef OM_FFT_KERNELS_SWEEPS_H
#define OM_FFT_KERNELS_SWEEPS_H

#include "fft/kernels/butterfly.h"
#include "fft/kernels/strips.h"

/* The `scales` of a butterfly's legs, which are kept in `room`; null if there is nothing to do. */
INLINE const vcomplex *leg_scales(vcomplex *room, double factor, bool conjugates) {
    if (factor == 1 && !conjugates)
        return NULL;
    *room = (vcomplex){splat((real)factor), splat((real)(conjugates ? -factor : factor))};
    return room;
}

INLINE void prefetch_legs(int radix, const real *base, int64_t offset, int64_t step) {
    ROLLED
    for (int leg = 0; leg < radix; leg++, offset += step) {
        UNROLL
        for (int i = 0; i < 2 * LANES; i += CACHE_LINE_REALS)
            prefetch(base, offset + i);
    }
}

INLINE void enter_strip(int radix, const fft_entry *entry, const fft_strip *strip, const real *in) {
    OM_ASSERT(strip->width >= LANES);
    const int64_t span = entry->span, row = entry->step, step = span * row, pitch = strip->pitch;
    const int64_t end = 2 * strip->width, last = end - 2 * LANES;
    vcomplex room;
    const vcomplex *scales = leg_scales(&room, strip->scales.in, strip->conjugates);
    for (int64_t j = 0; j < span; j++, in += row) {
        const real *factors =
            radix > 1 ? (const real *)entry->twiddles + 2 * (radix - 1) * j : NULL;
        vcomplex *x = (vcomplex *)strip->tile + j;
        int64_t at = 0;
        do {
            if (entry->prefetches)
                prefetch_legs(radix, in, at + (radix > 4 ? 2 : 8) * row, step);
            butterfly(radix, interleaved_legs(in + om_min(at, last), step, scales),
                      (legs){TWIDDLED, opaque(x), span, opaque(factors), NULL});
            x += pitch;
        } while ((at += 2 * LANES) < end);
    }
}

INLINE void leave_strip(int radix, const fft_exit *exit, const fft_strip *strip, real *out,
                        int64_t first, int64_t count) {
    OM_ASSERT(strip->width >= LANES);
    const int64_t step = exit->step, pitch = strip->pitch;
    const int64_t end = 2 * strip->width, last = end - 2 * LANES;
    vcomplex room;
    const vcomplex *scales = leg_scales(&room, strip->scales.out, strip->conjugates);
    const int64_t *target = exit->targets + first;
    vcomplex *block = (vcomplex *)strip->tile + first * radix;
    uintptr_t next =
        strip->next_out ? strip->next_out + (uintptr_t)(first * radix * end) * sizeof(real) : 0;
    for (; count > 0; count--, block += radix, target++) {
        vcomplex *x = block;
        real *to = out + *target;
        int64_t at = 0;
        do {
            prefetch_next(&next, radix * 2 * VEC_BYTES);
            if (exit->prefetches)
                prefetch_legs(radix, out, at + target[FFT_EXITS_AHEAD], step);
            butterfly(radix, (legs){PLAIN, x, 1, NULL, NULL},
                      interleaved_legs(to + om_min(at, last), step, scales));
            x += pitch;
        } while ((at += 2 * LANES) < end);
    }
}

#define DEFINE_ENTRY(radix)                                                                   \
    static void entry_##radix(const fft_entry *entry, const fft_strip *strip, const void *in, \
                              int64_t lines) {                                                \
        (void)lines;                                                                          \
        enter_strip(radix, entry, strip, in);                                                 \
    }
DEFINE_ENTRY(1)
FFT_RADICES(DEFINE_ENTRY)

#define DEFINE_EXIT(radix)                                                            \
    static void exit_##radix(const fft_exit *exit, const fft_strip *strip, void *out, \
                             int64_t first, int64_t count) {                          \
        leave_strip(radix, exit, strip, out, first, count);                           \
    }
DEFINE_EXIT(1)
FFT_LEAF_RADICES(DEFINE_EXIT)

#endif
