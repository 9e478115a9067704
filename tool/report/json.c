#include "report/report.h"

void write_json(const report *from, FILE *to) {
    json_t *rows = json_array();
    for (size_t k = 0; !from->options->summary_only && k < json_array_size(from->groups); k++)
        json_array_extend(rows, json_array_get(from->groups, k));
    json_t *whole = json_pack("{si sO so sO sO so}", "format", RESULTS_FORMAT, "runs", from->runs,
                              "results", rows, "summary", from->summary, "models", from->models,
                              "warnings", results_warnings(from->runs));
    json_dumpf(whole, to, JSON_INDENT(1) | RESULTS_JSON_FLAGS);
    fputc('\n', to);
    json_decref(whole);
}
