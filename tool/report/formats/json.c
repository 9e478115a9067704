#include "base/printable.h"
#include "report/analysis/report.h"

void write_json(const report *from, FILE *to) {
    json_t *rows = from->options->summary_only ? json_array() : report_all_rows(from);
    json_t *whole = json_pack("{si sO so sO sO so}", "format", RESULTS_FORMAT, "runs", from->runs,
                              "results", rows, "summary", from->summary, "models", from->models,
                              "warnings", results_warnings(from->runs));
    printable_json(whole, JSON_INDENT(1) | RESULTS_JSON_FLAGS, "", to);
    fputc('\n', to);
    json_decref(whole);
}
