#include "compare/write.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/printable.h"
#include "report/formats/escape.h"

enum { COLUMNS = 5 };
static const char *const headings[COLUMNS] = {"verdict", "base", "new", "change", "interval"};

static short_text text_of_change(double ratio) {
    return text_short("%+.1f%%", 100 * (ratio - 1));
}

static void entry_figures(const json_t *entry, short_text *columns) {
    const double low = json_number(entry, "ratio_low"), high = json_number(entry, "ratio_high");
    memset(columns, 0, COLUMNS * sizeof *columns);
    columns[0] = text_short("%s", json_text(entry, "verdict"));
    if (isnan(json_number(entry, "ratio")))
        return;
    columns[1] = text_of_time(json_number(entry, "base_ns"));
    columns[2] = text_of_time(json_number(entry, "new_ns"));
    columns[3] = text_of_change(json_number(entry, "ratio"));
    columns[4] = isnan(low)
                     ? text_short("unknown")
                     : text_short("[%s, %s]", text_of_change(low).text, text_of_change(high).text);
}

static char *name_entry(const json_t *entry) {
    char *name = must(strdup(json_text(entry, "case")));
    if (*json_text(entry, "backend"))
        text_extend(&name, ", ", json_text(entry, "backend"));
    if (json_number(entry, "threads") > 1)
        text_extend(&name, ", ", text_short("%.0f threads", json_number(entry, "threads")).text);
    return name;
}

static char *headline(const json_t *comparison) {
    char *counts = must(strdup(""));
    for (int k = 0; k < OUTCOME_COUNT + STATUS_COUNT; k++) {
        const char *name = k < STATUS_COUNT ? status_name(k) : outcome_name(k - STATUS_COUNT);
        const int count = comparison_count(comparison, name);
        if (count)
            text_extend(&counts, ", ", text_short("%d %s", count, name).text);
    }
    char *line =
        text_format("%s against %s, at a threshold of %g%%: %s.", json_text(comparison, "new"),
                    json_text(comparison, "base"), 100 * json_number(comparison, "threshold"),
                    *counts ? counts : "no cases");
    free(counts);
    return line;
}

static void put_line(const char *indent, const char *text, FILE *to) {
    fputs(indent, to);
    printable_line(to, "%s", text);
}

static void put_columns(const short_text *columns, FILE *to) {
    static const int widths[COLUMNS] = {-12, 10, 10, 9, 21};
    for (int k = 0; k < COLUMNS; k++) { /* µ takes two bytes */
        const int width = widths[k] + (strstr(columns[k].text, "µ") != NULL);
        fprintf(to, "%*s", width, columns[k].text);
    }
}

static void write_for_terminal(const json_t *comparison, FILE *to) {
    short_text columns[COLUMNS];
    for (int k = 0; k < COLUMNS; k++)
        columns[k] = text_short("%s", headings[k]);
    put_columns(columns, to);
    fputs("  case\n", to);
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(comparison, "cases"), index, item) {
        char *name = name_entry(item);
        entry_figures(item, columns);
        put_columns(columns, to);
        put_line("  ", name, to);
        if (*json_text(item, "reason"))
            put_line("  ", json_text(item, "reason"), to);
        free(name);
    }
    char *line = headline(comparison);
    put_line("\n", line, to);
    free(line);
    json_array_foreach (json_object_get(comparison, "notes"), index, item)
        put_line("", json_string_value(item), to);
}

static void put_cell(const char *text, FILE *to) {
    markdown_put_text(text, to);
    fputs(" | ", to);
}

static void put_markdown_rows(const json_t *comparison, bool unchanged, FILE *to) {
    fputs("\n| case | verdict | base | new | change | interval | remark |\n"
          "|---|---|--:|--:|--:|--:|---|\n",
          to);
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry) {
        if (text_same_name(json_text(entry, "verdict"), outcome_name(SAME)) != unchanged)
            continue;
        short_text columns[COLUMNS];
        char *name = name_entry(entry);
        entry_figures(entry, columns);
        fputs("| ", to);
        put_cell(name, to);
        for (int k = 0; k < COLUMNS; k++)
            put_cell(columns[k].text, to);
        markdown_put_text(json_text(entry, "reason"), to);
        fputs(" |\n", to);
        free(name);
    }
}

/* The cases that need attention come first. The unchanged ones are in a collapsed section. */
static void write_as_markdown(const json_t *comparison, FILE *to) {
    const int same = comparison_count(comparison, outcome_name(SAME));
    char *line = headline(comparison);
    fputs("## opmark: ", to);
    markdown_put_text(line, to);
    fputc('\n', to);
    free(line);
    if ((size_t)same < json_array_size(json_object_get(comparison, "cases")))
        put_markdown_rows(comparison, false, to);
    if (same > 0) {
        fprintf(to, "\n<details><summary>%d unchanged</summary>\n", same);
        put_markdown_rows(comparison, true, to);
        fputs("\n</details>\n", to);
    }
    size_t index;
    const json_t *note;
    json_array_foreach (json_object_get(comparison, "notes"), index, note) {
        fputs(index ? "- " : "\n- ", to);
        markdown_put_text(json_string_value(note), to);
        fputc('\n', to);
    }
}

static void write_as_json(const json_t *comparison, FILE *to) {
    printable_json(comparison, JSON_INDENT(1) | RESULTS_JSON_FLAGS, "", to);
    fputc('\n', to);
}

static void write_as_csv(const json_t *comparison, FILE *to) {
    const char *const *columns =
        NAMES("case", "backend", "threads", "verdict", "base_ns", "new_ns", "ratio", "ratio_low",
              "ratio_high", "workers", "control", "reason");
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
    } formats[] = {{"table", write_for_terminal},
                   {"md", write_as_markdown},
                   {"json", write_as_json},
                   {"csv", write_as_csv}};
    lookup search = lookup_start(text_same_name(name, "markdown") ? "md" : name);
    for (int k = 0; k < COUNT_OF(formats); k++)
        if (lookup_matches(&search, formats[k].name))
            return formats[k].write;
    lookup_explain(&search, "format of a comparison", why);
    return NULL;
}
