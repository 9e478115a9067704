/* Tables that compare 8-bit codes of different scales without leaving byte lanes.
 *
 * A's code u has the value of B's fractional code ratio * (u - a.zero) + b.zero. That is linear in
 * u, so it is the sum of a term for each half of u's bits. One term is rounded up and the other
 * down, which leaves the sum less than one code away. Nothing rests on that argument: each entry is
 * checked against the float32 values, which also decide the bit for a tie. */
#include <math.h>
#include <string.h>

#include "core/arith.h"
#include "quant/method.h"

/* Makes terms that are whole numbers, but for the scales' rounding, round to themselves. */
static const double SLACK = 1.0 / 1024;

static int clamp_to_byte(int64_t value) {
    return (int)om_max(om_min(value, UINT8_MAX), 0);
}

/* The kernel indexes by A's stored bits, before the flip. */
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
