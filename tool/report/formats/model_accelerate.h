#ifndef TOOL_REPORT_MODEL_ACCELERATE_H
#define TOOL_REPORT_MODEL_ACCELERATE_H

#include "report/formats/model_words.h"

/* Adds the sheet with the line of Python that puts libopmark to work in the model, if the replay
 * shows that it gains. A replay on a GPU, or one without a measured baseline, gets none. */
void model_add_accelerate(json_t *sheets, const model_view *view);

#endif
