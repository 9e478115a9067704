/* Markdown and HTML behind one interface, so that a document is composed once for both. Users' text
 * stays text in either. */
#ifndef TOOL_REPORT_MARKUP_H
#define TOOL_REPORT_MARKUP_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct markup markup;
extern const markup MARKDOWN, HTML;

typedef struct document {
    const markup *in;
    FILE *to;
    const char *align; /* of the open table: an l or an r for each column */
} document;

void markup_open_section(document *self, const char *title);
void markup_close_section(document *self);
/* Takes the reference to an array of strings. */
void markup_list(document *self, json_t *lines);

/* `headings` and `cells` have one entry per column. */
void markup_open_table(document *self, const char *align, const char *const *headings);
void markup_row(document *self, const char *const *cells, bool alarming);
void markup_close_table(document *self);

/* Takes the reference to an array of the sheets of sheet.h. */
void markup_sheets(document *self, json_t *sheets);

#endif
