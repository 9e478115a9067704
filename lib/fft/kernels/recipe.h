/* Complex and real transforms of a tile. A real line is only ever paired with itself, so that no
 * line's rounding errors or NaNs reach another. */
#ifndef OM_FFT_RECIPE_H
#define OM_FFT_RECIPE_H

#include "fft/kernels/chain.h"

/* Leaves twice bin i in sequence i / m, at the place of i % m; a fold by 2 leaves bin m at m. */
INLINE void from_real(int fold, const fft_recipe *recipe, bundle *x, fft_aids *aids) {
    const int pairs = (fold + 1) / 2;
    const int64_t m = recipe->chain->length, pitch = m + 1;
    const uint32_t *places = recipe->chain->places;
    const real *twiddles = recipe->twiddles;
    for (int64_t j = 0; fold % 2 && j < m; j++)
        x[(pairs - 1) * pitch + j].im = splat(0);
    for (int pair = 0; pair < pairs; pair++)
        run_chain(recipe->chain, 0, DOWN, x + pair * pitch, aids);
    for (int pair = 0; pair < pairs; pair++)
        x[pair * pitch + m] = x[pair * pitch];
    for (int64_t k = 0; 2 * k <= m; k++) {
        bundle *low = x + places[k], *high = x + places[m - k], y[FFT_MAX_RADIX];
        om_fft_tick(&aids->ahead, 2 * pairs);
        UNROLL
        for (int pair = 0; pair < pairs; pair++)
            part_pair(y + 2 * pair, low[pair * pitch], high[pair * pitch]);
        butterfly(fold, (legs){TWIDDLED, y, 1, twiddles + 2 * (fold - 1) * k, NULL},
                  (legs){PLAIN, y, 1, NULL, NULL});
        UNROLL
        for (int leg = 0; leg < fold; leg++) {
            if (leg < pairs)
                low[leg * pitch] = y[leg];
            else
                high[(fold - 1 - leg) * pitch] = conjugated(y[leg]);
        }
    }
}

/* The same steps backwards, from bins in order. */
INLINE void to_real(int fold, const fft_recipe *recipe, bundle *x, fft_aids *aids) {
    const int pairs = (fold + 1) / 2;
    const int64_t m = recipe->chain->length, pitch = m + 1;
    const real *twiddles = recipe->twiddles;
    x[0].im = splat(0);
    if (fold == 2)
        x[m].im = splat(0);
    for (int pair = 1; pair < pairs; pair++)
        x[pair * pitch - 1] = x[pair * pitch];
    for (int64_t k = 0; 2 * k <= m; k++) {
        bundle *low = x + k, *high = x + m - k, y[FFT_MAX_RADIX];
        om_fft_tick(&aids->ahead, 2 * pairs);
        UNROLL
        for (int leg = 0; leg < fold; leg++)
            y[leg] = leg < pairs ? low[leg * pitch] : conjugated(high[(fold - 1 - leg) * pitch]);
        butterfly(fold, (legs){PLAIN, y, 1, NULL, NULL},
                  (legs){TWIDDLED, y, 1, twiddles + 2 * (fold - 1) * k, NULL});
        UNROLL
        for (int pair = 0; pair < pairs; pair++) {
            const bundle a = y[2 * pair], b = 2 * pair + 1 < fold ? y[2 * pair + 1] : (bundle){0};
            high[pair * pitch] = (bundle){a.re + b.im, b.re - a.im};
            low[pair * pitch] = plus_i(a, b);
        }
    }
    for (int pair = 0; pair < pairs; pair++)
        run_chain(recipe->chain, 0, DOWN, x + pair * pitch, aids);
}

static void transform(const fft_tile *tile, const fft_recipe *recipe) {
    for (int group = 0; group < tile->groups; group++) {
        bundle *x = (bundle *)tile->bundles + group * tile->pitch;
        switch (recipe->form == FFT_COMPLEX ? 0 : recipe->fold) {
#define FOLD_CASE(fold)                             \
    case fold:                                      \
        if (recipe->form == FFT_FROM_REAL)          \
            from_real(fold, recipe, x, tile->aids); \
        else                                        \
            to_real(fold, recipe, x, tile->aids);   \
        break;
            FFT_FOLDS(FOLD_CASE)
        default:
            run_chain(recipe->chain, 0, DOWN, x, tile->aids);
        }
    }
}

#endif
