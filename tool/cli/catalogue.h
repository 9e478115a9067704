/* The operators' declarations as JSON, for `opmark operators`. The docs and the tests read it. */
#ifndef TOOL_CLI_CATALOGUE_H
#define TOOL_CLI_CATALOGUE_H

#include "model/operator.h"

/* An object with one entry per operator, by name. Null if a declared case is not valid. */
json_t *catalogue_create(fault *why);

/* The entry of one overload of a PyTorch operator. */
json_t *catalogue_aten_entry(const op_def *op);
/* An array with the id of a case of that overload, or an empty one if no guess is valid. */
json_t *catalogue_aten_examples(const op_def *op);

#endif
