#include "ops/shared/sampler_trace.h"

bool traced_scalar_draws(const argument *in, id_builder *to) {
    const sampler *of = to->op->context;
    for (int k = 0; k < of->arguments; k++)
        if (!id_add_number(to, to->op->params[FIRST_ARGUMENT + k].name, &in[1 + k]))
            return false;
    return id_add_dense(to, &in[0]);
}
