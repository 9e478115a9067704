#include "upstream/sections.h"

#include <stdlib.h>
#include <string.h>

#include "base/printable.h"

static const char BACKWARD[] = "_backward";

typedef struct differences {
    bool backend, device, threads, cold, run;
} differences;

static differences find_differences(const report *from) {
    differences in = {0};
    result_row first = from->groups.row_count ? report_row(from, 0) : row_empty();
    for (size_t place = 1; place < from->groups.row_count; place++) {
        result_row row = report_row(from, place);
        in.backend |= strcmp(row.backend, first.backend) != 0;
        in.device |= strcmp(row_setting_of(&row).device, row_setting_of(&first).device) != 0;
        in.threads |= row.threads != first.threads;
        in.cold |= row.cold != first.cold;
        in.run |= row.run != first.run;
        row_free(&row);
    }
    row_free(&first);
    return in;
}

static char *name_section(const result_row *row, differences in) {
    char *text = must(strdup(in.backend ? row->backend : ""));
    if (in.device)
        text_extend(&text, "/", row_setting_of(row).device);
    if (in.threads)
        text_extend(&text, "/", text_short("threads:%d", row->threads).text);
    if (in.cold)
        text_extend(&text, "/", row->cold ? "cold" : "warm");
    if (in.run)
        text_extend(&text, "/", text_short("run:%d", row->run + 1).text);
    return text;
}

/* `index` maps the name of a section to its index in the list. */
static void add_row(section_list *list, json_t *index, const char *name, size_t place) {
    if (list->count == 0 || !json_object_get(index, name)) {
        json_object_set_new(index, name, json_integer((json_int_t)list->count));
        *APPEND(list->sections, list->count) = (section){must(strdup(name))};
    }
    section *into = &list->sections[json_integer_value(json_object_get(index, name))];
    *APPEND(into->places, into->count) = place;
}

section_list sections_of(const report *from) {
    const differences in = find_differences(from);
    section_list list = {0};
    json_t *index = json_object();
    size_t left_out = 0;
    for (size_t place = 0; place < from->groups.row_count; place++) {
        result_row row = report_row(from, place);
        char *name = name_section(&row, in);
        if (row_ok(&row))
            add_row(&list, index, name, place);
        else
            left_out++;
        free(name);
        row_free(&row);
    }
    json_decref(index);
    if (left_out)
        notify("this format has only results that are ok, and leaves out %zu of the %zu; --format "
               "table shows all",
               left_out, from->groups.row_count);
    return list;
}

void sections_free(section_list *list) {
    for (size_t k = 0; k < list->count; k++) {
        free(list->sections[k].name);
        free(list->sections[k].places);
    }
    free(list->sections);
}

void section_put_heading(const section *self, FILE *to) {
    if (*self->name)
        printable_line(to, "# %s", self->name);
}

const char *upstream_name(const result_row *row) {
    return *row->name ? row->name : row->id;
}

bool upstream_is_backward(const result_row *row) {
    return text_ends_with(row->op, BACKWARD);
}

char *upstream_operator(const result_row *row) {
    return must(
        strndup(row->op, strlen(row->op) - (upstream_is_backward(row) ? strlen(BACKWARD) : 0)));
}
