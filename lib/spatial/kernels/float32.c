#define REAL_BYTES 4

#include "core/dispatch.h"
#include "spatial/kernels/grid.h"
#include "spatial/kernels/sample.h"

const spatial_kernels OM_PER_ISA(om_spatial_float32) = {
    .map_grid = map_grid,
    .sum_grid = sum_grid,
    .sample = sample,
    .sample_backward = sample_backward,
};
