/* The CPU's standard draws, one element at a time: the same words of the stream through the same
 * methods. Only the rounding of logarithms, sines and exponentials differs. */
#ifndef OM_RANDOM_CUDA_VARIATES_CUH
#define OM_RANDOM_CUDA_VARIATES_CUH

#include <float.h>
#include <math.h>
#include <type_traits>

#include "cuda/support.cuh"
#include "simd/terms.h"

extern "C" {
#include "random/samplers.h"
}

namespace om {

template <class Real> using WordOf = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

OUT_OF_LINE om_philox_block block_at(om_philox philox, uint32_t plane, int64_t block) {
    return om_philox_at(&philox, plane, block);
}

OUT_OF_LINE uint32_t plane_word(om_philox philox, uint32_t plane, int64_t index) {
    return om_philox_word(&philox, plane, index);
}

/* Word k of a plane, in words of this width. */
template <class Word> DEVICE Word word_at(const om_philox &philox, uint32_t plane, int64_t index) {
    if constexpr (sizeof(Word) == 4)
        return plane_word(philox, plane, index);
    else
        return plane_word(philox, plane, 2 * index) |
               (uint64_t)plane_word(philox, plane, 2 * index + 1) << 32;
}

template <class Real, int TERMS> DEVICE Real polynomial(Real x, const Real (&terms)[TERMS]) {
    Real sum = terms[TERMS - 1];
#pragma unroll
    for (int k = TERMS - 2; k >= 0; k--)
        sum = fma(sum, x, terms[k]);
    return sum;
}

DEVICE double one_plus_fraction(uint64_t bits) {
    return __longlong_as_double((long long)(bits >> 12 | 0x3ff0000000000000));
}

DEVICE double fine_uniform(uint32_t high, uint32_t low) {
    return one_plus_fraction((uint64_t)high << 32 | low) - 1;
}

/* log((bits | 1) / 2^32), reduced in integers to keep its precision near 0. */
DEVICE float log_of_fraction(uint32_t bits) {
    const float rough = (float)(int)(bits >> 1) + 0.5f;
    const int exponent = (__float_as_int(rough) - (F32_SQRT_HALF_BITS + (31 << 23))) >> 23;
    const int excess = (int)((bits | 1) << (-exponent & 31)); /* wrapping subtracts 1 */
    const float f = (float)excess * 0x1p-32f;
    return fmaf((float)exponent, 0.6931472f,
                fmaf(f * f, polynomial<float>(f, {F32_LOG1P_TERMS}), f));
}

DEVICE double log_of_fraction(uint64_t bits) {
    return log(one_plus_fraction(bits) - (1 - 0x1p-53));
}

/* Minus a standard exponential, from word `index` of a plane. Its far tail takes the next plane. */
template <class Real>
DEVICE Real log_of_uniform(const om_philox &philox, uint32_t plane, int64_t index,
                           WordOf<Real> word) {
    constexpr Real TAIL_START = (Real)(TAIL_BITS * 0.6931471805599453);
    const Real value = log_of_fraction(word);
    return value < -TAIL_START
               ? log_of_fraction(word_at<WordOf<Real>>(philox, plane + 1, index)) - TAIL_START
               : value;
}

template <class Real> struct NormalPair { Real x, y; };

template <class Real> DEVICE NormalPair<Real> box_muller(Real log, WordOf<Real> bits) {
    Real sine, cosine;
    if constexpr (sizeof(Real) == 4) {
        const float angle = (float)(int)((bits & ~3u) | 2) * 0x1p-33f;
        sine = angle * polynomial<float>(angle * angle, {F32_SINPI_TERMS});
        cosine = polynomial<float>(angle * angle, {F32_COSPI_TERMS});
    } else {
        sincospi(((one_plus_fraction(bits) - 1.5) + 0x1p-53) * 0.5, &sine, &cosine);
    }
    const Real radius = bits & 1 ? -sqrt(log * -2) : sqrt(log * -2);
    return {radius * (bits & 2 ? sine : cosine), radius * (bits & 2 ? cosine : sine)};
}

template <class Index> DEVICE Index pair_of(Index element) {
    return (element >> 1 & -PAIR_RUN) | (element & (PAIR_RUN - 1));
}

DEVICE bool is_second(int64_t element) {
    return element & PAIR_RUN;
}

template <class Real> DEVICE Real standard_normal(const om_philox &philox, int64_t element) {
    using Word = WordOf<Real>;
    const int64_t pair = pair_of(element);
    const NormalPair<Real> both = box_muller<Real>(
        log_of_uniform<Real>(philox, PLANE_RADIUS, pair, word_at<Word>(philox, PLANE_RADIUS, pair)),
        word_at<Word>(philox, PLANE_ANGLE, pair));
    return is_second(element) ? both.y : both.x;
}

/* log(1 + t) - t + t^2/2 - t^3/3, without the cancellation near 0. */
template <class Real> DEVICE Real log1p_remainder(Real t) {
    constexpr Real BOUND = sizeof(Real) == 4 ? 0x1p-4 : 0x1p-8;
    const Real square = t * t, sum = 1 + t, exact = sum - 1;
    if (square < BOUND * BOUND)
        return square * square *
               fma(fma(fma((Real)(1. / 7), t, (Real)(-1. / 6)), t, (Real)0.2), t, (Real)-0.25);
    return fma(exact, fma(fma((Real)(-1. / 3), exact, (Real)0.5), exact, (Real)-1), log(sum));
}

/* Marsaglia and Tsang's method, from the element's own normal `x`. */
template <class Real>
OUT_OF_LINE Real gamma_draw(om_philox philox, int64_t element, Real x, Real shape, Real scale) {
    using Word = WordOf<Real>;
    Real boost = 0;
    if (shape <= 1)
        boost = log_of_uniform<Real>(philox, PLANE_EXPONENTIAL, element,
                                     word_at<Word>(philox, PLANE_EXPONENTIAL, element));
    if (shape == 1)
        return -boost * scale;
    const Real d = shape + (Real)(shape < 1 ? 2. / 3 : -1. / 3), slope = (Real)(1. / 3) / sqrt(d);
    Real t = x * slope;
    Word u = word_at<Word>(philox, PLANE_ACCEPT, element);
    for (int attempt = 1; attempt < MAX_ATTEMPTS; attempt++) {
        if (t > -1 && log_of_fraction(u) < 3 * log1p_remainder(t) * d)
            break;
        Word words[3] = {};
#pragma unroll
        for (int part = 0; part < (int)sizeof(Word) / 4; part++) {
            const om_philox_block block =
                block_at(philox, PLANE_GAMMA_RETRY + 2 * attempt + part, element);
#pragma unroll
            for (int k = 0; k < 3; k++)
                words[k] |= (Word)((uint64_t)block.word[k] << 32 * part);
        }
        t = box_muller<Real>(log_of_fraction(words[0]), words[1]).x * slope;
        u = words[2];
    }
    Real value = d;
    for (int times = 0; times < 3; times++)
        value = fma(value, t, value);
    /* u^(1 / shape) as two square roots, so that a large scale can make up for a tiny factor. */
    const Real half = shape < 1 ? exp(boost * ((Real)0.5 / fabs(shape))) : 1;
    return value * half * (scale * half);
}

} // namespace om

#endif
