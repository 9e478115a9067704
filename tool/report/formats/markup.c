#include "report/formats/markup.h"

#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "report/formats/escape.h"
#include "report/formats/sheet.h"

/* What comes before and after something. */
typedef const char *const pair[2];

struct markup {
    void (*put_text)(const char *text, FILE *to);
    void (*put_command)(const char *command, FILE *to);
    pair section, title, paragraph, list, item, table, head, row, alarming_row;
    pair headings[2], cells[2]; /* for a column that is aligned left, and right */
    pair chart;                 /* around its name; null if there are no charts */
    bool has_rule;              /* a line under the headings gives the alignments */
};

/* A command without quotes has only harmless characters. Any other is escaped like all text. */
static void put_markdown_command(const char *command, FILE *to) {
    if (strchr(command, '\''))
        markdown_put_text(command, to);
    else
        printable_line(to, "    %s", command);
    fputs(strchr(command, '\'') ? "\n\n" : "\n", to);
}

static void put_html_command(const char *command, FILE *to) {
    fputs("<p class=\"command\"><code>", to);
    html_put_text(command, to);
    fputs("</code></p>\n", to);
}

const markup MARKDOWN = {
    markdown_put_text,
    put_markdown_command,
    .section = {"", ""},
    .title = {"## ", "\n\n"},
    .paragraph = {"", "\n\n"},
    .list = {"", "\n"},
    .item = {"- ", "\n"},
    .table = {"", "\n"},
    .head = {"|", "\n"},
    .row = {"|", "\n"},
    .alarming_row = {"|", "\n"},
    .headings = {{" ", " |"}, {" ", " |"}},
    .cells = {{" ", " |"}, {" ", " |"}},
    .has_rule = true,
};

/* A notebook has none of the report's styles, so a cell states its own alignment. */
const markup HTML = {
    html_put_text,
    put_html_command,
    .section = {"<section class=\"card sheet\">\n", "</section>\n"},
    .title = {"<h2>", "</h2>\n"},
    .paragraph = {"<p>", "</p>\n"},
    .list = {"<ul class=\"notes\">\n", "</ul>\n"},
    .item = {"<li>", "</li>\n"},
    .table = {"<div class=\"scroll\"><table>\n", "</tbody></table></div>\n"},
    .head = {"<thead><tr>", "</tr></thead><tbody>\n"},
    .row = {"<tr>", "</tr>\n"},
    .alarming_row = {"<tr class=\"failed\">", "</tr>\n"},
    .headings = {{"<th scope=\"col\" style=\"text-align:left\">", "</th>"},
                 {"<th scope=\"col\" class=\"r\">", "</th>"}},
    .cells = {{"<td style=\"text-align:left\">", "</td>"}, {"<td class=\"r\">", "</td>"}},
    .chart = {"<figure data-chart=\"", "\"></figure>\n"},
};

static void put_between(const document *self, pair around, const char *text) {
    fputs(around[0], self->to);
    self->in->put_text(text, self->to);
    fputs(around[1], self->to);
}

void markup_open_section(document *self, const char *title) {
    fputs(self->in->section[0], self->to);
    put_between(self, self->in->title, title);
}

void markup_close_section(document *self) {
    fputs(self->in->section[1], self->to);
}

void markup_list(document *self, json_t *lines) {
    const size_t count = json_array_size(lines);
    fputs(count ? self->in->list[0] : "", self->to);
    for (size_t k = 0; k < count; k++)
        put_between(self, self->in->item, json_string_value(json_array_get(lines, k)));
    fputs(count ? self->in->list[1] : "", self->to);
    json_decref(lines);
}

static void put_cells(const document *self, pair line, const pair *by_alignment,
                      const char *const *cells) {
    fputs(line[0], self->to);
    for (size_t k = 0; self->align[k]; k++)
        put_between(self, by_alignment[self->align[k] == 'r'], cells[k]);
    fputs(line[1], self->to);
}

void markup_open_table(document *self, const char *align, const char *const *headings) {
    self->align = align;
    fputs(self->in->table[0], self->to);
    put_cells(self, self->in->head, self->in->headings, headings);
    if (!self->in->has_rule)
        return;
    for (; *align; align++)
        fputs(*align == 'l' ? "|---" : "|--:", self->to);
    fputs("|\n", self->to);
}

void markup_row(document *self, const char *const *cells, bool alarming) {
    put_cells(self, alarming ? self->in->alarming_row : self->in->row, self->in->cells, cells);
}

void markup_close_table(document *self) {
    fputs(self->in->table[1], self->to);
}

static void put_table(document *self, const json_t *table) {
    const char *align = json_text(table, "align");
    const char **cells = zeroed(strlen(align), sizeof *cells);
    for (size_t row = 0; row < sheet_row_count(table); row++) {
        for (size_t column = 0; align[column]; column++)
            cells[column] = sheet_cell(table, row, column);
        if (row == 0)
            markup_open_table(self, align, cells);
        else
            markup_row(self, cells, sheet_is_alarming(table, row));
    }
    markup_close_table(self);
    free(cells);
}

static void put_block(document *self, const json_t *block) {
    if (json_object_get(block, "text"))
        put_between(self, self->in->paragraph, json_text(block, "text"));
    else if (json_object_get(block, "command"))
        self->in->put_command(json_text(block, "command"), self->to);
    else if (json_object_get(block, "rows"))
        put_table(self, block);
    else if (json_object_get(block, "notes"))
        markup_list(self, json_incref(json_object_get(block, "notes")));
    else if (self->in->chart[0])
        put_between(self, self->in->chart, json_text(block, "chart"));
}

void markup_sheets(document *self, json_t *sheets) {
    size_t index, place;
    const json_t *sheet, *block;
    json_array_foreach (sheets, index, sheet) {
        markup_open_section(self, json_text(sheet, "title"));
        json_array_foreach (json_object_get(sheet, "blocks"), place, block)
            put_block(self, block);
        markup_close_section(self);
    }
    json_decref(sheets);
}
