#include "random/dispatch.h"

#include "core/dispatch.h"
#include "core/status.h"

OM_DISPATCH_TABLE(om_random_kernels, om_random_kernel_table);

om_status om_random_get_kernels(const om_random_kernels **kernels) {
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    *kernels = om_random_kernel_table[isa];
    return OM_OK;
}
