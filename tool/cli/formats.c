#include "cli/formats.h"

#include "base/lookup.h"
#include "report/formats/formats.h"
#include "upstream/formats.h"

const report_format *report_format_at(int index) {
    static const report_format formats[] = {{"table", write_table},
                                            {"csv", write_csv},
                                            {"json", write_json},
                                            {"md", write_markdown},
                                            {"html", write_html},
                                            {"notebook", write_notebook},
                                            {"gbench", write_gbench},
                                            {"spectral-csv", write_spectral_csv},
                                            {"op-bench", write_op_bench},
                                            {"op-bench-csv", write_op_bench_csv},
                                            {"op-bench-json", write_op_bench_json},
                                            {"opperf-json", write_opperf_json},
                                            {"opperf-md", write_opperf_markdown},
                                            {"tf-text", write_tf_text}};
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const report_format *report_format_named(const char *name, fault *why) {
    lookup search = lookup_start(text_same_name(name, "markdown") ? "md"
                                 : text_same_name(name, "htm")    ? "html"
                                                                  : name);
    for (int k = 0; report_format_at(k); k++)
        if (lookup_matches(&search, report_format_at(k)->name))
            return report_format_at(k);
    lookup_explain(&search, "format", why);
    return NULL;
}
