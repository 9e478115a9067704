/* The table for a terminal. It is 100 columns wide, but a longer id is never cut. */
#include <stdlib.h>
#include <string.h>

#include "report/formats/formats.h"
#include "report/formats/legend.h"
#include "report/formats/model_sheets.h"
#include "report/formats/terminal.h"
#include "report/formats/text.h"
#include "results/runs.h"

enum { LABEL_WIDTH = 11, MAX_LABEL_WIDTH = 24, MIN_RESULT_WIDTH = 16 };
enum { GROUPS_PER_HEADING = 12 };
/* More cases of a model than this would bury its report. */
enum { MODEL_CASES_LISTED = 12 };

typedef struct page {
    terminal out;
    int label_width;
    bool brief; /* of a model's cases, only the first few with a failure are listed */
} page;

/* Ends with the cursor at the start of the result column. */
static void put_columns(page *to, const char *style, const short_text *columns) {
    static const int ends[ROW_COLUMNS] = {9, 18, 21, 47, 57};
    const int origin = 2 + to->label_width;
    for (int k = 0; k < ROW_COLUMNS; k++) {
        if (k == COLUMN_RANK) { /* the only left-aligned column */
            terminal_move_to(&to->out, origin + ends[k], 1);
            terminal_put(&to->out, style, columns[k].text);
        } else {
            terminal_put_ending_at(&to->out, origin + ends[k], style, columns[k].text);
        }
    }
    terminal_move_to(&to->out, 0, 2);
}

static void put_headings(page *to) {
    short_text columns[ROW_COLUMNS];
    for (int k = 0; k < ROW_COLUMNS; k++)
        columns[k] = text_short("%s", row_headings[k]);
    terminal_end_line(&to->out);
    put_columns(to, DIM, columns);
    terminal_put(&to->out, DIM, "result");
    terminal_end_line(&to->out);
}

/* The result column is narrow, so a method that does not fit there gets a line of its own. */
static void put_result(page *to, const char *style, const result_row *row) {
    char *outcome = row_outcome(row), *method = row_method(row),
         *both = row_outcome_and_method(row);
    const bool fits = to->out.column + terminal_width_of(both) <= PAGE_WIDTH;
    terminal_put_wrapped(&to->out,
                         to->out.column < PAGE_WIDTH - MIN_RESULT_WIDTH ? to->out.column : 4, style,
                         fits ? both : outcome);
    if (*method && !fits) {
        terminal_move_to(&to->out, 4 + to->label_width, 0);
        terminal_put_wrapped(&to->out, to->out.column, DIM, method);
    }
    free(outcome);
    free(method);
    free(both);
}

static void put_row(page *to, const result_row *row) {
    const char *style = row_ok(row) ? (row->fastest ? GREEN : PLAIN) : row_failed(row) ? RED : DIM;
    terminal_move_to(&to->out, 2, 0);
    terminal_put(&to->out, style, row->backend);
    short_text columns[ROW_COLUMNS];
    row_figures(row, columns);
    if (row_ok(row))
        put_columns(to, style, columns);
    else
        terminal_move_to(&to->out, 4 + to->label_width, 2);
    put_result(to, row_ok(row) ? PLAIN : style, row);
}

static void put_limit(page *to, const result_row *row) {
    char *label = text_format("(%s)", *row->limit ? row->limit : "limit");
    short_text columns[ROW_COLUMNS];
    limit_figures(row, columns);
    terminal_move_to(&to->out, 2, 0);
    terminal_put(&to->out, DIM, label);
    put_columns(to, DIM, columns);
    terminal_end_line(&to->out);
    free(label);
}

