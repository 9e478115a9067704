#include "ops/shared/sampler_trace.h"

#include <math.h>

bool traced_scalar_draws(const argument *in, id_builder *to) {
    const sampler *of = to->op->context;
    for (int k = 0; k < of->arguments; k++)
        if (!id_add_number(to, to->op->params[FIRST_ARGUMENT + k].name, &in[1 + k]))
            return false;
    return id_add_dense(to, &in[0]);
}

bool traced_row_draws(const argument *in, int count, id_builder *to) {
    const char *dtype = NULL;
    double lengths[OM_MAX_RANK] = {0}, rows = 1, draws = 1;
    bool varies[OM_MAX_RANK] = {false};
    for (const argument *tensor = in; tensor < in + count; tensor++) {
        if (!argument_dtype(tensor))
            continue;
        dtype = dtype ? dtype : argument_dtype(tensor);
        for (int back = 0, axis = tensor->dims.count - 1; axis >= 0; back++, axis--) {
            if (tensor->dims.at[axis] == 0)
                return false;
            lengths[back] = fmax(lengths[back], (double)tensor->dims.at[axis]);
            varies[back] |= tensor->dims.at[axis] > 1 && tensor->strides.at[axis] != 0;
        }
    }
    for (int back = 0; back < OM_MAX_RANK; back++)
        *(varies[back] ? &rows : &draws) *= fmax(lengths[back], 1);
    if (!dtype || rows * draws > 0x1p53)
        return false;
    id_add(to, "/dtype=%s/rows=%.0f", dtype, rows);
    id_add_list(to, "shape", &(extents){draws > 1, {(int64_t)draws}});
    return true;
}

bool traced_draws_of_tensor(const argument *in, id_builder *to) {
    return traced_row_draws(in, 1, to);
}
