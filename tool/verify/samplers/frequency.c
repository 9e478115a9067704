#include "verify/samplers/frequency.h"

#include <inttypes.h>
#include <math.h>

#include "verify/expect.h"

/* A surprise s means that a result so far out has a chance below e^-s. This one is that of `hits`
 * in `trials`; it is cut to 0 where it is plainly below `cutoff`. */
static double count_surprise(int64_t hits, int64_t trials, chance of_hit, double cutoff) {
    const double n = (double)trials, share = (double)hits / n;
    const double p = share < of_hit.least  ? of_hit.least
                     : share > of_hit.most ? of_hit.most
                                           : share;
    if (n * (share - p) * (share - p) <= cutoff * p * (1 - p))
        return 0;
    return n * ((hits > 0 ? share * log(share / p) : 0) +
                (hits < trials ? (1 - share) * log((1 - share) / (1 - p)) : 0));
}

static double middle_of(chance range) {
    return (range.least + range.most) / 2;
}

/* Speaks of the range or of the rest, whichever should hold fewer draws. */
static void explain_range(const bins *of, const int64_t *below, int first, int end,
                          verdict *result) {
    const int64_t total = below[of->count], hits = below[end] - below[first];
    const double share = middle_of(of->below[end]) - middle_of(of->below[first]);
    const double low = of->edges[first], high = of->edges[end];
    const bool inside = share <= 0.5;
    const int digits = digits_to_tell_apart(of->edges[of->count / 2], of->edges[of->count / 2 + 1]);
    fault range;
    if (first == 0 || end == of->count)
        fault_set(&range, "%s %.*g", (first == 0) == inside ? "at most" : "above", digits,
                  first == 0 ? high : low);
    else if (of->whole && high == low + 1)
        fault_set(&range, "%s %.0f", inside ? "equal to" : "other than", high);
    else
        fault_set(&range, "%s (%.*g, %.*g]", inside ? "in" : "outside", digits, low, digits, high);
    verdict_fail(result, "%" PRId64 " of %" PRId64 " draws are %s, but about %.0f should be",
                 inside ? hits : total - hits, total, range.text,
                 (double)total * (inside ? share : 1 - share));
}

static void check_ranges(const bins *of, const int64_t *below, double risk, verdict *result) {
    const int64_t total = below[of->count];
    double worst = log(of->count * (of->count + 1) / risk);
    int worst_first = 0, worst_end = 0;
    for (int end = 1; end <= of->count; end++) {
        const double share = (double)below[end] / (double)total;
        result->error =
            fmax(result->error, fmax(share - of->below[end].most, of->below[end].least - share));
        for (int first = 0; first < end; first++) {
            const double surprise = count_surprise(below[end] - below[first], total,
                                                   bins_chance(of, first, end), worst);
            if (surprise > worst) {
                worst = surprise;
                worst_first = first;
                worst_end = end;
            }
        }
    }
    if (worst_end > 0)
        explain_range(of, below, worst_first, worst_end, result);
}

/* The mean of a score for each bin, summed by parts so that each edge can take the chance that
 * makes it largest (`lean` 1) or the one in the middle (`lean` 0). */
static double expected_score(const bins *of, const double *scores, double lean) {
    double mean = scores[of->count - 1];
    for (int k = 1; k < of->count; k++) {
        const double step = scores[k] - scores[k - 1];
        mean += lean * fabs(step) * (of->below[k].most - of->below[k].least) / 2 -
                step * middle_of(of->below[k]);
    }
    return mean;
}

/* Shifts and scales scores to mean 0 and variance 1. */
static void standardise(const bins *of, double *scores) {
    const double mean = expected_score(of, scores, 0);
    double squares[MAX_BINS] = {0};
    for (int k = 0; k < of->count; k++) {
        scores[k] -= mean;
        squares[k] = scores[k] * scores[k];
    }
    const double deviation = sqrt(expected_score(of, squares, 0));
    for (int k = 0; k < of->count; k++)
        scores[k] /= deviation;
}

