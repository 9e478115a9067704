#define REAL_BYTES 4
#define TABLE_NAME om_fft_float32
#define STRIPS_NAME om_fft_strips32

#include "fft/kernels/table.h"
