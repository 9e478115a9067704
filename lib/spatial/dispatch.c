#include "spatial/dispatch.h"

#include "core/dispatch.h"

OM_DISPATCH_TABLE(spatial_kernels, om_spatial_float32);
OM_DISPATCH_TABLE(spatial_kernels, om_spatial_float64);

const spatial_kernels *om_spatial_kernels(om_dtype dtype, om_isa isa) {
    return dtype == OM_FLOAT32 ? om_spatial_float32[isa] : om_spatial_float64[isa];
}
