/* A model's report: where its time goes, what could be won, and how far to trust that. */
#ifndef TOOL_REPORT_MODEL_SHEETS_H
#define TOOL_REPORT_MODEL_SHEETS_H

#include "report/analysis/report.h"

/* The reader of a page starts at its top. The user of a terminal sees the end. */
typedef enum sheet_order { GAINS_FIRST, GAINS_LAST } sheet_order;

/* A new array of the sheets of sheet.h, for all the report's models. */
json_t *model_sheets(const report *from, sheet_order order);

#endif
