#define REAL_BYTES 8
#define TABLE_NAME om_fft_float64
#define STRIPS_NAME om_fft_strips64

#include "fft/kernels/table.h"
