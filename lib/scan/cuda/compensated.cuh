/* A sum of doubles that keeps its rounding errors, so that it hardly depends on the grouping. */
#ifndef OM_SCAN_CUDA_COMPENSATED_CUH
#define OM_SCAN_CUDA_COMPENSATED_CUH

#include "cuda/support.cuh"

namespace om {

/* Stands for plain + error. The two are not renormalized, so `plain` is the ordinary sum, in which
 * infinities and NaNs spread as usual. `error` is NaN from then on, and is ignored. */
struct Compensated {
    double plain, error;

    METHOD explicit operator double() const {
        return error == error ? plain + error : plain; // NOLINT(misc-redundant-expression)
    }

    /* Knuth's TwoSum: a + b = plain + error, exactly. */
    static METHOD Compensated two_sum(double a, double b) {
        const double sum = a + b, from_b = sum - a;
        return {sum, (a - (sum - from_b)) + (b - from_b)};
    }

    friend METHOD Compensated operator+(Compensated a, double b) {
        const Compensated sum = two_sum(a.plain, b);
        return {sum.plain, a.error + sum.error};
    }

    /* Commutative, as warp_total needs. */
    friend METHOD Compensated operator+(Compensated a, Compensated b) {
        return Compensated{a.plain, a.error + b.error} + b.plain;
    }

    template <class T> METHOD void operator+=(T other) {
        *this = *this + other;
    }

    // NOLINTBEGIN(bugprone-reserved-identifier): these overload CUDA's own
    friend METHOD Compensated __shfl_sync(unsigned mask, Compensated a, int lane) {
        return {__shfl_sync(mask, a.plain, lane), __shfl_sync(mask, a.error, lane)};
    }

    friend METHOD Compensated __shfl_up_sync(unsigned mask, Compensated a, int distance) {
        return {__shfl_up_sync(mask, a.plain, distance), __shfl_up_sync(mask, a.error, distance)};
    }

    friend METHOD Compensated __shfl_xor_sync(unsigned mask, Compensated a, int bits) {
        return {__shfl_xor_sync(mask, a.plain, bits), __shfl_xor_sync(mask, a.error, bits)};
    }
    // NOLINTEND(bugprone-reserved-identifier)
};

} // namespace om

#endif
