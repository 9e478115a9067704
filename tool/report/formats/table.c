/* The table for a terminal. It is 100 columns wide, but a longer id is never cut. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "report/formats/formats.h"
#include "report/formats/legend.h"
#include "report/formats/text.h"
#include "report/formats/trace_tables.h"
#include "results/runs.h"

enum { PAGE_WIDTH = 100, LABEL_WIDTH = 11, MAX_LABEL_WIDTH = 24, MIN_RESULT_WIDTH = 16 };
enum { GROUPS_PER_HEADING = 12 };

#define PLAIN ""
#define BOLD "\033[1m"
#define DIM "\033[2m"
#define GREEN "\033[32m"
#define RED "\033[1;31m"

typedef struct page {
    FILE *file;
    bool colour;
    int column;
    int pending_spaces; /* written only when text follows, so that no line ends in spaces */
    int label_width;
} page;

static int width_of(const char *text, size_t bytes) {
    int width = 0;
    for (size_t at = 0; at < bytes; at++)
        width += (text[at] & 0xc0) != 0x80;
    return width;
}

static void put_bytes(page *to, const char *style, const char *text, size_t bytes) {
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

static void put(page *to, const char *style, const char *text) {
    put_bytes(to, style, text, strlen(text));
}

/* Advances to `column`, but by at least `gap` spaces. */
static void move_to(page *to, int column, int gap) {
    const int step = column - to->column > gap ? column - to->column : gap;
    to->column += step;
    to->pending_spaces += step;
}

static void end_line(page *to) {
    fputc('\n', to->file);
    to->column = to->pending_spaces = 0;
}

static void put_ending_at(page *to, int end, const char *style, const char *text) {
    move_to(to, end - width_of(text, strlen(text)), 1);
    put(to, style, text);
}

static void put_wrapped(page *to, int indent, const char *style, const char *text) {
    while (*text) {
        const size_t word = strcspn(text, " \n");
        if (to->column > indent && to->column + width_of(text, word) > PAGE_WIDTH) {
            end_line(to);
            move_to(to, indent, 0);
        }
        put_bytes(to, style, text, word);
        text += word + strspn(text + word, " \n");
        move_to(to, 0, 1);
    }
    end_line(to);
}

static void put_lines(page *to, const char *style, json_t *lines) {
    for (size_t k = 0; k < json_array_size(lines); k++)
        put_wrapped(to, 2, style, json_string_value(json_array_get(lines, k)));
    json_decref(lines);
}

/* Ends with the cursor at the start of the result column. */
static void put_columns(page *to, const char *style, const short_text *columns) {
    static const int ends[ROW_COLUMNS] = {9, 18, 21, 47, 57};
    const int origin = 2 + to->label_width;
    for (int k = 0; k < ROW_COLUMNS; k++) {
        if (k == COLUMN_RANK) { /* the only left-aligned column */
            move_to(to, origin + ends[k], 1);
            put(to, style, columns[k].text);
        } else {
            put_ending_at(to, origin + ends[k], style, columns[k].text);
        }
    }
    move_to(to, 0, 2);
}

static void put_headings(page *to) {
    short_text columns[ROW_COLUMNS];
    for (int k = 0; k < ROW_COLUMNS; k++)
        columns[k] = text_short("%s", row_headings[k]);
    end_line(to);
    put_columns(to, DIM, columns);
    put(to, DIM, "result");
    end_line(to);
}

/* The result column is narrow, so a method that does not fit there gets a line of its own. */
static void put_result(page *to, const char *style, const result_row *row) {
    char *outcome = row_outcome(row), *method = row_method(row),
         *both = row_outcome_and_method(row);
    const bool fits = to->column + width_of(both, strlen(both)) <= PAGE_WIDTH;
    put_wrapped(to, to->column < PAGE_WIDTH - MIN_RESULT_WIDTH ? to->column : 4, style,
                fits ? both : outcome);
    if (*method && !fits) {
        move_to(to, 4 + to->label_width, 0);
        put_wrapped(to, to->column, DIM, method);
    }
    free(outcome);
    free(method);
    free(both);
}

static void put_row(page *to, const result_row *row) {
    const char *style = row_ok(row) ? (row->fastest ? GREEN : PLAIN) : row_failed(row) ? RED : DIM;
    move_to(to, 2, 0);
    put(to, style, row->backend);
    short_text columns[ROW_COLUMNS];
    row_figures(row, columns);
    if (row_ok(row))
        put_columns(to, style, columns);
    else
        move_to(to, 4 + to->label_width, 2);
    put_result(to, row_ok(row) ? PLAIN : style, row);
}

static void put_limit(page *to, const result_row *row) {
    char *label = text_format("(%s)", *row->limit ? row->limit : "limit");
    short_text columns[ROW_COLUMNS];
    limit_figures(row, columns);
    move_to(to, 2, 0);
    put(to, DIM, label);
    put_columns(to, DIM, columns);
    end_line(to);
    free(label);
}

static void put_group(page *to, const report *from, const row_list *group) {
    char *description = group_description(from, group);
    put(to, BOLD, group->rows->id);
    if (to->column + 2 + (int)strlen(description) > PAGE_WIDTH)
        end_line(to);
    put_ending_at(to, PAGE_WIDTH, DIM, description);
    end_line(to);
    free(description);
    FOR_EACH_ROW (row, group)
        if (!row->lacks_operator)
            put_row(to, row);
    if (group_limit(group))
        put_limit(to, group_limit(group));
}

static bool same_heading(const summary_entry *a, const summary_entry *b) {
    return strcmp(summary_operator(a), summary_operator(b)) == 0 &&
           setting_equal(row_setting_of(&a->first), row_setting_of(&b->first));
}

static void put_summary(page *to, const report *from) {
    static const int ends[SUMMARY_COLUMNS] = {10, 22, 34, 42, 53, 60};
    const int origin = 2 + to->label_width;
    end_line(to);
    put(to, BOLD, "Summary");
    for (int k = 0; k < SUMMARY_COLUMNS; k++)
        put_ending_at(to, origin + ends[k], DIM, summary_headings(from)[k]);
    end_line(to);
    for (size_t index = 0; index < from->summary.count; index++) {
        const summary_entry *entry = &from->summary.entries[index];
        if (index == 0 || !same_heading(entry, entry - 1)) {
            char *setting = setting_text(row_setting_of(&entry->first));
            put(to, BOLD, summary_operator(entry));
            put(to, PLAIN, ", ");
            put(to, PLAIN, setting);
            end_line(to);
            free(setting);
        }
        short_text columns[SUMMARY_COLUMNS];
        summary_figures(from, entry, columns);
        move_to(to, 2, 0);
        put(to, PLAIN, entry->first.backend);
        for (int k = 0; k < SUMMARY_COLUMNS; k++)
            put_ending_at(to, origin + ends[k], PLAIN, columns[k].text);
        char *failures = summary_failures(entry);
        move_to(to, 0, 2);
        put_wrapped(to, 4, PLAIN, failures);
        free(failures);
    }
}

static const char *cell_text(const json_t *rows, size_t row, size_t column) {
    return json_string_value(json_array_get(json_array_get(rows, row), column));
}

static int column_width(const json_t *rows, size_t column) {
    int widest = 0;
    for (size_t row = 0; row < json_array_size(rows); row++) {
        const char *text = cell_text(rows, row, column);
        const int width = width_of(text, strlen(text));
        widest = width > widest ? width : widest;
    }
    return widest;
}

static void put_sheet_table(page *to, const json_t *table) {
    const json_t *rows = json_object_get(table, "rows");
    const char *align = json_text(table, "align");
    for (size_t row = 0; row < json_array_size(rows); row++) {
        int end = 0;
        for (size_t column = 0; align[column]; column++) {
            const char *style = row ? PLAIN : DIM, *text = cell_text(rows, row, column);
            const int start = end + 2;
            end = start + column_width(rows, column);
            move_to(to, align[column] == 'l' ? start : end - width_of(text, strlen(text)), 0);
            put(to, style, text);
        }
        end_line(to);
    }
    end_line(to);
}

static void put_sheets(page *to, json_t *sheets) {
    size_t index;
    const json_t *sheet;
    json_array_foreach (sheets, index, sheet) {
        const json_t *tables = json_object_get(sheet, "tables");
        end_line(to);
        put_wrapped(to, 0, BOLD, json_text(sheet, "title"));
        for (size_t k = 0; k < json_array_size(tables); k++)
            put_sheet_table(to, json_array_get(tables, k));
        put_lines(to, PLAIN, json_incref(json_object_get(sheet, "notes")));
    }
    json_decref(sheets);
}

void write_table(const report *from, FILE *file) {
    const char *no_colour = getenv("NO_COLOR");
    page to = {file, isatty(fileno(file)) && !(no_colour && *no_colour), 0, 0, LABEL_WIDTH};
    for (size_t k = 0; k < from->summary.count; k++) {
        const char *label = from->summary.entries[k].first.backend;
        const int width = width_of(label, strlen(label));
        if (width > to.label_width)
            to.label_width = width < MAX_LABEL_WIDTH ? width : MAX_LABEL_WIDTH;
    }
    put_lines(&to, PLAIN, report_preamble(from));
    put_lines(&to, RED, runs_warnings(from->runs));
    if (from->groups.count == 0) {
        put_wrapped(&to, 0, PLAIN, "No case has finished.");
        return;
    }
    for (size_t index = 0; !from->options->summary_only && index < from->groups.count; index++) {
        if (index % GROUPS_PER_HEADING == 0)
            put_headings(&to);
        row_list group = report_group(from, index);
        put_group(&to, from, &group);
        row_list_free(&group);
    }
    put_summary(&to, from);
    end_line(&to);
    put_lines(&to, DIM, report_legend(from));
    put_sheets(&to, report_sheets(from));
}
