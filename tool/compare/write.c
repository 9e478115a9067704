#include "compare/write.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/printable.h"
#include "compare/words.h"
#include "report/formats/document.h"
#include "report/formats/escape.h"
#include "report/formats/markup.h"
#include "report/formats/sheet.h"
#include "report/formats/terminal.h"

static const char *const headings[] = {"case",   "verdict",  "base",   "new",
                                       "change", "interval", "remark", NULL};

/* Frees `text`, which may be null. */
static void put_line(const char *indent, char *text, FILE *to) {
    if (text)
        printable_line(to, "%s%s", indent, text);
    free(text);
}

static void put_columns(const short_text *columns, FILE *to) {
    static const int widths[COMPARISON_COLUMNS] = {-12, 10, 10, 9, 21};
    for (int k = 0; k < COMPARISON_COLUMNS; k++) { /* µ takes two bytes */
        const int width = widths[k] + (strstr(columns[k].text, "µ") != NULL);
        fprintf(to, "%*s", width, columns[k].text);
    }
}

/* The ids come last, so that none has to be cut. */
static void write_for_terminal(const json_t *comparison, FILE *to) {
    short_text columns[COMPARISON_COLUMNS];
    for (int k = 0; k < COMPARISON_COLUMNS; k++)
        columns[k] = text_short("%s", headings[k + 1]);
    put_columns(columns, to);
    fputs("  case\n", to);
    json_t *cases = comparison_cases_in_order(comparison);
    size_t index;
    const json_t *item;
    json_array_foreach (cases, index, item) {
        comparison_figures(item, columns);
        put_columns(columns, to);
        put_line("  ", comparison_case_name(item), to);
        if (*json_text(item, "reason"))
            printable_line(to, "  %s", json_text(item, "reason"));
    }
    json_decref(cases);
    terminal screen = terminal_on(to);
    terminal_put_sheets(&screen, comparison_add_operator_sheet(json_array(), comparison));
    fputc('\n', to);
    put_line("", comparison_headline(comparison), to);
    put_line("", comparison_overall_line(comparison), to);
    json_array_foreach (json_object_get(comparison, "notes"), index, item)
        printable_line(to, "%s", json_string_value(item));
}

static bool needs_alarm(const char *verdict) {
    for (cell_status status = 0; status < STATUS_COUNT; status++)
        if (status_is_failure(status) && text_same_name(verdict, status_name(status)))
            return true;
    return text_same_name(verdict, outcome_name(SLOWER));
}

/* Adds a table of the unchanged cases, or of all the others. */
static void add_cases(json_t *sheet, const json_t *comparison, bool unchanged) {
    json_t *cases = comparison_cases_in_order(comparison), *table = NULL;
    size_t index;
    const json_t *entry;
    json_array_foreach (cases, index, entry) {
        if (text_same_name(json_text(entry, "verdict"), outcome_name(SAME)) != unchanged)
            continue;
        short_text columns[COMPARISON_COLUMNS];
        char *name = comparison_case_name(entry);
        comparison_figures(entry, columns);
        table = table ? table : sheet_add_table(sheet, "llrrrrl", headings);
        sheet_add_row(table, NAMES(name, columns[0].text, columns[1].text, columns[2].text,
                                   columns[3].text, columns[4].text, json_text(entry, "reason")));
        if (needs_alarm(columns[0].text))
            sheet_alarm(table);
        free(name);
    }
    json_decref(cases);
}

/* All but the unchanged cases. A model's operators come before its many cases. */
static json_t *main_sheets(const json_t *comparison, const char *before_title) {
    json_t *sheets = json_array();
    char *headline = comparison_headline(comparison),
         *overall = comparison_overall_line(comparison);
    json_t *first = sheet_add(sheets, text_format("%s%s", before_title, headline));
    free(headline);
    if (overall)
        sheet_add_text(first, overall);
    const size_t same = (size_t)comparison_count(comparison, outcome_name(SAME));
    if (json_array_size(comparison_add_operator_sheet(sheets, comparison)) == 1)
        add_cases(first, comparison, false);
    else if (same < json_array_size(json_object_get(comparison, "cases")))
        add_cases(sheet_add(sheets, must(strdup("Cases"))), comparison, false);
    size_t index;
    const json_t *note;
    json_array_foreach (json_object_get(comparison, "notes"), index, note)
        sheet_add_note(first, must(strdup(json_string_value(note))));
    return sheets;
}

/* Returns `sheets`. */
static json_t *add_unchanged_sheet(json_t *sheets, const json_t *comparison) {
    if (comparison_count(comparison, outcome_name(SAME)))
        add_cases(sheet_add(sheets, must(strdup("Unchanged cases"))), comparison, true);
    return sheets;
}

static void put_document(const markup *in, const json_t *comparison, FILE *to) {
    const int same = comparison_count(comparison, outcome_name(SAME));
    markup_sheets(&(document){in, to}, main_sheets(comparison, "opmark: "));
    if (same == 0)
        return;
    fprintf(to, "<details><summary>%d unchanged</summary>\n\n", same);
    markup_sheets(&(document){in, to}, add_unchanged_sheet(json_array(), comparison));
    fputs("</details>\n", to);
}

static void write_as_markdown(const json_t *comparison, FILE *to) {
    put_document(&MARKDOWN, comparison, to);
}

/* The classes keep MathJax from typesetting users' text. */
static void write_for_notebook(const json_t *comparison, FILE *to) {
    fputs("<div class=\"opmark tex2jax_ignore mathjax_ignore\">\n", to);
    put_document(&HTML, comparison, to);
    fputs("</div>\n", to);
}

static void write_as_page(const json_t *comparison, FILE *to) {
    write_sheets_page("opmark comparison",
                      add_unchanged_sheet(main_sheets(comparison, ""), comparison), to);
}

static void write_as_json(const json_t *comparison, FILE *to) {
    printable_json(comparison, JSON_INDENT(1) | RESULTS_JSON_FLAGS, "", to);
    fputc('\n', to);
}

static void write_as_csv(const json_t *comparison, FILE *to) {
    const char *const *columns =
        NAMES("case", "backend", "threads", "verdict", "base_ns", "new_ns", "ratio", "ratio_low",
              "ratio_high", "workers", "control", "reason", "operator", "count");
    csv_put_headings(columns, to);
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry)
        csv_put_object(columns, entry, to);
}

comparison_writer *comparison_format_named(const char *name, fault *why) {
    static const struct {
        const char *name;
        comparison_writer *write;
    } formats[] = {{"table", write_for_terminal}, {"md", write_as_markdown},
                   {"json", write_as_json},       {"csv", write_as_csv},
                   {"html", write_as_page},       {"notebook", write_for_notebook}};
    lookup search = lookup_start(text_same_name(name, "markdown") ? "md" : name);
    for (int k = 0; k < COUNT_OF(formats); k++)
        if (lookup_matches(&search, formats[k].name))
            return formats[k].write;
    lookup_explain(&search, "format of a comparison", why);
    return NULL;
}
