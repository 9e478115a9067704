#include "upstream/common.h"

#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "report/formats/text.h"

/* An id from a later opmark may name an operator that this one lacks. */
static bool is_known(const json_t *row) {
    bench_case c;
    const bool known = case_parse(&c, json_text(row, "case"), &(fault){0});
    case_free(&c);
    return known;
}

static bool varies(const json_t *rows, const char *key) {
    const json_t *first = json_object_get(json_array_get(rows, 0), key);
    for (size_t k = 1; k < json_array_size(rows); k++) {
        const json_t *value = json_object_get(json_array_get(rows, k), key);
        if (value != first && !json_equal(value, first))
            return true;
    }
    return false;
}

typedef struct differences {
    bool backend, device, threads, cold, run;
} differences;

static char *section_of(const json_t *row, differences in) {
    char *text = must(strdup(in.backend ? json_text(row, "backend") : ""));
    if (in.device)
        extend(&text, "/", row_device(row));
    if (in.threads)
        extend(&text, "/", text_short("threads:%.0f", json_number(row, "threads")).text);
    if (in.cold)
        extend(&text, "/", json_flag(row, "cold") ? "cold" : "warm");
    if (in.run)
        extend(&text, "/", text_short("run:%.0f", json_number(row, "run") + 1).text);
    return text;
}

json_t *foreign_sections(const report *from) {
    json_t *rows = report_all_rows(from), *sections = json_object(), *row;
    const differences in = {varies(rows, "backend"), varies(rows, "device"),
                            varies(rows, "threads"), varies(rows, "cold"), varies(rows, "run")};
    size_t index, left_out = 0;
    json_array_foreach (rows, index, row) {
        char *section = section_of(row, in);
        if (row_is_ok(row) && is_known(row))
            json_array_append(json_member_or_new(sections, section, json_array), row);
        else
            left_out++;
        free(section);
    }
    if (left_out)
        notify("this format leaves out %zu of the %zu results, as not ok or of unknown cases; "
               "--format table shows them",
               left_out, json_array_size(rows));
    json_decref(rows);
    return sections;
}

bench_case foreign_case(const json_t *row) {
    bench_case c;
    case_parse(&c, json_text(row, "case"), &(fault){0});
    return c;
}

const char *foreign_name(const json_t *row) {
    return json_text(row, *json_text(row, "name") ? "name" : "case");
}

bool foreign_is_backward(const bench_case *c) {
    return text_ends_with(c->op->name, "_backward");
}

short_text foreign_operator(const bench_case *c) {
    const size_t length = strlen(c->op->name) - (foreign_is_backward(c) ? strlen("_backward") : 0);
    return text_short("%.*s", (int)length, c->op->name);
}

void foreign_put_section(const char *section, FILE *to) {
    if (!*section)
        return;
    fputs("# ", to);
    printable_put(section, "", to);
    fputc('\n', to);
}
