#include "random/params.h"

#include <string.h>

void om_param_reader_init(om_param_reader *reader, const om_request *request,
                          const om_random_kernels *kernels, int rank, const int64_t *shape) {
    reader->dtype = request->sampler == OM_SAMPLE_RANDINT ? OM_INT64 : OM_FLOAT64;
    for (int k = 0; k < 2; k++) {
        const om_argument *argument = &request->arguments[k];
        if (argument->tensor)
            om_operand_broadcast(&reader->operands[k], kernels, argument->tensor, rank, shape);
        else
            om_operand_constant(&reader->operands[k], kernels, &argument->value, reader->dtype);
    }
}

void om_read_params(const om_param_reader *reader, int64_t first, int count, bool again,
                    om_params *params) {
    for (int k = 0; k < 2; k++) {
        const om_operand *operand = &reader->operands[k];
        const bool constant = om_operand_is_constant(operand);
        if (constant && again)
            continue;
        const int read = constant ? 1 : count;
        uint64_t last;
        if (constant && operand->dtype == reader->dtype) {
            memcpy(&last, operand->data, sizeof last);
        } else {
            om_operand_read(operand, first, read, &params[k], reader->dtype);
            last = params[k].integer[read - 1];
        }
        operand->kernels->repeat(params[k].integer, read - 1, count, last);
    }
}
