/* The columns of PyTorch's spectral_ops_fuzz_test.py, for the Fourier transforms that are ok. The
 * original has no column for the backend, so one is added at the end if there are several. The
 * columns include default values, so each case is parsed with its operator's definition. */
#include <math.h>
#include <string.h>

#include "model/case.h"
#include "report/formats/escape.h"
#include "upstream/formats.h"

/* Checked before a case is parsed, which can be costly for other operators. */
static bool is_spectral(const op_def *op) {
    return op && op->upstream.spectral_name;
}

static void put_joined(const int64_t *values, int count, const char *between, FILE *to) {
    for (int k = 0; k < count; k++)
        fprintf(to, "%s%lld", k ? between : "", (long long)values[k]);
}

static void put_row(const result_row *row, const bench_case *c, FILE *to) {
    const om_tensor *input = &c->inputs[0].view;
    int64_t axes[OM_MAX_RANK];
    const int count = case_ints(c, "axes", axes);
    fprintf(to, "%s,", c->op->upstream.spectral_name(c));
    csv_put_text(row->device, to);
    fprintf(to, ",%d,%lld,", row->threads, (long long)om_tensor_elements(input));
    put_joined(input->shape, input->rank, "x", to);
    fprintf(to, ",%s,%s", case_has(c, "strides") ? "False" : "True",
            count == input->rank ? "None" : "");
    put_joined(axes, count == input->rank ? 0 : count, "-", to);
    const double times_ns[] = {row->mean_ns, row->median_ns, row->iqr_ns};
    for (int k = 0; k < COUNT_OF(times_ns); k++)
        fprintf(to, ",%s", isnan(times_ns[k]) ? "" : text_of_real(times_ns[k] / 1000).text);
}

static bool has_several_backends(const summary *of) {
    for (size_t k = 1; k < of->count; k++)
        if (strcmp(of->entries[0].first.backend, of->entries[k].first.backend) != 0)
            return true;
    return false;
}

void write_spectral_csv(const report *from, FILE *to) {
    const bool several = has_several_backends(&from->summary);
    fprintf(to,
            "benchmark,device,num_threads,numel,shape,contiguous,dim,mean (us),median (us),"
            "iqr (us)%s\n",
            several ? ",backend" : "");
    for (size_t place = 0; place < from->groups.row_count; place++) {
        result_row row = report_row(from, place);
        bench_case c = {0};
        fault unused;
        if (row_ok(&row) && is_spectral(op_find(row.op, &unused)) &&
            case_parse(&c, row.id, &unused) && is_spectral(c.op)) {
            put_row(&row, &c, to);
            fputs(several ? "," : "", to);
            csv_put_text(several ? row.backend : "", to);
            fputc('\n', to);
        }
        case_free(&c);
        row_free(&row);
    }
}
