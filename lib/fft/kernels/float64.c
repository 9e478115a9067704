#define REAL_BYTES 8
#define TABLE_NAME om_fft_float64

#include "fft/kernels/table.h"
