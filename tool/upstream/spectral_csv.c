/* The columns of PyTorch's spectral_ops_fuzz_test.py, for the Fourier transforms that were right.
 * That has no column for the backend, so one is added at the end where there are several. */
#include <string.h>

#include "model/case.h"
#include "report/analysis/report.h"

/* Null for any other operator. */
static const char *benchmark_of(const bench_case *c) {
    static const char *const names[][2] = {
        {"fftn", "fft_complex"}, {"ifftn", "ifft"}, {"rfftn", "rfft"}, {"irfftn", "irfft"}};
    const bool real = strncmp(json_text(c->params, "dtype"), "float", strlen("float")) == 0;
    for (int k = 0; k < COUNT_OF(names); k++)
        if (strcmp(c->op->name, names[k][0]) == 0)
            return k == 0 && real ? "fft_real" : names[k][1];
    return NULL;
}

static void put_joined(const int64_t *values, int count, const char *between, FILE *to) {
    for (int k = 0; k < count; k++)
        fprintf(to, "%s%lld", k ? between : "", (long long)values[k]);
}

static void put_row(const json_t *row, const bench_case *c, FILE *to) {
    const om_tensor *input = &c->inputs[0].view;
    int64_t axes[OM_MAX_RANK];
    const int count = case_ints(c, "axes", axes);
    fprintf(to, "%s,", benchmark_of(c));
    csv_put_text(json_text(row, "device"), to);
    fprintf(to, ",%.0f,%lld,", json_number(row, "threads"), (long long)om_tensor_elements(input));
    put_joined(input->shape, input->rank, "x", to);
    fprintf(to, ",%s,%s", case_has(c, "strides") ? "False" : "True",
            count == input->rank ? "None" : "");
    put_joined(axes, count == input->rank ? 0 : count, "-", to);
    for (const char *const *key = NAMES("mean_ns", "median_ns", "iqr_ns"); *key; key++) {
        const bool known = json_is_number(json_object_get(row, *key));
        fprintf(to, ",%s", known ? text_of_real(json_number(row, *key) / 1000).text : "");
    }
}

static bool has_several_backends(const report *from) {
    const char *first = json_text(json_array_get(from->summary, 0), "backend");
    for (size_t k = 1; k < json_array_size(from->summary); k++)
        if (strcmp(first, json_text(json_array_get(from->summary, k), "backend")) != 0)
            return true;
    return false;
}

void write_spectral_csv(const report *from, FILE *to) {
    const bool several = has_several_backends(from);
    fprintf(to,
            "benchmark,device,num_threads,numel,shape,contiguous,dim,mean (us),median (us),"
            "iqr (us)%s\n",
            several ? ",backend" : "");
    for (size_t k = 0, row_index; k < from->groups.count; k++) {
        json_t *group = report_group(from, k), *row;
        bench_case c;
        fault unused;
        const bool wanted = case_parse(&c, json_text(json_array_get(group, 0), "case"), &unused) &&
                            benchmark_of(&c);
        json_array_foreach (group, row_index, row) {
            if (!wanted || !row_is_ok(row))
                continue;
            put_row(row, &c, to);
            fputs(several ? "," : "", to);
            csv_put_text(several ? json_text(row, "backend") : "", to);
            fputc('\n', to);
        }
        case_free(&c);
        json_decref(group);
    }
}
