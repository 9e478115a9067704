/* GitHub-flavoured Markdown, with the summary first. */
#include <stdlib.h>

#include "report/formats/escape.h"
#include "report/formats/formats.h"
#include "report/formats/legend.h"
#include "report/formats/text.h"
#include "report/formats/trace_tables.h"
#include "results/runs.h"

static void put_cell(const char *text, FILE *to) {
    fputc(' ', to);
    markdown_put_text(text, to);
    fputs(" |", to);
}

static void put_owned_cell(char *text, FILE *to) {
    put_cell(text, to);
    free(text);
}

static void put_list(json_t *lines, FILE *to) {
    for (size_t k = 0; k < json_array_size(lines); k++) {
        fputs("- ", to);
        markdown_put_text(json_string_value(json_array_get(lines, k)), to);
        fputc('\n', to);
    }
    json_decref(lines);
}

/* A table has three text columns, then right-aligned figures, and a last text column. */
static void put_head(const char *title, const char *const *first, const char *const *figures,
                     int count, const char *last, FILE *to) {
    fprintf(to, "\n## %s\n\n|", title);
    for (; *first; first++)
        put_cell(*first, to);
    for (int k = 0; k < count; k++)
        put_cell(figures[k], to);
    put_cell(last, to);
    fputs("\n|---|---|---|", to);
    for (int k = 0; k < count; k++)
        fputs("--:|", to);
    fputs("---|\n", to);
}

static void put_summary(const report *from, FILE *to) {
    put_head("Summary", NAMES("operator", "setting", "backend"), summary_headings(from),
             SUMMARY_COLUMNS, "not ok", to);
    for (size_t index = 0; index < from->summary.count; index++) {
        const summary_entry *entry = &from->summary.entries[index];
        short_text columns[SUMMARY_COLUMNS];
        summary_figures(from, entry, columns);
        fputc('|', to);
        put_cell(summary_operator(entry), to);
        put_owned_cell(setting_text(row_setting_of(&entry->first)), to);
        put_cell(entry->first.backend, to);
        for (int k = 0; k < SUMMARY_COLUMNS; k++)
            put_cell(columns[k].text, to);
        put_owned_cell(summary_failures(entry), to);
        fputc('\n', to);
    }
}

static void put_group(const report *from, const row_list *group, FILE *to) {
    FOR_EACH_ROW (row, group) {
        short_text columns[ROW_COLUMNS];
        row_figures(row, columns);
        fputc('|', to);
        put_cell(row->id, to);
        put_owned_cell(group_description(from, group), to);
        put_cell(row->backend, to);
        for (int k = 0; k < ROW_COLUMNS; k++)
            put_cell(columns[k].text, to);
        put_owned_cell(row_outcome_and_method(row), to);
        fputc('\n', to);
    }
}

static void put_sheet_table(const json_t *table, FILE *to) {
    size_t index;
    const json_t *row;
    json_array_foreach (json_object_get(table, "rows"), index, row) {
        fputc('|', to);
        for (size_t k = 0; k < json_array_size(row); k++)
            put_cell(json_string_value(json_array_get(row, k)), to);
        fputs(index ? "" : "\n|", to);
        for (const char *align = json_text(table, "align"); index == 0 && *align; align++)
            fputs(*align == 'l' ? "---|" : "--:|", to);
        fputc('\n', to);
    }
    fputc('\n', to);
}

static void put_sheets(json_t *sheets, FILE *to) {
    size_t index;
    const json_t *sheet;
    json_array_foreach (sheets, index, sheet) {
        const json_t *tables = json_object_get(sheet, "tables");
        fputs("\n## ", to);
        markdown_put_text(json_text(sheet, "title"), to);
        fputs("\n\n", to);
        for (size_t k = 0; k < json_array_size(tables); k++)
            put_sheet_table(json_array_get(tables, k), to);
        put_list(json_incref(json_object_get(sheet, "notes")), to);
    }
    json_decref(sheets);
}

void write_markdown(const report *from, FILE *to) {
    fputs("# opmark results\n\n", to);
    put_list(report_preamble(from), to);
    put_list(runs_warnings(from->runs), to);
    put_sheets(report_sheets(from), to);
    put_summary(from, to);
    if (!from->options->summary_only) {
        put_head("Cases", NAMES("case", "setting", "backend"), row_headings, ROW_COLUMNS, "result",
                 to);
        for (size_t k = 0; k < from->groups.count; k++) {
            row_list group = report_group(from, k);
            put_group(from, &group, to);
            row_list_free(&group);
        }
    }
    fputc('\n', to);
    put_list(report_legend(from), to);
}
