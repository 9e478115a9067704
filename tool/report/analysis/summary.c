/* Geometric means. Degenerate cases are counted, but stay out of them. */
#include "report/analysis/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const FIGURES[] = {"ratio", "limit_share", "speedup"};

static void count_one(json_t *object, const char *key) {
    json_object_set_new(object, key,
                        json_integer(json_integer_value(json_object_get(object, key)) + 1));
}

static void add_figure(json_t *figure, double value) {
    const double logs = json_number_value(json_object_get(figure, "logs"));
    count_one(figure, "count");
    results_put_number(figure, "logs", logs + log(value));
    results_put_number(figure, "least", fmin(json_number(figure, "least"), value));
    results_put_number(figure, "most", fmax(json_number(figure, "most"), value));
}

/* Counts a row in tree[setting][backend], which keeps the first of its rows. */
static void add_row(json_t *tree, json_t *row) {
    char *setting = row_setting(row);
    json_t *backends = json_member_or_new(tree, setting, json_object);
    free(setting);
    json_t *total = json_member_or_new(backends, json_text(row, "backend"), json_object);
    json_t *failures = json_member_or_new(total, "not_ok", json_object);
    if (!json_object_get(total, "first"))
        json_object_set(total, "first", row);
    count_one(total, "cases");
    if (!row_is_ok(row)) {
        count_one(failures, json_text(row, "status"));
        if (row_has_failed(row))
            count_one(total, "failed");
        return;
    }
    count_one(total, "ok");
    if (json_flag(row, "fastest"))
        count_one(total, "fastest");
    for (int k = 0; !json_flag(row, "degenerate") && k < COUNT_OF(FIGURES); k++)
        if (json_number(row, FIGURES[k]) > 0)
            add_figure(json_member_or_new(total, FIGURES[k], json_object),
                       json_number(row, FIGURES[k]));
}

void summary_add(summary_totals *totals, const json_t *group) {
    if (!totals->by_op)
        *totals = (summary_totals){json_object(), json_object()};
    size_t index;
    json_t *row;
    json_array_foreach (group, index, row) {
        add_row(json_member_or_new(totals->by_op, json_text(row, "op"), json_object), row);
        add_row(totals->overall, row);
    }
}

static void put_figure(json_t *entry, const json_t *total, const char *key, const char *worst) {
    const json_t *figure = json_object_get(total, key);
    results_put_number(entry, key, exp(json_number(figure, "logs") / json_number(figure, "count")));
    results_put_number(entry, text_short("worst_%s", key).text, json_number(figure, worst));
}

static json_t *summarise(const char *op, const json_t *total) {
    const json_t *row = json_object_get(total, "first");
    json_t *entry = json_pack(
        "{ss sO sO sO sI sO sI}", "op", op, "threads", json_object_get(row, "threads"), "backend",
        json_object_get(row, "backend"), "cases", json_object_get(total, "cases"), "ok",
        json_integer_value(json_object_get(total, "ok")), "not_ok",
        json_object_get(total, "not_ok"), "fastest",
        json_integer_value(json_object_get(total, "fastest")));
    /* A failure in one run forfeits the wins of the others too. */
    if (json_object_get(total, "failed") && strcmp(op, ALL_OPERATORS) != 0)
        json_object_set_new(entry, "fastest", json_integer(0));
    copy_setting(entry, row);
    put_figure(entry, total, "ratio", "most");
    put_figure(entry, total, "limit_share", "least");
    put_figure(entry, total, "speedup", "least");
    return entry;
}

static void summarise_tree(json_t *summary, const char *op, json_t *tree, bool with_lacking) {
    const char *setting, *backend;
    json_t *backends, *total;
    json_object_foreach (tree, setting, backends)
        json_object_foreach (backends, backend, total)
            if (with_lacking || !json_flag(json_object_get(total, "first"), "lacks_operator"))
                json_array_append_new(summary, summarise(op, total));
}

json_t *summary_finish(summary_totals *totals) {
    json_t *summary = json_array(), *tree;
    const char *op;
    /* A backend that lacks an operator is named once, in the last part. */
    json_object_foreach (totals->by_op, op, tree)
        summarise_tree(summary, op, tree, json_object_size(totals->by_op) == 1);
    if (json_object_size(totals->by_op) > 1)
        summarise_tree(summary, ALL_OPERATORS, totals->overall, true);
    json_decref(totals->by_op);
    json_decref(totals->overall);
    return summary;
}
