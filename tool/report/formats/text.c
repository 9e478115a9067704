#include "report/formats/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Planning is mentioned if it took this long, and also as long as this many calls. */
static const double NOTABLE_PLAN_NS = 20e6, NOTABLE_PLAN_CALLS = 10;

const char *const row_headings[ROW_COLUMNS] = {"time", "spread", "vs fastest", "GB/s", "of limit"};

const row_mark row_marks[] = {
    {FIELD_allocates, "allocates"},
    {FIELD_unsettled, "not settled"},
    {FIELD_below_limit, "below the limit",
     "it took under 35% of the time of a plain copy or fill of its bytes"},
    {FIELD_replays, "replays", "it was faster on repeated inputs, so each timed call had new ones"},
    {FIELD_ungated, "ungated", "the GPU time includes launch latency"},
    {FIELD_tf32, "TF32", "its products were allowed to round their factors to TF32"},
    {FIELD_samples_dropped, "retaken",
     "samples were dropped because the GPU's clock was throttled"},
    {FIELD_throttled, "throttled", "the clock stayed low, so the time includes throttled samples"},
    {FIELD_stalls, "stalls",
     "some rounds took far longer than the median, and the time includes them"},
    {FIELD_unranked, "not ranked", "it failed on another case of this operator, so it cannot win"},
    {0},
};

static short_text text_of_ratio(double ratio) {
    return isfinite(ratio) ? text_short("%s×", text_of_figure(ratio).text) : text_short("-");
}

static short_text text_of_rank(const result_row *row) {
    if (row->fastest || !isfinite(row->ratio))
        return text_short("%s", row->fastest ? "fastest" : "");
    if (!isfinite(row->ratio_low))
        return text_short("%s [?]", text_of_ratio(row->ratio).text);
    return text_short("%s [%s, %s]", text_of_ratio(row->ratio).text,
                      text_of_figure(row->ratio_low).text, text_of_figure(row->ratio_high).text);
}

/* GFLOP/s for a case that counts its flops, and otherwise GB/s. */
static short_text text_of_rate(const result_row *row, double time_ns) {
    if (row->flops > 0)
        return text_of_flop_rate(row->flops / time_ns);
    return isnan(row->bytes) ? text_short("-") : text_of_figure(row->bytes / time_ns);
}

void row_figures(const result_row *row, short_text *columns) {
    memset(columns, 0, ROW_COLUMNS * sizeof *columns);
    if (!row_ok(row))
        return;
    const double spread = row->iqr_ns / row->median_ns / 2;
    columns[COLUMN_TIME] = text_of_time(row->time_ns);
    columns[COLUMN_SPREAD] =
        isnan(spread) ? text_short("unknown") : text_short("±%s", text_of_share(spread).text);
    columns[COLUMN_RANK] = text_of_rank(row);
    columns[COLUMN_RATE] = text_of_rate(row, row->time_ns);
    columns[COLUMN_SHARE] = text_of_share(row->limit_share);
}

void limit_figures(const result_row *row, short_text *columns) {
    memset(columns, 0, ROW_COLUMNS * sizeof *columns);
    columns[COLUMN_TIME] = text_of_time(row->limit_ns);
    columns[COLUMN_RATE] = text_of_rate(row, row->limit_ns);
}

char *row_outcome(const result_row *row) {
    char *text = must(strdup(status_name(row->status)));
    if (!row_ok(row)) {
        if (*row->reason)
            text_extend(&text, ": ", row->reason);
        return text;
    }
    if (row->error > 0)
        text_extend(&text, ", ", text_short("error %.0e", row->error).text);
    if (*row->checked)
        text_extend(&text, ", checked: ", row->checked);
    if (!isnan(row->threads_in_force) && row->threads_in_force != row->threads)
        text_extend(&text, ", on ", text_of_count(row->threads_in_force, "thread").text);
    for (const row_mark *mark = row_marks; mark->flag; mark++)
        if (row_has(row, mark->flag))
            text_extend(&text, ", ", mark->words);
    return text;
}

char *row_method(const result_row *row) {
    char *text = *row->method ? text_format("method: %s", row->method) : must(strdup(""));
    if (row_ok(row) && row->prepare_ns > fmax(NOTABLE_PLAN_NS, NOTABLE_PLAN_CALLS * row->time_ns))
        text_extend(&text, "; ", text_short("plan %s", text_of_time(row->prepare_ns).text).text);
    return text;
}

char *row_outcome_and_method(const result_row *row) {
    char *text = row_outcome(row), *method = row_method(row);
    if (*method)
        text_extend(&text, "; ", method);
    free(method);
    return text;
}

const result_row *group_limit(const row_list *group) {
    FOR_EACH_ROW (row, group)
        if (row->limit_ns > 0)
            return row;
    return NULL;
}

char *group_description(const report *from, const row_list *group) {
    const result_row *row = group->rows;
    char *text = must(strdup(isnan(row->bytes) ? "" : text_of_bytes(row->bytes).text));
    if (*row->note)
        text_extend(&text, ", ", row->note);
    char *setting = setting_text(row_setting_of(row));
    text_extend(&text, ", ", setting);
    free(setting);
    if (row->oversubscribed)
        text_extend(&text, " ", "(more than the cores)");
    if (row->degenerate)
        text_extend(&text, ", ", "degenerate");
    if (!isnan(row->count))
        text_extend(&text, ", ", text_of_count(row->count, "call").text);
    if (!isnan(row->trace_ns))
        text_extend(&text, ", ",
                    text_short("%s in the model", text_of_time(row->trace_ns).text).text);
    if (json_array_size(from->runs) > 1)
        text_extend(&text, ", ", text_short("run %d", row->run + 1).text);
    return text;
}

static bool has_baseline(const report *from) {
    return json_array_size(from->options->baselines) > 0;
}

const char *const *summary_headings(const report *from) {
    static const char *const headings[2][SUMMARY_COLUMNS] = {
        {"ok", "fastest in", "vs fastest", "worst", "of limit", "worst"},
        {"ok", "fastest in", "speed-up", "worst", "of limit", "worst"}};
    return headings[has_baseline(from)];
}

void summary_figures(const report *from, const summary_entry *entry, short_text *columns) {
    const bool baseline = has_baseline(from);
    columns[0] = text_short("%zu/%zu", entry->by_status[STATUS_OK], entry->cases);
    columns[1] = text_short("%zu", entry->fastest);
    columns[2] = text_of_ratio(baseline ? entry->speedup.mean : entry->ratio.mean);
    columns[3] = text_of_ratio(baseline ? entry->speedup.least : entry->ratio.most);
    columns[4] = text_of_share(entry->limit_share.mean);
    columns[5] = text_of_share(entry->limit_share.least);
}

char *summary_failures(const summary_entry *entry) {
    char *text = must(strdup(""));
    for (cell_status status = STATUS_OK + 1; status < STATUS_COUNT; status++)
        if (entry->by_status[status])
            text_extend(&text, ", ",
                        text_short("%zu %s", entry->by_status[status], status_name(status)).text);
    return text;
}
