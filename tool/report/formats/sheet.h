/* A sheet is a titled section of a report, in a form that each format lays out in its own way.
 *
 * It is a JSON object with a "title" and "blocks". A block has one of these members:
 *   "text"     a paragraph
 *   "command"  a shell command, which is never wrapped
 *   "rows"     a table: arrays of strings, the headings first; see sheet_add_table
 *   "notes"    an array of remarks, in smaller or dimmer type
 *   "chart"    the name of a chart that the HTML report's script draws; other formats skip it */
#ifndef TOOL_REPORT_SHEET_H
#define TOOL_REPORT_SHEET_H

#include "base/text.h"

/* The functions free each `char *` that they are given. What they return belongs to `sheets`. */

json_t *sheet_add(json_t *sheets, char *title);
void sheet_add_text(json_t *sheet, char *text);
void sheet_add_command(json_t *sheet, char *command);
void sheet_add_note(json_t *sheet, char *text);
void sheet_add_chart(json_t *sheet, const char *name);

/* `align` has an l or an r for each column. `headings` and `cells` end with a null. */
json_t *sheet_add_table(json_t *sheet, const char *align, const char *const *headings);
void sheet_add_row(json_t *table, const char *const *cells);
/* Marks the row that was added last as one that needs attention. */
void sheet_alarm(json_t *table);

/* For the formats. Row 0 holds the headings. */
const char *sheet_cell(const json_t *table, size_t row, size_t column);
bool sheet_is_alarming(const json_t *table, size_t row);

static inline size_t sheet_row_count(const json_t *table) {
    return json_array_size(json_object_get(table, "rows"));
}

#endif
