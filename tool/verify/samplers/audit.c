#include "verify/samplers/audit.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "verify/samplers/frequency.h"
#include "verify/samplers/placement.h"

int64_t spread_step(int64_t count, int64_t limit) {
    int64_t step = WINDOW;
    while ((count + step - 1) / step * WINDOW > limit && step < count)
        step *= 2;
    return step;
}

static void check_repeats(const sample *drawn, int64_t step, double risk, verdict *result) {
    int64_t earlier, later;
    if (find_repeat(drawn, risk, &earlier, &later))
        verdict_fail(
            result, "the draws from number %" PRId64 " on repeat those from %" PRId64 " on",
            later / WINDOW * step + later % WINDOW, earlier / WINDOW * step + earlier % WINDOW);
}

/* What the later comparisons need. */
static void remember(audit *self, const pool *drawn, const sample *taken) {
    self->names[self->signed_pools] = drawn->name;
    signature_make(&self->signatures[self->signed_pools++], taken);
    self->digest = digest_labels(self->digest, taken->labels, taken->count);
    self->entropy += (double)taken->count * bins_min_entropy(taken->bins);
}

/* A distance between distribution functions that repeated blocks alone do not explain. */
static const double FAR_OFF = 0.25;

static void adopt_fault(verdict *into, const verdict *from) {
    if (from->wrong)
        verdict_fail(into, "%s", from->reason);
}

/* `among` is null for a pool on its own. */
static void check_pool(const pool *drawn, audit *among, verdict *result) {
    if (result->wrong || drawn->distribution->constant || drawn->count == 0)
        return;
    const int pools = among ? among->pools : 1;
    const int64_t limit = among ? MAX_TESTED_DRAWS / pools : MAX_TESTED_DRAWS / 2;
    const int64_t step = spread_step(drawn->count, limit);
    bins sorted_into;
    bins_make(&sorted_into, drawn->distribution);
    uint8_t *labels = zeroed((size_t)(drawn->count < limit ? drawn->count : limit), 1);
    sample taken = {&sorted_into, labels};
    run_finder runs = {drawn, RISK_PER_PLACEMENT / pools};
    verdict in_runs = {0};
    for (int64_t first = 0; first < drawn->count; first += step) {
        const int64_t count = window_at(first, drawn->count);
        static double values[WINDOW];
        drawn->read(drawn, first, count, values);
        bins_assign(&sorted_into, values, count, labels + taken.count);
        taken.count += count;
        check_runs(&runs, first, values, count, &in_runs);
    }

    verdict own = {0};
    const double risk = RISK_PER_KIND / pools;
    /* One fault upsets several tests, so their order decides which cause is named. */
    verdict in_frequencies = {.error = result->error};
    check_frequencies(&taken, risk, &in_frequencies);
    own.error = in_frequencies.error;
    if (in_frequencies.error > FAR_OFF)
        adopt_fault(&own, &in_frequencies);
    adopt_fault(&own, &in_runs);
    check_repeats(&taken, step, risk, &own);
    adopt_fault(&own, &in_frequencies);
    check_serial_correlation(&taken, risk, &own);
    check_ends(drawn, &sorted_into, RISK_PER_PLACEMENT / pools, &own);
    check_halves(drawn, &sorted_into, RISK_PER_PLACEMENT / pools, &own);
    result->error = own.error;
    if (own.wrong)
        verdict_fail(result, "%s%s%s", drawn->name.text, *drawn->name.text ? ": " : "", own.reason);
    if (among)
        remember(among, drawn, &taken);
    free(labels);
}

void audit_alone(const pool *drawn, verdict *result) {
    check_pool(drawn, NULL, result);
}

void audit_start(audit *self, int pools, verdict *result) {
    *self = (audit){result, pools, .signatures = zeroed((size_t)pools, sizeof(signature))};
}

typedef struct row_pool {
    pool base;
    const draws *all;
    int64_t row, period;
} row_pool;

static void read_rows(const pool *base, int64_t first, int64_t count, double *values) {
    const row_pool *self = (const row_pool *)base;
    draws_read_rows(self->all, self->row, self->period, first, count, values);
}

void audit_rows(audit *self, const draws *all, int64_t row, int64_t period,
                const distribution *of) {
    row_pool rows = {{of, draws_in_rows(all, row, period), read_rows}, all, row, period};
    const int64_t line = all->view->rank > 0 ? all->view->shape[all->view->rank - 1] : 0;
    rows.base.line = line <= all->length ? line : 0;
    if (row + period < all->rows && period > 1)
        rows.base.name = text_short("rows %" PRId64 ", %" PRId64 ", ...", row, row + period);
    else if (period > 1)
        rows.base.name = text_short("row %" PRId64, row);
    else if (all->origin != 0)
        rows.base.name = text_short("counting from low");
    check_pool(&rows.base, self, self->result);
}

void audit_finish(audit *self) {
    const int count = self->signed_pools;
    for (int later = 1; later < count; later++)
        for (int earlier = 0; earlier < later; earlier++) {
            const double correlation =
                signature_correlation(&self->signatures[earlier], &self->signatures[later],
                                      2 * RISK_PER_KIND / (count * (count - 1)));
            if (correlation != 0)
                verdict_fail(self->result, "%s and %s have a correlation of %.2g",
                             self->names[earlier].text, self->names[later].text, correlation);
        }
    if (self->digest == self->result->memo && self->entropy > -log(RISK_PER_KIND))
        verdict_fail(self->result, "it gave the same draws as in an earlier call");
    self->result->memo = self->digest;
    free(self->signatures);
}
