/* Geometric means. Degenerate cases are counted, but stay out of them. */
#include "report/report.h"

#include <math.h>
#include <stdlib.h>

typedef struct figures {
    double mean, least, most;
} figures;

static figures gather(const json_t *rows, const char *key) {
    figures all = {0, NAN, NAN};
    double count = 0;
    size_t index;
    const json_t *row;
    json_array_foreach (rows, index, row) {
        const double value = json_number(row, key);
        if (!row_is_ok(row) || json_flag(row, "degenerate") || !(value > 0))
            continue;
        all = (figures){all.mean + log(value), fmin(all.least, value), fmax(all.most, value)};
        count++;
    }
    all.mean = exp(all.mean / count);
    return all;
}

static json_t *summarise(const char *op, const json_t *rows) {
    json_int_t ok = 0, fastest = 0;
    json_t *failures = json_object();
    size_t index;
    const json_t *row;
    json_array_foreach (rows, index, row) {
        const char *status = json_text(row, "status");
        const json_int_t before = json_integer_value(json_object_get(failures, status));
        if (!row_is_ok(row))
            json_object_set_new(failures, status, json_integer(before + 1));
        ok += row_is_ok(row);
        fastest += row_is_ok(row) && json_flag(row, "fastest");
    }
    row = json_array_get(rows, 0);
    json_t *entry = json_pack(
        "{ss sO sO sI sI so sI}", "op", op, "threads", json_object_get(row, "threads"), "backend",
        json_object_get(row, "backend"), "cases", (json_int_t)json_array_size(rows), "ok", ok,
        "not_ok", failures, "fastest", fastest);
    copy_setting(entry, row);
    const figures ratio = gather(rows, "ratio"), share = gather(rows, "limit_share");
    const figures speedup = gather(rows, "speedup");
    results_put_number(entry, "ratio", ratio.mean);
    results_put_number(entry, "worst_ratio", ratio.most);
    results_put_number(entry, "limit_share", share.mean);
    results_put_number(entry, "worst_limit_share", share.least);
    results_put_number(entry, "speedup", speedup.mean);
    results_put_number(entry, "worst_speedup", speedup.least);
    return entry;
}

/* Sorts a row into tree[setting][backend]. */
static void file_row(json_t *tree, json_t *row) {
    char *setting = row_setting(row);
    json_t *backends = json_member_or_new(tree, setting, json_object);
    free(setting);
    json_array_append(json_member_or_new(backends, json_text(row, "backend"), json_array), row);
}

static void summarise_tree(json_t *summary, const char *op, json_t *tree, bool with_lacking) {
    const char *setting, *backend;
    json_t *backends, *rows;
    json_object_foreach (tree, setting, backends)
        json_object_foreach (backends, backend, rows)
            if (with_lacking || !json_flag(json_array_get(rows, 0), "lacks_operator"))
                json_array_append_new(summary, summarise(op, rows));
}

json_t *report_summarise(const json_t *groups) {
    json_t *by_op = json_object(), *overall = json_object(), *summary = json_array();
    json_t *group, *row, *tree;
    size_t group_index, row_index;
    json_array_foreach (groups, group_index, group) {
        json_array_foreach (group, row_index, row) {
            file_row(json_member_or_new(by_op, json_text(row, "op"), json_object), row);
            file_row(overall, row);
        }
    }
    const char *op;
    /* A backend that lacks an operator is named once, in the last part. */
    json_object_foreach (by_op, op, tree)
        summarise_tree(summary, op, tree, json_object_size(by_op) == 1);
    if (json_object_size(by_op) > 1)
        summarise_tree(summary, ALL_OPERATORS, overall, true);
    json_decref(by_op);
    json_decref(overall);
    return summary;
}
