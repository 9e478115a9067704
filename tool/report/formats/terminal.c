#include "report/formats/terminal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "report/formats/sheet.h"

enum { GAP = 2, NARROWEST_CUT_COLUMN = 12 };

terminal terminal_on(FILE *file) {
    const char *no_colour = getenv("NO_COLOR");
    return (terminal){file, isatty(fileno(file)) && !(no_colour && *no_colour)};
}

static int width_of(const char *text, size_t bytes) {
    int width = 0;
    for (size_t at = 0; at < bytes; at++)
        width += (text[at] & 0xc0) != 0x80;
    return width;
}

int terminal_width_of(const char *text) {
    return width_of(text, strlen(text));
}

static void put_bytes(terminal *to, const char *style, const char *text, size_t bytes) {
    if (bytes == 0)
        return;
    fprintf(to->file, "%*s%s", to->pending_spaces, "", to->colour ? style : "");
    char *part = must(strndup(text, bytes));
    printable_put(part, "", to->file);
    free(part);
    fputs(to->colour && *style ? "\033[0m" : "", to->file);
    to->column += width_of(text, bytes);
    to->pending_spaces = 0;
}

void terminal_put(terminal *to, const char *style, const char *text) {
    put_bytes(to, style, text, strlen(text));
}

void terminal_move_to(terminal *to, int column, int gap) {
    const int step = column - to->column > gap ? column - to->column : gap;
    to->column += step;
    to->pending_spaces += step;
}

void terminal_end_line(terminal *to) {
    fputc('\n', to->file);
    to->column = to->pending_spaces = 0;
}

void terminal_put_ending_at(terminal *to, int end, const char *style, const char *text) {
    terminal_move_to(to, end - terminal_width_of(text), 1);
    terminal_put(to, style, text);
}

/* A time stays on one line with its unit. */
static size_t length_of_word(const char *text) {
    const size_t length = strcspn(text, " \n");
    if (length == 0 || !isdigit((unsigned char)text[length - 1]))
        return length;
    for (const char *const *unit = NAMES(" ns", " µs", " ms", " s"); *unit; unit++)
        if (text_starts_with(text + length, *unit) &&
            !isalpha((unsigned char)text[length + strlen(*unit)]))
            return length + 1 + strcspn(text + length + 1, " \n");
    return length;
}

void terminal_put_wrapped(terminal *to, int indent, const char *style, const char *text) {
    while (*text) {
        const size_t word = length_of_word(text);
        if (to->column > indent && to->column + width_of(text, word) > PAGE_WIDTH) {
            terminal_end_line(to);
            terminal_move_to(to, indent, 0);
        }
        put_bytes(to, style, text, word);
        text += word + strspn(text + word, " \n");
        terminal_move_to(to, 0, 1);
    }
    terminal_end_line(to);
}

void terminal_put_lines(terminal *to, const char *style, json_t *lines) {
    for (size_t k = 0; k < json_array_size(lines); k++)
        terminal_put_wrapped(to, 2, style, json_string_value(json_array_get(lines, k)));
    json_decref(lines);
}

/* If the table is too wide, its widest column of text gives way. The caller frees the array. */
static int *column_widths(const json_t *table) {
    const char *align = json_text(table, "align");
    int *widths = zeroed(strlen(align), sizeof *widths), *widest = NULL, excess = -PAGE_WIDTH;
    for (size_t column = 0; align[column]; column++) {
        for (size_t row = 0; row < sheet_row_count(table); row++) {
            const int width = terminal_width_of(sheet_cell(table, row, column));
            widths[column] = width > widths[column] ? width : widths[column];
        }
        excess += GAP + widths[column];
        if (align[column] == 'l' && (!widest || widths[column] > *widest))
            widest = &widths[column];
    }
    for (; widest && excess > 0 && *widest > NARROWEST_CUT_COLUMN; excess--)
        --*widest;
    return widths;
}

static void put_cut(terminal *to, const char *style, const char *text, int width) {
    const bool fits = terminal_width_of(text) <= width;
    size_t bytes = 0;
    while (text[bytes] && (fits || width_of(text, bytes + 1) < width))
        bytes++;
    put_bytes(to, style, text, bytes);
    terminal_put(to, style, fits ? "" : "…");
}

static void put_table(terminal *to, const json_t *table) {
    const char *align = json_text(table, "align");
    int *widths = column_widths(table);
    for (size_t row = 0; row < sheet_row_count(table); row++) {
        const char *style = row == 0 ? DIM : sheet_is_alarming(table, row) ? RED : PLAIN;
        int end = 0;
        for (size_t column = 0; align[column]; column++) {
            const char *text = sheet_cell(table, row, column);
            const int start = end + GAP;
            end = start + widths[column];
            terminal_move_to(to, align[column] == 'l' ? start : end - terminal_width_of(text), 0);
            put_cut(to, style, text, widths[column]);
        }
        terminal_end_line(to);
    }
    free(widths);
}

/* A blank line sets a table apart from its neighbours, except from its own notes. */
static void put_sheet(terminal *to, const json_t *sheet) {
    terminal_end_line(to);
    terminal_put_wrapped(to, 0, BOLD, json_text(sheet, "title"));
    size_t index;
    const json_t *block, *previous = NULL;
    json_array_foreach (json_object_get(sheet, "blocks"), index, block) {
        if (json_object_get(block, "chart"))
            continue;
        const bool is_table = sheet_row_count(block) > 0;
        if (previous && (is_table || (sheet_row_count(previous) && *json_text(block, "text"))))
            terminal_end_line(to);
        if (is_table) {
            put_table(to, block);
        } else if (*json_text(block, "command")) {
            terminal_move_to(to, 4, 0);
            terminal_put(to, GREEN, json_text(block, "command"));
            terminal_end_line(to);
        } else if (*json_text(block, "text")) {
            terminal_put_wrapped(to, 2, PLAIN, json_text(block, "text"));
        } else {
            terminal_put_lines(to, DIM, json_incref(json_object_get(block, "notes")));
        }
        previous = block;
    }
}

void terminal_put_sheets(terminal *to, json_t *sheets) {
    for (size_t k = 0; k < json_array_size(sheets); k++)
        put_sheet(to, json_array_get(sheets, k));
    json_decref(sheets);
}
