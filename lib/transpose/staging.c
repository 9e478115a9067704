#include "transpose/staging.h"

#include "core/assert.h"
#include "core/element_size.h"
#include "core/scratch.h"
#include "core/status.h"
#include "transpose/api.h"

om_status om_copy_tensor(const om_tensor *to, const om_tensor *from) {
    int identity[OM_MAX_RANK];
    for (int k = 0; k < from->rank; k++)
        identity[k] = k;
    return om_strided_copy(to, from, identity);
}

static om_status run_through(const om_staged_operator *op, void *job, const om_tensor *out,
                             const om_tensor *dense, const om_tensor *x) {
    if (!op->plan(job, dense, x)) {
        OM_TRY(om_copy_tensor(dense, x));
        x = dense;
        __attribute__((unused)) const bool is_taken = op->plan(job, dense, x);
        OM_ASSERT(is_taken);
    }
    OM_TRY(op->run(job, dense->data, x->data));
    return om_copy_tensor(out, dense);
}

om_status om_run_staged(const om_staged_operator *op, void *job, const om_tensor *out,
                        const om_tensor *x, int axis) {
    if (op->plan(job, out, out)) {
        OM_TRY(om_copy_tensor(out, x));
        return op->run(job, out->data, out->data);
    }
    om_tensor dense = *out;
    dense.strides[axis] = 1;
    int64_t elements = dense.shape[axis];
    for (int other = dense.rank - 1; other >= 0; other--) {
        if (other != axis) {
            dense.strides[other] = elements;
            elements *= dense.shape[other];
        }
    }
    const om_scratch scratch = om_scratch_take(elements * om_element_size(x->dtype));
    if (!scratch.memory)
        return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a contiguous copy of x");
    dense.data = scratch.memory;
    const om_status status = run_through(op, job, out, &dense, x);
    om_scratch_give(scratch);
    return status;
}
