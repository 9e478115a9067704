/* What a report says about traced models, in a form that each text format lays out in its own way.
 */
#ifndef TOOL_REPORT_TRACE_TABLES_H
#define TOOL_REPORT_TRACE_TABLES_H

#include "report/analysis/report.h"

/* A new array of sheets. A sheet has a "title", "tables" and "notes". A table has "rows", which are
 * arrays of strings with the headings first, and "align", with an l or an r for each column. */
json_t *report_sheets(const report *from);

#endif
