/* The processor's overflow flag. Intermediate sums can overflow although the result does not: a
 * real transform carries twice its spectrum, and the norm divides last. The flag detects this at no
 * cost per element, and rescue.c then repeats the affected transforms. */
#ifndef OM_FFT_SUPPORT_OVERFLOW_H
#define OM_FFT_SUPPORT_OVERFLOW_H

#include <fenv.h>
#include <stdbool.h>

/* These read and write the calling thread's flag. On x86, the functions of <fenv.h> would also
 * access the x87 unit's flags, which takes as long as a short transform. */
static inline bool om_fft_overflowed(void) {
#ifdef __SSE2__
    return __builtin_ia32_stmxcsr() & FE_OVERFLOW;
#else
    return fetestexcept(FE_OVERFLOW);
#endif
}

static inline void om_fft_set_overflowed(bool value) {
#ifdef __SSE2__
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~FE_OVERFLOW) | (value ? FE_OVERFLOW : 0));
#else
    (value ? feraiseexcept : feclearexcept)(FE_OVERFLOW);
#endif
}

#endif
