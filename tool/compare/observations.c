#include "compare/observations.h"

#include <math.h>
#include <stdlib.h>

#include "base/fault.h"

/* A bias about as large as the noise often goes unseen in a few generations, so only this share of
 * the noise is accepted as a cause of their spread. And the spread is looked at after each of them,
 * so each look gets only this share of the risk. Both are from simulations. */
static const double NOISE_SHARE = 0.5, RISK_SHARE = 0.2;

void observations_add(observations *to, double ratio, occasion when) {
    size_t count = to->count;
    *APPEND(to->values, count) = ratio;
    *APPEND(to->when, to->count) = when;
}

void observations_free(observations *all) {
    free(all->values);
    free(all->when);
    *all = (observations){0};
}

static size_t end_of_generation(const observations *all, size_t first) {
    size_t end = first;
    while (end < all->count && all->when[end].generation == all->when[first].generation)
        end++;
    return end;
}

size_t observations_generations(const observations *all) {
    size_t count = 0;
    for (size_t first = 0; first < all->count; first = end_of_generation(all, first))
        count++;
    return count;
}

size_t observations_in(const observations *all, int generation) {
    size_t count = 0;
    while (count < all->count && all->when[all->count - 1 - count].generation == generation)
        count++;
    return count;
}

/* If a side has two speeds, and each generation draws one for each side, the generations agree on
 * the same false ratio with a chance of up to 1/4 each. Their spread would then show nothing. */
size_t observations_fewest_generations(double risk) {
    return (size_t)ceil(log(risk) / log(0.25));
}

/* The variance of a log ratio within a generation, from the median step between neighbours. That
 * step is 0.954 standard deviations if the noise is normal. */
static double variance_within(const observations *all) {
    double *steps = zeroed(all->count, sizeof *steps);
    size_t count = 0;
    for (size_t k = 1; k < all->count; k++)
        if (all->when[k].generation == all->when[k - 1].generation)
            steps[count++] = fabs(log(all->values[k] / all->values[k - 1]));
    const double deviation = stats_median(steps, count) / 0.954;
    free(steps);
    return deviation * deviation;
}

/* The number of ordered pairs of observations that share a generation: sum n (n - 1). */
static double shared_pairs(const observations *all) {
    double pairs = 0;
    for (size_t first = 0, end; first < all->count; first = end) {
        end = end_of_generation(all, first);
        pairs += (double)(end - first) * (double)(end - first - 1);
    }
    return pairs;
}

/* A one-way analysis of variance, on the generations' medians. With G generations of n observations
 * each, N in all, and the noise s^2 within them:
 *
 *     bias^2 = (sum n (median - mean)^2 / (G - 1) - m) / ((N - sum n^2 / N) / (G - 1))
 *
 * where m = NOISE_SHARE * pi / 2 * s^2 is the part that the noise explains.
 * A median is kept within the middle 90% of all observations, or else one disturbed generation
 * would outweigh any number of others. */
double observations_bias(const observations *all) {
    const double total = (double)all->count, pairs = shared_pairs(all);
    const double degrees = (double)observations_generations(all) - 1;
    if (pairs == 0 || degrees == 0)
        return 0;
    double *sorted = stats_sorted(all->values, all->count);
    const double least = stats_quantile(sorted, all->count, 0.05);
    const double most = stats_quantile(sorted, all->count, 0.95);
    free(sorted);
    double sum = 0, squares = 0;
    for (size_t first = 0, end; first < all->count; first = end) {
        end = end_of_generation(all, first);
        const double median = stats_median(all->values + first, end - first);
        const double kept = log(fmin(fmax(median, least), most));
        sum += (double)(end - first) * kept;
        squares += (double)(end - first) * kept * kept;
    }
    const double excess =
        squares - sum * sum / total - degrees * NOISE_SHARE * M_PI_2 * variance_within(all);
    return sqrt(fmax(excess, 0) / (total - 1 - pairs / total));
}

/* The sign test takes the observations for independent. Those that share a bias add
 * bias^2 * pairs / N^2 to the variance, and since the bias is estimated from few generations, that
 * part gets Student's factor. */
estimate observations_median(const observations *all, double risk) {
    const estimate plain = stats_running_median(all->values, all->count, risk);
    const size_t generations = observations_generations(all);
    if (isnan(plain.low) || generations < observations_fewest_generations(risk))
        return (estimate){plain.value, NAN, NAN};
    const double shared = observations_bias(all) * sqrt(shared_pairs(all)) / (double)all->count;
    if (shared == 0)
        return plain;
    const double margin = stats_student_bound(generations - 1, RISK_SHARE * risk) * shared;
    return (estimate){plain.value, plain.value / exp(hypot(log(plain.value / plain.low), margin)),
                      plain.value * exp(hypot(log(plain.high / plain.value), margin))};
}
