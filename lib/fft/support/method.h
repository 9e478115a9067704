/* The methods by which a pass can be done. ../README.md describes them. */
#ifndef OM_FFT_SUPPORT_METHOD_H
#define OM_FFT_SUPPORT_METHOD_H

typedef enum fft_method {
    FFT_ANY_METHOD = -1,
    /* With one line per lane. */
    FFT_TILED,
    FFT_STRIPS,
    FFT_INCACHE,
    /* One line at a time. */
    FFT_FOUR_STEP,
    FFT_STOCKHAM,
    FFT_BLUESTEIN,
    FFT_DIRECT,
    FFT_METHOD_COUNT
} fft_method;

#endif
