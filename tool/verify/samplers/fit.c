#include "verify/samplers/fit.h"

#include <stdlib.h>

#include "model/elements.h"
#include "model/values.h"
#include "verify/samplers/audit.h"
#include "verify/samplers/frequency.h"
#include "verify/samplers/placement.h"
#include "verify/samplers/precision.h"

_Static_assert((int)OM_MAX_RANK <= (int)MAX_POOLS, "each entry of a list is a pool");

void fit_distributions(const draws *all, const distribution *distributions, int period,
                       verdict *result) {
    draws_check_support(all, distributions, period, result);
    audit pools;
    audit_start(&pools, period, result);
    for (int row = 0; row < period; row++)
        audit_rows(&pools, all, row, period, &distributions[row]);
    audit_finish(&pools);
    for (int row = 0; row < period; row++)
        check_precision(all, row, period, &distributions[row], RISK_PER_KIND / period, result);
    check_corners(all, distributions, period, RISK_PER_PLACEMENT, result);
}

void fit_integers(const draws *all, uint64_t range, verdict *result) {
    const distribution of = distribution_integers((double)range);
    fit_distributions(all, &of, 1, result);
    /* In a small range, each value has had a bin of its own. */
    if (result->wrong || range <= MAX_BINS || all->length == 0)
        return;
    int64_t counts[RESIDUES] = {0};
    const int64_t step = spread_step(all->length, MAX_TESTED_DRAWS);
    for (int64_t first = 0; first < all->length; first += step) {
        const int64_t count = window_at(first, all->length);
        static uint64_t offsets[WINDOW];
        draws_read_offsets(all, first, count, offsets);
        for (int64_t k = 0; k < count; k++)
            counts[offsets[k] % RESIDUES]++;
    }
    check_residues(counts, range, RISK_PER_KIND, result);
}

/* All rows as one pool: each draw becomes a random point of its class's stretch of [0, 1), which is
 * uniform whatever the row. This finds what rows too short for their own tests have in common. */
typedef struct quantile_pool {
    pool base;
    const draws *all;
    const om_tensor *probs;
    double *sums; /* a 0, then the running sums of a row */
    int64_t *summed_row;
    uint64_t seed;
} quantile_pool;

static int64_t classes_of(const om_tensor *probs) {
    return probs->shape[probs->rank - 1];
}

static void sum_row(const om_tensor *probs, int64_t row, double *sums) {
    const int64_t classes = classes_of(probs);
    elements_gather_reals(probs, row * classes, classes, sums + 1);
    for (int64_t k = 0; k < classes; k++)
        sums[k + 1] += sums[k];
    for (int64_t k = 1; k <= classes; k++)
        sums[k] /= sums[classes];
}

static void read_quantiles(const pool *base, int64_t first, int64_t count, double *values) {
    const quantile_pool *self = (const quantile_pool *)base;
    draws_read(self->all, first, count, values);
    int64_t row = first / self->all->length, column = first % self->all->length;
    for (int64_t k = 0; k < count; k++) {
        if (row != *self->summed_row)
            sum_row(self->probs, *self->summed_row = row, self->sums);
        const double *stretch = self->sums + (int64_t)values[k];
        values[k] =
            stretch[0] + (stretch[1] - stretch[0]) * uniform_at(self->seed, (uint64_t)(first + k));
        if (++column == self->all->length) {
            column = 0;
            row++;
        }
    }
}

void fit_classes(const draws *all, const om_tensor *probs, verdict *result) {
    const int64_t classes = classes_of(probs);
    double *sums = zeroed((size_t)classes + 1, sizeof *sums);
    const distribution of_row = distribution_classes(sums + 1, classes, probs->dtype);
    const int count = all->rows < MAX_POOLS ? (int)all->rows : MAX_POOLS;
    audit pools;
    audit_start(&pools, count, result);
    for (int k = 0; k < count; k++) {
        const int64_t row = count > 1 ? k * (all->rows - 1) / (count - 1) : 0;
        sum_row(probs, row, sums);
        audit_rows(&pools, all, row, all->rows, &of_row);
    }
    audit_finish(&pools);

    distribution of_quantiles = distribution_uniform(OM_FLOAT64, 0, 1);
    of_quantiles.slack = of_row.slack;
    const quantile_pool together = {
        {&of_quantiles, all->rows * all->length, read_quantiles, {"as quantiles of their rows"}},
        all,
        probs,
        sums,
        &(int64_t){-1},
        result->memo};
    if (all->rows > 1)
        audit_alone(&together.base, result);
    free(sums);
}
