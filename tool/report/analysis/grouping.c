#include "report/analysis/grouping.h"

#include <stdlib.h>

static size_t number_of(json_t **table, const char *text) {
    *table = *table ? *table : json_object();
    if (!json_object_get(*table, text))
        json_object_set_new(*table, text, json_integer((json_int_t)json_object_size(*table)));
    return (size_t)json_integer_value(json_object_get(*table, text));
}

char *grouping_setting_key(const result_row *row) {
    const run_setting setting = row_setting_of(row);
    return text_format("%d %d %d %s", row->run, setting.threads, setting.cold, setting.device);
}

void grouping_add(grouping *self, size_t index, const result_row *row) {
    char *setting = grouping_setting_key(row);
    *APPEND(self->rows, self->row_count) =
        (grouped_row){number_of(&self->cases, row->id), number_of(&self->settings, setting), index};
    free(setting);
}

static int compare_rows(const void *left, const void *right) {
    const grouped_row *a = left, *b = right;
    if (a->case_number != b->case_number)
        return a->case_number < b->case_number ? -1 : 1;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static size_t end_of_group(const grouping *self, size_t first) {
    size_t end = first;
    while (end < self->row_count && self->rows[end].case_number == self->rows[first].case_number &&
           self->rows[end].group == self->rows[first].group)
        end++;
    return end;
}

/* The first sort brings each group together. The second orders the groups by their first rows. */
void grouping_finish(grouping *self) {
    json_decref(self->cases);
    json_decref(self->settings);
    self->cases = self->settings = NULL;
    if (self->row_count == 0)
        return;
    qsort(self->rows, self->row_count, sizeof *self->rows, compare_rows);
    for (size_t first = 0, end; first < self->row_count; first = end) {
        end = end_of_group(self, first);
        for (size_t k = first; k < end; k++)
            self->rows[k].group = self->rows[first].row;
    }
    qsort(self->rows, self->row_count, sizeof *self->rows, compare_rows);
    for (size_t end = 0; end < self->row_count;)
        *APPEND(self->ends, self->count) = end = end_of_group(self, end);
}

row_list grouping_rows(const grouping *self, size_t group, const result_set *from) {
    row_list list = {0};
    for (size_t k = grouping_start(self, group); k < self->ends[group]; k++)
        *APPEND(list.rows, list.count) = results_row(from, self->rows[k].row);
    return list;
}

void grouping_free(grouping *self) {
    free(self->rows);
    free(self->ends);
}
