/* The quantized operators on single values. Memory is the limit on a GPU even for the plain
 * definition, so every operand is simply converted to its float32 value. */
#ifndef OM_QUANT_CUDA_VALUES_CUH
#define OM_QUANT_CUDA_VALUES_CUH

#include <math.h>
#include <type_traits>

#include "cuda/support.cuh"

extern "C" {
#include "quant/problem.h"
}

namespace om {

/* Every comparison says that a - b is outside an interval, or the opposite. The difference is 0
 * only for equal values, and NaN, which is never outside, for equal infinities and a NaN scalar. */
struct Comparison {
    float low, high;
    bool opposite;

    static Comparison of(const quant_problem &problem) {
        const om_comparison is = problem.comparison;
        const bool unordered = problem.loop.size[QUANT_B] == 0 && isnan(problem.scalar);
        return {is == OM_GT || is == OM_LE ? -INFINITY : 0,
                is == OM_LT || is == OM_GE ? INFINITY : 0,
                unordered ? is == OM_NE : is == OM_EQ || is == OM_LE || is == OM_GE};
    }

    Comparison mirrored() const {
        return {-high, -low, opposite};
    }

    METHOD bool is_outside(float a, float b) const {
        return a - b < low || a - b > high;
    }
};

template <class Code> DEVICE float value_of(Code code, om_quantization coding) {
    using Wide = std::conditional_t<sizeof(Code) == 1, int, int64_t>;
    return (float)((Wide)code - coding.zero_point) * coding.scale;
}

template <class Code> DEVICE Code code_of(float value, om_quantization coding) {
    using Wide = std::conditional_t<sizeof(Code) == 1, int, int64_t>;
    constexpr Wide SPAN = (Wide)1 << 8 * sizeof(Code),
                   LOWEST = std::is_signed_v<Code> ? -SPAN / 2 : 0;
    const float steps = rintf(value / coding.scale);
    const Wide code = coding.zero_point +
                      (isnan(steps) ? 0 : (Wide)fminf(fmaxf(steps, (float)-SPAN), (float)SPAN));
    return (Code)least_of(greatest_of(code, LOWEST), LOWEST + SPAN - 1);
}

} // namespace om

#endif
