#ifndef OM_CORE_ARITH_H
#define OM_CORE_ARITH_H

#include <stdint.h>

static inline int64_t om_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t om_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t om_abs(int64_t a) {
    return a < 0 ? -a : a;
}

static inline int64_t om_ceil_div(int64_t count, int64_t step) {
    return (count + step - 1) / step;
}

static inline int64_t om_round_up(int64_t count, int64_t step) {
    return om_ceil_div(count, step) * step;
}

#endif