static void put_group(page *to, const report *from, const row_list *group) {
    char *description = group_description(from, group);
    terminal_put(&to->out, BOLD, group->rows->id);
    if (to->out.column + 2 + (int)strlen(description) > PAGE_WIDTH)
        terminal_end_line(&to->out);
    terminal_put_ending_at(&to->out, PAGE_WIDTH, DIM, description);
    terminal_end_line(&to->out);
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
    terminal_end_line(&to->out);
    terminal_put(&to->out, BOLD, "Summary");
    for (int k = 0; k < SUMMARY_COLUMNS; k++)
        terminal_put_ending_at(&to->out, origin + ends[k], DIM, summary_headings(from)[k]);
    terminal_end_line(&to->out);
    for (size_t index = 0; index < from->summary.count; index++) {
        const summary_entry *entry = &from->summary.entries[index];
        if (to->brief && entry->first.count > 0 && !entry->all_operators)
            continue;
        if (index == 0 || !same_heading(entry, entry - 1)) {
            char *setting = setting_text(row_setting_of(&entry->first));
            terminal_put(&to->out, BOLD, summary_operator(entry));
            terminal_put(&to->out, PLAIN, ", ");
            terminal_put(&to->out, PLAIN, setting);
            terminal_end_line(&to->out);
            free(setting);
        }
        short_text columns[SUMMARY_COLUMNS];
        summary_figures(from, entry, columns);
        terminal_move_to(&to->out, 2, 0);
        terminal_put(&to->out, PLAIN, entry->first.backend);
        for (int k = 0; k < SUMMARY_COLUMNS; k++)
            terminal_put_ending_at(&to->out, origin + ends[k], PLAIN, columns[k].text);
        char *failures = summary_failures(entry);
        terminal_move_to(&to->out, 0, 2);
        terminal_put_wrapped(&to->out, 4, PLAIN, failures);
        free(failures);
    }
}

static bool has_failure(const row_list *group) {
    FOR_EACH_ROW (row, group)
        if (row_failed(row))
            return true;
    return false;
}

/* Returns how many it listed. */
static size_t put_groups(page *to, const report *from) {
    size_t listed = 0, failures = 0;
    for (size_t index = 0; index < from->groups.count; index++) {
        row_list group = report_group(from, index);
        if (!to->brief || !(group.rows->count > 0) ||
            (has_failure(&group) && failures++ < MODEL_CASES_LISTED)) {
            if (listed++ % GROUPS_PER_HEADING == 0)
                put_headings(to);
            put_group(to, from, &group);
        }
        row_list_free(&group);
    }
    return listed;
}

static int widest_label(const report *from) {
    int widest = LABEL_WIDTH;
    for (size_t k = 0; k < from->summary.count; k++) {
        const int width = terminal_width_of(from->summary.entries[k].first.backend);
        widest = width > widest ? width : widest;
    }
    return widest < MAX_LABEL_WIDTH ? widest : MAX_LABEL_WIDTH;
}

void write_table(const report *from, FILE *file) {
    const bool with_cases = !from->options->summary_only;
    page to = {terminal_on(file), widest_label(from),
               from->costs.groups > MODEL_CASES_LISTED && !from->options->all_cases};
    terminal_put_lines(&to.out, PLAIN, report_preamble(from));
    terminal_put_lines(&to.out, RED, runs_warnings(from->runs));
    if (from->groups.count == 0) {
        terminal_put_wrapped(&to.out, 0, PLAIN, "No case has finished.");
        return;
    }
    const size_t listed = with_cases ? put_groups(&to, from) : 0;
    const bool with_summary = !to.brief || from->costs.groups < from->groups.count;
    if (with_summary)
        put_summary(&to, from);
    if (with_summary || listed > 0) {
        terminal_end_line(&to.out);
        terminal_put_lines(&to.out, DIM, report_legend(from));
    }
    if (with_cases && listed < from->groups.count) {
        char *hint = text_format(
            "%zu cases are not listed one by one; `opmark report --all-cases` lists them.",
            from->groups.count - listed);
        terminal_put_wrapped(&to.out, 2, DIM, hint);
        free(hint);
    }
    terminal_put_sheets(&to.out, model_sheets(from, GAINS_LAST));
}
