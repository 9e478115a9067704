/* The roots of unity that butterflies have as constants. */
#ifndef OM_FFT_KERNELS_CIRCLE_H
#define OM_FFT_KERNELS_CIRCLE_H

#include "simd/vec.h"

/* circle[n][k] holds the cosine and sine of 2 pi k / n: over half a turn for odd n, and over an
 * eighth for n = 16. Symmetry gives the rest. */
static const double circle[17][5][2] = {
    [3] = {{1, 0}, {-0.5, 0.8660254037844386}},
    [5] = {{1, 0},
           {0.30901699437494745, 0.9510565162951535},
           {-0.8090169943749475, 0.5877852522924731}},
    [7] = {{1, 0},
           {0.6234898018587335, 0.7818314824680298},
           {-0.2225209339563144, 0.9749279121818236},
           {-0.9009688679024191, 0.4338837391175581}},
    [9] = {{1, 0},
           {0.766044443118978, 0.6427876096865394},
           {0.17364817766693036, 0.984807753012208},
           {-0.5, 0.8660254037844386},
           {-0.9396926207859084, 0.3420201433256687}},
    [16] = {{1, 0},
            {0.9238795325112867, 0.3826834323650898},
            {0.7071067811865476, 0.7071067811865476}},
};

/* The cosine and sine of 2 pi k / n, for an odd n of the table. */
INLINE double cosine(int k, int n) {
    return circle[n][2 * (k % n) < n ? k % n : n - k % n][0];
}

INLINE double sine(int k, int n) {
    return 2 * (k % n) < n ? circle[n][k % n][1] : -circle[n][n - k % n][1];
}

#endif
