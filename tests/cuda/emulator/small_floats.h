#ifndef EMULATED_SMALL_FLOATS_H
#define EMULATED_SMALL_FLOATS_H

#include <math.h>
#include <stdint.h>

namespace emulator {

/* A 16-bit float with this many bits of fraction. */
template <int FRACTION> struct SmallFloat {
    static constexpr int BIAS = (1 << (14 - FRACTION)) - 1,
                         INFINITE = 0x7fff >> FRACTION << FRACTION;
    uint16_t bits;

    static SmallFloat from(double value, bool down = false) {
        if (!isfinite(value))
            return {(uint16_t)((signbit(value) ? 0x8000 : 0) | (isnan(value) ? 0x7fff : INFINITE))};
        const int exponent = fabs(value) < ldexp(1, 1 - BIAS) ? 1 - BIAS : ilogb(value);
        const double scaled = ldexp(value, FRACTION - exponent);
        const double steps = fabs(down ? floor(scaled) : nearbyint(scaled));
        const double magnitude = fmin(ldexp(exponent + BIAS - 1, FRACTION) + steps, INFINITE);
        return {(uint16_t)((signbit(value) ? 0x8000 : 0) | (int)magnitude)};
    }

    float value() const {
        const int field = (bits & 0x7fff) >> FRACTION, fraction = bits & ((1 << FRACTION) - 1);
        float size =
            ldexpf((float)(fraction | (field > 0) << FRACTION), field + !field - BIAS - FRACTION);
        if ((bits & INFINITE) == INFINITE)
            size = fraction ? NAN : INFINITY;
        return bits >> 15 ? -size : size;
    }
};

} // namespace emulator

#endif
