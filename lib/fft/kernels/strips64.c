#define REAL_BYTES 8
#define TABLE_NAME om_fft_strips64

#include "fft/kernels/strip_table.h"
