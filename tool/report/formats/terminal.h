/* Lays text out for a terminal of 100 columns. */
#ifndef TOOL_REPORT_TERMINAL_H
#define TOOL_REPORT_TERMINAL_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum { PAGE_WIDTH = 100 };

/* Styles. They have no effect in a file or under NO_COLOR. */
#define PLAIN ""
#define BOLD "\033[1m"
#define DIM "\033[2m"
#define GREEN "\033[32m"
#define RED "\033[1;31m"

typedef struct terminal {
    FILE *file;
    bool colour;
    int column;
    int pending_spaces; /* written only when text follows, so that no line ends in spaces */
} terminal;

terminal terminal_on(FILE *file);
int terminal_width_of(const char *text);

void terminal_put(terminal *to, const char *style, const char *text);
void terminal_put_ending_at(terminal *to, int end, const char *style, const char *text);
/* Advances to `column`, but by at least `gap` spaces. */
void terminal_move_to(terminal *to, int column, int gap);
void terminal_end_line(terminal *to);

/* Ends the line. Further lines are indented. */
void terminal_put_wrapped(terminal *to, int indent, const char *style, const char *text);
/* These take the reference to an array of strings, and to one of the sheets of sheet.h. */
void terminal_put_lines(terminal *to, const char *style, json_t *lines);
void terminal_put_sheets(terminal *to, json_t *sheets);

#endif
