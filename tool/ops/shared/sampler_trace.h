/* The mappings from PyTorch's samplers to random_X and sample_X. */
#ifndef TOOL_OPS_SHARED_SAMPLER_TRACE_H
#define TOOL_OPS_SHARED_SAMPLER_TRACE_H

#include "ops/shared/sampler.h"
#include "sources/trace/aten_mapping.h"

/* For a call such as normal_(tensor, mean, deviation): the tensor to fill, then scalar arguments in
 * the order of the operator's own. */
bool traced_scalar_draws(const argument *in, id_builder *to);

/* For a call whose first `count` arguments are parameters of the distribution, and may be tensors.
 * The case has a row per set of parameters, with the draws that the set is broadcast to. A trace
 * lacks their values, so the mapping assumes some. */
bool traced_row_draws(const argument *in, int count, id_builder *to);
/* The same, with a count of 1. */
bool traced_draws_of_tensor(const argument *in, id_builder *to);

#define FILLS_ROW_MAJOR "The tensor is row-major, even if the model's is not"

#endif
