/* What the grouping of a cumulative sum's additions must not change. */
#include <math.h>
#include <stdlib.h>

#include "twins.h"

/* Summed along the middle axis. */
static const int64_t SHAPES[][3] = {
    {200, 32, 1},          /* short lines */
    {5, 128, 1},           /* the longest of those */
    {5, 1100, 1},          /* several warps */
    {5, 4096 * 2 + 9, 1},  /* several blocks */
    {1, 4096 * 33 + 9, 1}, /* two levels of totals */
    {1, 40, 130},          /* columns */
    {1, 3000, 5},          /* columns that are cut into parts */
};

typedef struct line {
    om_dtype dtype;
    int64_t index, length;
    double *terms, *sums;
} line;

static double rounded(om_dtype dtype, double value) {
    double element;
    check_write(dtype, &element, value);
    return check_read(dtype, &element);
}

static void scan_lines(check_rng *rng, om_dtype dtype, const int64_t *shape,
                       void (*fill)(check_rng *, const line *), void (*check)(const line *)) {
    const int64_t length = shape[1], lanes = shape[2], count = shape[0] * length * lanes;
    double *terms = malloc(2 * (size_t)count * sizeof *terms), *sums = terms + count;
    twin x = twin_new(rng, dtype, 3, shape, CHECK_DENSE);
    for (int64_t k = 0; k < count / length; k++)
        fill(rng, &(line){dtype, k, length, terms + k * length, NULL});
    for (int scanned = 0; scanned < 2; scanned++) {
        for (int64_t k = 0; k < count; k++) {
            const int64_t index = k / length;
            char *element = (char *)x.host.view.data +
                            ((index / lanes * length + k % length) * lanes + index % lanes) *
                                (int64_t)om_dtype_size(dtype);
            if (scanned)
                sums[k] = check_read(dtype, element);
            else
                check_write(dtype, element, terms[k] = rounded(dtype, terms[k]));
        }
        twin_upload(&x);
        if (!scanned) {
            check_ok(om_cumsum(&x.gpu, &x.gpu, 1, 0));
            check_ok(om_cuda_copy(0, x.start, x.memory, x.bytes));
        }
    }
    twin_count_differences(&x, 0, 0); /* frees it */
    for (int64_t k = 0; k < count / length; k++)
        check(&(line){dtype, k, length, terms + k * length, sums + k * length});
    free(terms);
}

static void scan_all(void (*fill)(check_rng *, const line *), void (*check)(const line *)) {
    static const om_dtype dtypes[] = {OM_FLOAT32, OM_FLOAT64, OM_BFLOAT16, OM_FLOAT16};
    check_rng rng = {3};
    for (size_t type = 0; type < sizeof dtypes / sizeof *dtypes; type++)
        for (size_t k = 0; k < sizeof SHAPES / sizeof *SHAPES; k++)
            scan_lines(&rng, dtypes[type], SHAPES[k], fill, check);
}

/* A pair starts at every fifth place, so five lines have one at every place. */
static void fill_pairs(check_rng *rng, const line *self) {
    const double large = self->dtype == OM_FLOAT16 ? 6e4 : 1e20;
    for (int64_t k = 0; k < self->length; k++)
        self->terms[k] = (double)check_between(rng, -3, 3);
    for (int64_t k = (self->index + 3) % 5; k + 1 < self->length; k += 5)
        self->terms[k] = large, self->terms[k + 1] = -large;
}

static void fill_non_finite(check_rng *rng, const line *self) {
    static const double special[] = {INFINITY, -INFINITY, INFINITY, NAN};
    for (int64_t k = 0; k < self->length; k++)
        self->terms[k] = (double)check_between(rng, -3, 3);
    for (int k = 0; k < 2; k++)
        self->terms[check_between(rng, 0, self->length - 1)] = special[check_between(rng, 0, 3)];
}

static void check_exact(const line *self) {
    double small = 0, large = 0;
    for (int64_t k = 0; k < self->length; k++) {
        *(fabs(self->terms[k]) <= 3 ? &small : &large) += self->terms[k];
        const double expected = rounded(self->dtype, large + small);
        if (self->sums[k] != expected && !(isnan(self->sums[k]) && isnan(expected)))
            fail_msg("sum %d of %d is %g, not %g", (int)k, (int)self->length, self->sums[k],
                     expected);
    }
}

/* softmax(20 * randn), with zeros in every other line. */
static void fill_softmax(check_rng *rng, const line *self) {
    double total = 0;
    for (int64_t k = 0; k < self->length; k++) {
        const double radius = sqrt(-2 * log(1 - check_uniform(rng)));
        total += self->terms[k] = exp(20 * radius * cos(2 * M_PI * check_uniform(rng)));
    }
    for (int64_t k = 0; k < self->length; k++)
        self->terms[k] *= self->index % 2 && check_between(rng, 0, 1) ? 0 : 1 / total;
}

/* What a rare softmax has by chance: a sum halfway between two numbers of the dtype, and then
 * terms that float64 drops one by one but keeps in pairs. */
static void fill_ties(check_rng *rng, const line *self) {
    for (int64_t k = 0; k < self->length; k++)
        self->terms[k] = check_between(rng, 0, self->length) < 8 ? 0x1.8p-54 : 0;
    self->terms[0] = 1;
    self->terms[1] = self->dtype == OM_FLOAT32 ? 0x1p-24 : self->dtype == OM_BFLOAT16 ? 0x1p-8 : 0;
}

static void check_monotone(const line *self) {
    for (int64_t k = 1; k < self->length; k++) {
        const double step = self->sums[k] - self->sums[k - 1];
        if (!(self->terms[k] == 0 ? step == 0 : step >= 0))
            fail_msg("sum %d of %d moves by %g over a term of %g", (int)k, (int)self->length, step,
                     self->terms[k]);
    }
}

static void sums_keep_the_neighbours_of_a_pair_that_cancels(void **state) {
    (void)state;
    scan_all(fill_pairs, check_exact);
}

static void sums_spread_infinities_and_nans_in_order(void **state) {
    (void)state;
    scan_all(fill_non_finite, check_exact);
}

static void sums_of_a_softmax_are_monotone(void **state) {
    (void)state;
    scan_all(fill_softmax, check_monotone);
}

static void sums_near_a_tie_are_monotone(void **state) {
    (void)state;
    scan_all(fill_ties, check_monotone);
}

const struct CMUnitTest sum_tests[] = {
    cmocka_unit_test(sums_keep_the_neighbours_of_a_pair_that_cancels),
    cmocka_unit_test(sums_spread_infinities_and_nans_in_order),
    cmocka_unit_test(sums_of_a_softmax_are_monotone),
    cmocka_unit_test(sums_near_a_tie_are_monotone),
    {0}};
