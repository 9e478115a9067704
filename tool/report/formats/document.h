#ifndef TOOL_REPORT_DOCUMENT_H
#define TOOL_REPORT_DOCUMENT_H

#include <jansson.h>
#include <stdio.h>

/* A page without scripts, in the style of the HTML report. It takes the reference to `sheets`, an
 * array of those of sheet.h. */
void write_sheets_page(const char *title, json_t *sheets, FILE *to);

#endif
