#define REAL_BYTES 8
#define TABLE_NAME om_fft_float64
#define STOCKHAM_NAME om_fft_stockham64

#include "fft/kernels/table.h"
