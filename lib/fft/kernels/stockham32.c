#define REAL_BYTES 4
#define TABLE_NAME om_fft_stockham32

#include "fft/kernels/stockham_stages.h"
