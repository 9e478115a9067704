#include "report/formats/sheet.h"

#include <stdlib.h>

static json_t *taken(char *text) {
    json_t *string = text_to_json(text);
    free(text);
    return string;
}

static json_t *appended(json_t *array, json_t *item) {
    json_array_append_new(array, item);
    return item;
}

static json_t *add_block(json_t *sheet, const char *kind, json_t *content) {
    return appended(json_object_get(sheet, "blocks"), json_pack("{so}", kind, content));
}

json_t *sheet_add(json_t *sheets, char *title) {
    return appended(sheets, json_pack("{so s[]}", "title", taken(title), "blocks"));
}

void sheet_add_text(json_t *sheet, char *text) {
    add_block(sheet, "text", taken(text));
}

void sheet_add_command(json_t *sheet, char *command) {
    add_block(sheet, "command", taken(command));
}

void sheet_add_note(json_t *sheet, char *text) {
    const json_t *blocks = json_object_get(sheet, "blocks");
    json_t *last = json_array_get(blocks, json_array_size(blocks) - 1);
    if (!json_object_get(last, "notes"))
        last = add_block(sheet, "notes", json_array());
    json_append_text(json_object_get(last, "notes"), text);
}

void sheet_add_chart(json_t *sheet, const char *name) {
    add_block(sheet, "chart", json_string(name));
}

json_t *sheet_add_table(json_t *sheet, const char *align, const char *const *headings) {
    json_t *table = add_block(sheet, "rows", json_array());
    json_object_set_new(table, "align", json_string(align));
    sheet_add_row(table, headings);
    return table;
}

void sheet_add_row(json_t *table, const char *const *cells) {
    json_t *row = appended(json_object_get(table, "rows"), json_array());
    for (; *cells; cells++)
        json_array_append_new(row, text_to_json(*cells));
}

void sheet_alarm(json_t *table) {
    json_object_set_new(json_member_or_new(table, "alarming", json_object),
                        text_short("%zu", sheet_row_count(table) - 1).text, json_true());
}

const char *sheet_cell(const json_t *table, size_t row, size_t column) {
    const json_t *cells = json_array_get(json_object_get(table, "rows"), row);
    return json_string_value(json_array_get(cells, column));
}

bool sheet_is_alarming(const json_t *table, size_t row) {
    return json_flag(json_object_get(table, "alarming"), text_short("%zu", row).text);
}
