#include "verify/samplers/placement.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "model/elements.h"
#include "model/values.h"
#include "verify/expect.h"
#include "verify/samplers/independence.h"
#include "verify/samplers/precision.h"

enum { END_DRAWS = 1024, END_LINES = 64, CORNERS = 4 };

/* -ln of the largest chance that a correct sampler has of drawing exactly x. */
static double value_surprise(const distribution *of, double x) {
    if (of->narrow || of->constant)
        return 0;
    const double lower = fmin(of->whole ? x - 1 : x, nextafter(x, -INFINITY));
    const double coarseness = of->whole ? 0 : precision_atom(of->dtype);
    return -log(fmin(distribution_chance_below(of, x).most -
                         distribution_chance_below(of, lower).least + coarseness,
                     1));
}

static double cached_surprise(run_finder *self, double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    const size_t slot = random_at(bits, 0) % CACHED_SURPRISES;
    if (self->cache[slot].surprise == 0 || self->cache[slot].value != x) {
        self->cache[slot].value = x;
        self->cache[slot].surprise = value_surprise(self->drawn->distribution, x);
    }
    return self->cache[slot].surprise;
}

/* A draw x is followed by n equal ones with the chance P(x)^n. Returns the length of the first run
 * that is too long for chance, and where it starts, or 0. */
static int64_t find_run(run_finder *self, const double *values, int64_t count, int64_t *start) {
    const double threshold = log((double)self->drawn->count / self->risk);
    for (int64_t k = 0; k + 2 < count; k++) {
        if (!((values[k] == values[k + 1]) & (values[k] == values[k + 2])))
            continue;
        int64_t length = 3;
        while (k + length < count && values[k + length] == values[k])
            length++;
        *start = k;
        if ((double)(length - 1) * cached_surprise(self, values[k]) > threshold)
            return length;
        k += length - 1;
    }
    return 0;
}

void check_runs(run_finder *self, int64_t first, const double *values, int64_t count,
                verdict *result) {
    int64_t start;
    const int64_t length = find_run(self, values, count, &start);
    if (length > 0)
        verdict_fail(result, "%" PRId64 " draws from number %" PRId64 " on are all %s", length,
                     first + start, text_of_real(values[start]).text);
}

/* The first n draws all lie in a range of bins of chance p with the chance p^n. The threshold
 * allows for every n and every range. */
static void check_end(const pool *drawn, const bins *of, const double *values, int64_t count,
                      const char *end, const char *things, double risk, verdict *result) {
    if (count == 0)
        return;
    run_finder runs = {drawn, risk / 2};
    int64_t start;
    const int64_t equal = find_run(&runs, values, count, &start);
    if (equal > 0)
        verdict_fail(result, "%" PRId64 " of the %s %" PRId64 " %s are %s", equal, end,
                     start + equal, things, text_of_real(values[start]).text);

    uint8_t labels[END_DRAWS];
    bins_assign(of, values, count, labels);
    const double threshold = log((double)count * of->count * (of->count + 1) / risk);
    int low = labels[0], high = labels[0];
    double surprise = 0;
    for (int64_t k = 0; k < count && !result->wrong; k++) {
        if (k == 0 || labels[k] < low || labels[k] > high) {
            low = labels[k] < low ? labels[k] : low;
            high = labels[k] > high ? labels[k] : high;
            surprise = -log(bins_chance(of, low, high + 1).most);
        }
        if ((double)(k + 1) * surprise > threshold)
            verdict_fail(result,
                         "the %s %" PRId64 " %s all lie in (%.4g, %.4g], which should hold only "
                         "%.2g%% of them",
                         end, k + 1, things, of->edges[low], of->edges[high + 1],
                         100 * exp(-surprise));
    }
}

static void reverse(double *values, int64_t count) {
    for (int64_t k = 0; k < count / 2; k++) {
        const double held = values[k];
        values[k] = values[count - 1 - k];
        values[count - 1 - k] = held;
    }
}

void check_ends(const pool *drawn, const bins *sorted_into, double risk, verdict *result) {
    double values[END_DRAWS];
    const int64_t count = smaller(drawn->count, END_DRAWS);
    drawn->read(drawn, 0, count, values);
    check_end(drawn, sorted_into, values, count, "first", "draws", risk / 4, result);
    drawn->read(drawn, drawn->count - count, count, values);
    reverse(values, count);
    check_end(drawn, sorted_into, values, count, "last", "draws", risk / 4, result);

    const int64_t lines = drawn->line > 1 ? smaller(drawn->count / drawn->line, END_LINES) : 0;
    for (int last = 0; last < 2; last++) {
        for (int64_t k = 0; k < lines; k++)
            drawn->read(drawn, k * drawn->line + last * (drawn->line - 1), 1, &values[k]);
        check_end(drawn, sorted_into, values, lines, "first",
                  last ? "draws of the last column" : "draws of the first column", risk / 4,
                  result);
    }
}

static void sign_stretch(signature *made, const pool *drawn, const bins *of, int64_t first,
                         int64_t count, bool backwards) {
    double values[END_DRAWS];
    uint8_t labels[END_DRAWS];
    drawn->read(drawn, first, count, values);
    if (backwards)
        reverse(values, count);
    bins_assign(of, values, count, labels);
    signature_make(made, &(sample){of, labels, count});
}

void check_halves(const pool *drawn, const bins *sorted_into, double risk, verdict *result) {
    const int64_t total = drawn->count, count = smaller(total / 2, END_DRAWS);
    if (count == 0)
        return;
    /* An odd count can be halved in two ways. */
    const int64_t starts[] = {total / 2, (total + 1) / 2, total - count};
    signature first, second;
    sign_stretch(&first, drawn, sorted_into, 0, count, false);
    double strongest = 0;
    bool mirrored = false;
    for (int k = 0; k < COUNT_OF(starts); k++) {
        const bool backwards = k == 2;
        sign_stretch(&second, drawn, sorted_into, starts[k], count, backwards);
        const double correlation = signature_correlation(&first, &second, risk / COUNT_OF(starts));
        if (fabs(correlation) > fabs(strongest)) {
            strongest = correlation;
            mirrored = backwards;
        }
    }
    if (strongest != 0)
        verdict_fail(result,
                     "the first half of the draws and the second%s have a correlation of %.2g",
                     mirrored ? ", read backwards," : "", strongest);
}

/* `kept` holds each corner's first value, and then the number of calls that have given it that
 * value, or -1 once a call has given it another. */
void check_corners(const draws *all, const distribution *distributions, int period, double risk,
                   verdict *result) {
    _Static_assert(COUNT_OF(result->kept) >= 2 * CORNERS, "a value and a count per corner");
    result->undecided = false;
    if (result->wrong || all->rows * all->length == 0)
        return;
    const double threshold = log(CORNERS / risk);
    for (int corner = 0; corner < CORNERS; corner++) {
        const int64_t row = corner / 2 * (all->rows - 1);
        const int64_t position = row * all->length + corner % 2 * (all->length - 1);
        double *first = &result->kept[corner], *calls = &result->kept[CORNERS + corner], value;
        draws_read(all, position, 1, &value);
        if (*calls == 0)
            *first = value;
        *calls = *calls >= 0 && value == *first ? *calls + 1 : -1;
        if (*calls < 0)
            continue;
        const double surprise = value_surprise(&distributions[row % period], value);
        if ((*calls - 1) * surprise > threshold)
            verdict_fail(result, "out%s had the same value in each of %.0f calls",
                         index_at(all->view, position).text, *calls);
        result->undecided |= (MOST_VARIANT_CALLS - 1) * surprise > threshold;
    }
}
