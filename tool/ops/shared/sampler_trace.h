/* The mappings from PyTorch's samplers to random_X. */
#ifndef TOOL_OPS_SHARED_SAMPLER_TRACE_H
#define TOOL_OPS_SHARED_SAMPLER_TRACE_H

#include "ops/shared/sampler.h"
#include "sources/trace/aten_mapping.h"

/* For a call such as normal_(tensor, mean, deviation): the tensor to fill, then scalar arguments in
 * the order of the operator's own. */
bool traced_scalar_draws(const argument *in, id_builder *to);

#define NOT_ROW_MAJOR "A tensor that is not row-major"

#endif
