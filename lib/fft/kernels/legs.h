/* How a butterfly loads its inputs and stores its outputs, which are called its legs. */
#ifndef OM_FFT_KERNELS_LEGS_H
#define OM_FFT_KERNELS_LEGS_H

#include "fft/kernels/vcomplex.h"

/* What happens to a leg as it is loaded or stored. The kind is always a constant. */
typedef enum leg_kind {
    PLAIN,
    TWIDDLED,         /* leg q is multiplied by factors[q - 1], and leg 0 by nothing */
    TWIDDLED_BY_LANE, /* the same, where the factors are vcomplex */
    INTERLEAVED,      /* in the caller's memory; each part is multiplied by that of any `scales` */
} leg_kind;

typedef struct legs {
    leg_kind kind;
    void *at;
    int64_t step; /* from leg to leg: in vcomplex, or in reals if INTERLEAVED */
    const real *factors;
    const vcomplex *scales;
} legs;

INLINE legs interleaved_legs(const real *at, int64_t step, const vcomplex *scales) {
    return (legs){INTERLEAVED, opaque(at), step, NULL, scales};
}

INLINE void *leg_address(legs of, int leg, int period) {
    return nth_leg(of.at, of.step * (of.kind == INTERLEAVED ? REAL_BYTES : 2 * VEC_BYTES), leg,
                   period);
}

/* Most transforms need no scale, and a branch costs less than the multiplications. The pointer is
 * hidden so that the compiler does not make two copies of the butterfly. */
INLINE void scale_legs(legs of, int count, vcomplex *x) {
    if (of.kind != INTERLEAVED)
        return;
    const vcomplex *scales = of.scales;
    __asm__ volatile("" : "+r"(scales));
    if (__builtin_expect(scales != NULL, 0)) {
        UNROLL
        for (int i = 0; i < count; i++)
            x[i] = (vcomplex){x[i].re * scales->re, x[i].im * scales->im};
    }
}

INLINE vcomplex load_leg(legs from, int leg, int period) {
    if (from.kind == INTERLEAVED)
        return load_complex(leg_address(from, leg, period));
    const vcomplex *at = leg_address(from, leg, period);
    const vcomplex value = {at->re, at->im};
    return from.kind == TWIDDLED && leg ? times_scalar(value, from.factors + 2 * (leg - 1)) : value;
}

INLINE void store_leg(legs to, int leg, int period, vcomplex value) {
    if (to.kind == INTERLEAVED) {
        store_complex(leg_address(to, leg, period), value);
        return;
    }
    if (to.kind == TWIDDLED && leg)
        value = times_scalar(value, to.factors + 2 * (leg - 1));
    if (to.kind == TWIDDLED_BY_LANE && leg)
        value = times(value, ((const vcomplex *)to.factors)[leg - 1]);
    vcomplex *at = leg_address(to, leg, period);
    at->re = value.re;
    at->im = value.im;
}

#endif
