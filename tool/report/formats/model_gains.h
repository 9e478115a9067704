#ifndef TOOL_REPORT_MODEL_GAINS_H
#define TOOL_REPORT_MODEL_GAINS_H

#include "report/formats/model_words.h"

/* Adds the sheets on what could be won: by backend and by operator, and then the calls with the
 * most to gain. */
void model_add_gains(json_t *sheets, const model_view *view);

#endif
