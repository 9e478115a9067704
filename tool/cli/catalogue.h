/* The operators' declarations as JSON, for `opmark operators`. The docs and the tests read it. */
#ifndef TOOL_CLI_CATALOGUE_H
#define TOOL_CLI_CATALOGUE_H

#include "base/text.h"

/* An object with one entry per operator, by name. Null if a declared case is not valid. */
json_t *catalogue_create(fault *why);

#endif
