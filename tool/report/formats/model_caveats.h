#ifndef TOOL_REPORT_MODEL_CAVEATS_H
#define TOOL_REPORT_MODEL_CAVEATS_H

#include "report/formats/model_words.h"

/* Adds the sheet on how far the replay stands for the model: how their times compare, and what was
 * left out, not covered or guessed. */
void model_add_caveats(json_t *sheets, const model_view *view);

#endif
