#define REAL_BITS 64
#include "random/kernels/continuous.h"
