#include "fft/tables/builder.h"

#include "core/dispatch.h"

OM_DISPATCH_TABLE(fft_kernels, om_fft_float32);
OM_DISPATCH_TABLE(fft_kernels, om_fft_float64);

const fft_kernels *om_fft_kernels(om_isa isa, int real_bytes) {
    return real_bytes == 4 ? om_fft_float32[isa] : om_fft_float64[isa];
}
