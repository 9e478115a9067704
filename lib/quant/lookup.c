/* Tables with which 8-bit codes of different scales are compared in 8-bit SIMD lanes.
 *
 * With ratio = a.scale / b.scale <= 1, A's code u has the same value as B's fractional code
 *
 *     f(u) = ratio * (u - a.zero) + b.zero.
 *
 * A byte shuffle looks up only 16 entries, but f is linear, so it splits over u = 16 h + l:
 *
 *     near(u) = ceil(f(16 h)) + floor(ratio * l) = high[h] + low[l] - drop.
 *
 * One term is rounded up and the other down, so near(u) is less than one code from f(u). `drop`
 * is added to `high` to keep it from being negative. Correctness does not rest on this argument:
 * all 256 entries are checked against the float32 values, which also decide the tie bits. */
#include "quant/lookup.h"

#include <math.h>
#include <string.h>

#include "core/arith.h"

/* A term that would be a whole number, if the scales were exact, is rounded to that number. */
static const double SLACK = 1.0 / 1024;

static int clamp_to_byte(int64_t value) {
    return (int)om_max(om_min(value, UINT8_MAX), 0);
}

/* The kernel looks up A's bits as they are stored, so the flip is applied to the indices here. */
static void fill_near_codes(quant_coding a, quant_coding b, quant_lookup *lookup) {
    const double ratio = (double)a.scale / b.scale, start = b.zero - ratio * a.zero;
    lookup->drop = (uint8_t)clamp_to_byte(-(int64_t)ceil(start - SLACK));
    for (int half = 0; half < 16; half++) {
        const int64_t high = (int64_t)ceil(start + ratio * 16 * half - SLACK);
        lookup->high[half ^ a.flip / 16] = (uint8_t)clamp_to_byte(high + lookup->drop);
        lookup->low[half ^ a.flip % 16] = (uint8_t)(ratio * half + SLACK);
    }
}

bool om_quant_build_lookup(quant_coding a, quant_coding b, bool equal, quant_lookup *lookup) {
    fill_near_codes(a, b, lookup);
    memset(lookup->ties, 0, sizeof lookup->ties);
    int faults = 0;
    for (int high = 0; high < 16; high++) {
        uint8_t *ties = lookup->ties[high / 8];
        const int base = lookup->high[high], drop = lookup->drop;
        int near[16], holds[16];
        for (int low = 0; low < 16; low++)
            near[low] = clamp_to_byte(clamp_to_byte(base + lookup->low[low]) - drop);
        for (int low = 0; low < 16; low++) {
            const float value = (float)(((16 * high + low) ^ a.flip) - a.zero) * a.scale;
            const float steps = (float)(near[low] - b.zero);
            faults |= (near[low] > 0) & ((steps - 1) * b.scale >= value);
            faults |= (near[low] < UINT8_MAX) & ((steps + 1) * b.scale <= value);
            holds[low] = (value == steps * b.scale) * equal + (value < steps * b.scale) * !equal;
        }
        for (int low = 0; low < 16; low++)
            ties[low] |= (uint8_t)(holds[low] << high % 8);
    }
    return !faults;
}
