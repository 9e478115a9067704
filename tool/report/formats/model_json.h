#ifndef TOOL_REPORT_MODEL_JSON_H
#define TOOL_REPORT_MODEL_JSON_H

#include "report/analysis/report.h"

/* A new array: the `models` of the JSON report, from which the HTML report draws its charts too. */
json_t *models_to_json(const report *from);

#endif
