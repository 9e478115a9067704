/* Writes users' text into CSV, Markdown and HTML so that it stays text. */
#ifndef TOOL_REPORT_ESCAPE_H
#define TOOL_REPORT_ESCAPE_H

#include <jansson.h>
#include <stdio.h>

/* One field, which a spreadsheet will not take for a formula. */
void csv_put_text(const char *text, FILE *to);
/* A string, a number or a boolean. Anything else, null included, is an empty field. */
void csv_put_value(const json_t *value, FILE *to);
/* The line of headings, or the line of an object's members. `columns` ends with a null. */
void csv_put_headings(const char *const *columns, FILE *to);
void csv_put_object(const char *const *columns, const json_t *object, FILE *to);

/* The text cannot produce markup, HTML, or a new cell or line. */
void markdown_put_text(const char *text, FILE *to);
/* The same for an identifier such as random_normal, whose underscores are not escaped. */
void markdown_put_name(const char *text, FILE *to);

/* For the content of an element, or for an attribute in double quotes. */
void html_put_text(const char *text, FILE *to);

#endif
