/* The size of a sampler's variants. */
#ifndef TOOL_OPS_SHARED_DRAW_COUNT_H
#define TOOL_OPS_SHARED_DRAW_COUNT_H

#include "model/variant_list.h"

/* A value for `shape`, of the case's rank, with which `rows` rows have a little over `wanted` draws
 * in all. Its length is no multiple of a vector's, so that a kernel's remainder loop runs. */
list_text shape_for_draws(const bench_case *c, int64_t rows, int64_t wanted);

#endif
