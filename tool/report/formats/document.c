/* The formats that are plain documents: GitHub-flavoured Markdown, and HTML without scripts. */
#include "report/formats/document.h"

#include <stdlib.h>

#include "report/formats/escape.h"
#include "report/formats/formats.h"
#include "report/formats/legend.h"
#include "report/formats/markup.h"
#include "report/formats/model_sheets.h"
#include "report/formats/template.h"
#include "report/formats/text.h"
#include "results/runs.h"

static void put_summary(document *self, const report *from) {
    const char *const *headings = summary_headings(from);
    markup_open_section(self, "Summary");
    markup_open_table(self, "lllrrrrrrl",
                      NAMES("operator", "setting", "backend", headings[0], headings[1], headings[2],
                            headings[3], headings[4], headings[5], "not ok"));
    for (size_t index = 0; index < from->summary.count; index++) {
        const summary_entry *entry = &from->summary.entries[index];
        short_text figures[SUMMARY_COLUMNS];
        summary_figures(from, entry, figures);
        char *setting = setting_text(row_setting_of(&entry->first));
        char *failures = summary_failures(entry);
        markup_row(self,
                   NAMES(summary_operator(entry), setting, entry->first.backend, figures[0].text,
                         figures[1].text, figures[2].text, figures[3].text, figures[4].text,
                         figures[5].text, failures),
                   false);
        free(setting);
        free(failures);
    }
    markup_close_table(self);
    markup_close_section(self);
}

static void put_group(document *self, const report *from, const row_list *group) {
    char *description = group_description(from, group);
    FOR_EACH_ROW (row, group) {
        short_text figures[ROW_COLUMNS];
        row_figures(row, figures);
        char *outcome = row_outcome_and_method(row);
        markup_row(self,
                   NAMES(row->id, description, row->backend, figures[0].text, figures[1].text,
                         figures[2].text, figures[3].text, figures[4].text, outcome),
                   row_failed(row));
        free(outcome);
    }
    free(description);
}

static void put_cases(document *self, const report *from) {
    const char *const *headings = row_headings;
    markup_open_section(self, "Cases");
    markup_open_table(self, "lllrrrrrl",
                      NAMES("case", "setting", "backend", headings[0], headings[1], headings[2],
                            headings[3], headings[4], "result"));
    for (size_t k = 0; k < from->groups.count; k++) {
        row_list group = report_group(from, k);
        put_group(self, from, &group);
        row_list_free(&group);
    }
    markup_close_table(self);
    markup_close_section(self);
}

/* A summary of a single case would only repeat it. */
static void put_report(document *self, const report *from, bool always_summarise) {
    markup_list(self, report_preamble(from));
    markup_list(self, runs_warnings(from->runs));
    markup_sheets(self, model_sheets(from, GAINS_FIRST));
    if (always_summarise || from->options->summary_only || from->groups.count > 1)
        put_summary(self, from);
    if (!from->options->summary_only)
        put_cases(self, from);
    markup_list(self, report_legend(from));
}

void write_markdown(const report *from, FILE *to) {
    fputs("# opmark results\n\n", to);
    put_report(&(document){&MARKDOWN, to}, from, true);
}

/* The classes keep MathJax from typesetting users' text. */
void write_notebook(const report *from, FILE *to) {
    fputs("<div class=\"opmark tex2jax_ignore mathjax_ignore\">\n", to);
    put_report(&(document){&HTML, to}, from, false);
    fputs("</div>\n", to);
}

typedef struct plain_page {
    const char *title;
    json_t *sheets;
} plain_page;

static void fill_plain_page(const char *name, const void *context, FILE *to) {
    const plain_page *page = context;
    if (text_same_name(name, "title"))
        html_put_text(page->title, to);
    else
        markup_sheets(&(document){&HTML, to}, page->sheets);
}

void write_sheets_page(const char *title, json_t *sheets, FILE *to) {
    template_write("plain", fill_plain_page, &(plain_page){title, sheets}, to);
}
