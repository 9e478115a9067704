/* What a stored case id says by itself. This needs no definition of the operator, so it also works
 * for operator files and for operators of later releases. An id leaves out most default values. */
#ifndef TOOL_RESULTS_CASE_ID_H
#define TOOL_RESULTS_CASE_ID_H

#include "base/text.h"

/* A new object with the text of each NAME=VALUE in OPERATOR/NAME=VALUE/..., in that order. */
json_t *case_id_parameters(const char *id);

#endif
