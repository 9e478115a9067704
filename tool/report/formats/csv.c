/* One line per cell or, with --summary, per summary entry. Add new columns only at the end. */
#include "report/formats/escape.h"
#include "report/formats/formats.h"

static const row_field columns[] = {FIELD_id,
                                    FIELD_op,
                                    FIELD_backend,
                                    FIELD_device,
                                    FIELD_threads,
                                    FIELD_status,
                                    FIELD_median_ns,
                                    FIELD_mean_ns,
                                    FIELD_iqr_ns,
                                    FIELD_p50_ns,
                                    FIELD_p90_ns,
                                    FIELD_p99_ns,
                                    FIELD_first_call_ns,
                                    FIELD_ratio,
                                    FIELD_ratio_low,
                                    FIELD_ratio_high,
                                    FIELD_speedup,
                                    FIELD_elements,
                                    FIELD_bytes,
                                    FIELD_gb_per_s,
                                    FIELD_limit_ns,
                                    FIELD_limit_share,
                                    FIELD_peak_bytes,
                                    FIELD_error,
                                    FIELD_error_ulps,
                                    FIELD_threads_in_force,
                                    FIELD_allocates,
                                    FIELD_unsettled,
                                    FIELD_oversubscribed,
                                    FIELD_degenerate,
                                    FIELD_name,
                                    FIELD_run,
                                    FIELD_reason,
                                    FIELD_prepare_ns,
                                    FIELD_gflop_per_s,
                                    FIELD_note,
                                    FIELD_count,
                                    FIELD_trace_ns,
                                    FIELD_cold,
                                    FIELD_below_limit,
                                    FIELD_replays,
                                    FIELD_ungated,
                                    FIELD_page_faults,
                                    FIELD_time_ns,
                                    FIELD_stalls,
                                    FIELD_unranked,
                                    FIELD_limit,
                                    FIELD_memory_ns,
                                    FIELD_compute_ns,
                                    FIELD_flops,
                                    FIELD_flops_dtype,
                                    FIELD_method,
                                    FIELD_dtype,
                                    FIELD_checked,
                                    FIELD_tf32,
                                    FIELD_throttled};

static void put_summary(const summary *from, FILE *to) {
    const char *const *keys =
        NAMES("op", "threads", "backend", "cases", "ok", "fastest", "ratio", "worst_ratio",
              "limit_share", "worst_limit_share", "speedup", "worst_speedup", "device", "cold");
    csv_put_headings(keys, to);
    for (size_t k = 0; k < from->count; k++) {
        json_t *entry = summary_entry_to_json(&from->entries[k]);
        csv_put_object(keys, entry, to);
        json_decref(entry);
    }
}

static void put_row(const result_row *row, FILE *to) {
    for (int k = 0; k < COUNT_OF(columns); k++) {
        json_t *value = row_value(row, columns[k]);
        csv_put_value(value, to);
        fputc(k + 1 < COUNT_OF(columns) ? ',' : '\n', to);
        json_decref(value);
    }
}

void write_csv(const report *from, FILE *to) {
    if (from->options->summary_only) {
        put_summary(&from->summary, to);
        return;
    }
    for (int k = 0; k < COUNT_OF(columns); k++)
        fprintf(to, "%s%c", row_key(columns[k]), k + 1 < COUNT_OF(columns) ? ',' : '\n');
    for (size_t k = 0; k < from->groups.count; k++) {
        row_list group = report_group(from, k);
        FOR_EACH_ROW (row, &group)
            put_row(row, to);
        row_list_free(&group);
    }
}
