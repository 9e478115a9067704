#define REAL_BITS 32
#include "random/kernels/continuous.h"
