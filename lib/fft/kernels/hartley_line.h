/* The steps of real_prime.h for a single line: those around its two complex transforms. Here the
 * lanes hold consecutive bins, and the reordering by powers of the generator is scalar. */
#ifndef OM_FFT_KERNELS_HARTLEY_LINE_H
#define OM_FFT_KERNELS_HARTLEY_LINE_H

#include "fft/kernels/strips.h"
#include "fft/kernels/vreal.h"
#include "simd/pairs.h"

/* Where bin g^j or its mirror image lies, and the sign of its imaginary part there. A branch would
 * be mispredicted half the time. */
INLINE int64_t bin_of(const fft_real_prime *prime, int64_t j, real *sign) {
    static const real signs[2] = {1, -1};
    const int64_t power = prime->powers[j];
    *sign = signs[2 * power > prime->length];
    return om_min(power, prime->length - power);
}

/* For j in `range`, which lies below p / 2, fills slots j and j + p / 2. */
static void hartley_gather(const fft_hartley_side *side, void *slots, const void *line,
                           fft_range range) {
    const fft_real_prime prime = *side->prime;
    const int64_t half = prime.length / 2, step = side->step;
    const real *from = line, direction = side->conjugates ? -1 : 1;
    real *to = slots, sign;
    for (int64_t j = range.first; j < range.first + range.count; j++) {
        if (side->has_bins) {
            const real *bin = from + bin_of(&prime, j, &sign) * step;
            const real re = bin[0], im = bin[1] * (sign * direction);
            to[j] = re + im;
            to[j + half] = re - im;
        } else {
            to[j] = from[prime.powers[j] * step];
            to[j + half] = from[(prime.length - prime.powers[j]) * step];
        }
    }
}

static void hartley_scatter(const fft_hartley_side *side, void *line, const void *slots,
                            double factor) {
    const fft_real_prime prime = *side->prime;
    const int64_t half = prime.length / 2, step = side->step;
    const real *from = slots, scale = (real)factor, direction = side->conjugates ? -1 : 1;
    real *to = line, sign;
    for (int64_t j = 0; j < half; j++) {
        const real a = from[j], b = from[j + half];
        if (side->has_bins) {
            real *bin = to + bin_of(&prime, j, &sign) * step;
            bin[0] = (a + b) * scale;
            bin[1] = (b - a) * (sign * direction * scale);
        } else {
            to[prime.powers[j] * step] = a * scale;
            to[(prime.length - prime.powers[j]) * step] = b * scale;
        }
    }
}

/* `count` elements from k up, and as many from `down` up, which are their mirror images. */
INLINE void mix_pairs(int count, const fft_real_prime *prime, real *z, int64_t k, int64_t down) {
    const real *own = prime->weights, *mirrored = own + 2 * prime->elements;
    const vreal a = load_some_pairs(count, z + 2 * k), b = load_some_pairs(count, z + 2 * down);
    UNROLL
    for (int side = 0; side < 2; side++) {
        const int64_t at = 2 * (side ? down : k);
        const vreal other = flip_sign(reversed(side ? a : b), alternating(1, -1));
        store_some_pairs(count, z + at,
                         times_pairs(side ? b : a, count, own + at) +
                             times_pairs(other, count, mirrored + at));
    }
}

/* For k in `range`, which goes up to m / 2, and their mirror images. Single elements use the vector
 * formula too, so that no result depends on where a range ends. */
static void hartley_mix(const fft_real_prime *prime, void *z, fft_range range) {
    const int64_t m = prime->elements, end = range.first + range.count;
    for (int64_t k = range.first; k < end;) {
        const bool is_whole = k > 0 && k + PAIRS <= end;
        if (is_whole)
            mix_pairs(PAIRS, prime, z, k, m - k - PAIRS + 1);
        else
            mix_pairs(1, prime, z, k, k ? m - k : 0);
        k += is_whole ? PAIRS : 1;
    }
}

#endif
