/* Everything that a report knows, for programs. */
#include "base/json_stream.h"
#include "report/formats/formats.h"
#include "report/formats/model_json.h"
#include "results/runs.h"

void write_json(const report *from, FILE *to) {
    json_stream out = {to, JSON_INDENT(1) | RESULTS_JSON_FLAGS, ""};
    json_stream_open(&out, NULL, '{');
    json_stream_put(&out, "format", json_integer(RESULTS_FORMAT));
    json_stream_put(&out, "runs", json_incref((json_t *)from->runs));

    json_stream_open(&out, "results", '[');
    for (size_t k = 0; !from->options->summary_only && k < from->groups.count; k++) {
        row_list group = report_group(from, k);
        FOR_EACH_ROW (row, &group)
            json_stream_put(&out, NULL, row_to_json(row));
        row_list_free(&group);
    }
    json_stream_close(&out, ']');

    json_stream_open(&out, "summary", '[');
    for (size_t k = 0; k < from->summary.count; k++)
        json_stream_put(&out, NULL, summary_entry_to_json(&from->summary.entries[k]));
    json_stream_close(&out, ']');

    json_stream_put(&out, "models", models_to_json(from));
    json_stream_put(&out, "warnings", runs_warnings(from->runs));
    json_stream_close(&out, '}');
    fputc('\n', to);
}