static double drawn_score(const bins *of, const int64_t *below, const double *scores) {
    double sum = 0;
    for (int k = 0; k < of->count; k++)
        sum += scores[k] * (double)(below[k + 1] - below[k]);
    return sum / (double)below[of->count];
}

/* Chernoff's bound holds for any tilt; the best is near `drawn` or, with a long tail, below it. */
static bool is_surprising(const bins *of, const double *scores, double drawn, double draws,
                          double threshold) {
    double tilt = drawn;
    while (isfinite(tilt) && draws * tilt * drawn > threshold) {
        double weights[MAX_BINS] = {0};
        for (int k = 0; k < of->count; k++)
            weights[k] = expm1(tilt * scores[k]);
        if (draws * (tilt * drawn - log1p(expected_score(of, weights, 1))) > threshold)
            return true;
        tilt *= 0.8;
    }
    return false;
}

/* Each bin's middle, on a scale on which squares neither overflow nor vanish. */
static void place_bins(const bins *of, double *places) {
    const double first = of->edges[1], last = of->edges[of->count - 1];
    const double step = of->whole ? 1 : 0;
    for (int k = 0; k < of->count; k++) {
        const double low = k > 0 ? of->edges[k] - first + step : 0;
        const double high = k + 1 < of->count ? of->edges[k + 1] - first : low;
        places[k] = (low / 2 + high / 2) / (last - first + step);
    }
}

static void check_moments(const bins *of, const int64_t *below, double risk, verdict *result) {
    /* Two bins have nothing to add to their counts. */
    if (of->count < 3)
        return;
    const double draws = (double)below[of->count], threshold = log(4 / risk);
    double places[MAX_BINS] = {0}, squares[MAX_BINS] = {0};
    place_bins(of, places);
    standardise(of, places);
    for (int k = 0; k < of->count; k++)
        squares[k] = places[k] * places[k];
    const double mean = drawn_score(of, below, places);
    const double excess = drawn_score(of, below, squares) - 1;
    standardise(of, squares);
    if (is_surprising(of, places, mean, draws, threshold))
        verdict_fail(result, "the mean of %.0f draws is %.2g standard deviations too %s", draws,
                     fabs(mean), mean > 0 ? "high" : "low");
    if (is_surprising(of, squares, drawn_score(of, below, squares), draws, threshold))
        verdict_fail(result, "the variance of %.0f draws is %.2g%% too %s", draws,
                     100 * fabs(excess), excess > 0 ? "high" : "low");
}

void check_frequencies(const sample *drawn, double risk, verdict *result) {
    int64_t below[MAX_BINS + 1] = {0};
    for (int64_t k = 0; k < drawn->count; k++)
        below[drawn->labels[k] + 1]++;
    for (int k = 0; k < MAX_BINS; k++)
        below[k + 1] += below[k];
    check_ranges(drawn->bins, below, risk / 2, result);
    check_moments(drawn->bins, below, risk / 2, result);
}

void check_residues(const int64_t *counts, uint64_t range, double risk, verdict *result) {
    static const unsigned moduli[] = {2, 3, 5, 16};
    const double threshold = log(2 * (2 + 3 + 5 + 16) / risk);
    for (const unsigned *modulus = moduli; modulus < moduli + COUNT_OF(moduli); modulus++)
        for (unsigned residue = 0; residue < *modulus; residue++) {
            int64_t hits = 0, total = 0;
            for (unsigned k = 0; k < RESIDUES; k++) {
                hits += k % *modulus == residue ? counts[k] : 0;
                total += counts[k];
            }
            const uint64_t members = range / *modulus + (residue < range % *modulus);
            const double p = (double)members / (double)range;
            if (count_surprise(hits, total, (chance){p, p}, threshold) > threshold)
                verdict_fail(result,
                             "%" PRId64 " of %" PRId64
                             " draws are low + %u modulo %u, but about %.0f should be",
                             hits, total, residue, *modulus, p * (double)total);
        }
}
