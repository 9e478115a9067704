/* Probability distributions, with the leeway that a correct sampler needs when it writes a given
 * dtype. */
#ifndef TOOL_SAMPLERS_DISTRIBUTION_H
#define TOOL_SAMPLERS_DISTRIBUTION_H

#include <opmark/core.h>
#include <stdbool.h>

typedef struct distribution {
    /* P(X <= x), for lowest <= x < highest. */
    double (*below)(const struct distribution *self, double x);
    double a, b; /* its parameters */
    const double *sums;

    /* No draw lies outside these. An open tail ends where less than e^-70 of it is left. */
    double lowest, highest;
    bool whole, constant;
    om_dtype dtype; /* of the draws */

    /* A draw x may be off by rounding * (|origin| + |x - origin|) + underflow, unless it is a whole
     * number below `exact_below`. */
    double rounding, origin, underflow, exact_below;
    /* After that, P(X <= x) may be off by this much. */
    double slack;
    /* The most that (|origin| + |x - origin|) * density comes to; 0 for whole numbers. */
    double crowding;

    /* A uniform distribution over so few values of `dtype` that those allowances would hide any
     * flaw. The chances of its values follow from the correct ways to round instead. */
    bool narrow;
} distribution;

/* The parameters must be valid. */
distribution distribution_uniform(om_dtype dtype, double low, double high);
distribution distribution_normal(om_dtype dtype, double mean, double deviation);
distribution distribution_gamma(om_dtype dtype, double shape, double scale);
distribution distribution_poisson(om_dtype dtype, double mean);
/* Poisson with a mean that is drawn from Gamma(shape, scale): the negative binomial. */
distribution distribution_gamma_poisson(om_dtype dtype, double shape, double scale);
/* From 0 to count - 1, equally likely. */
distribution distribution_integers(double count);
/* `sums` are the running sums of the classes' probabilities, and must outlive the distribution. */
distribution distribution_classes(const double *sums, int64_t classes, om_dtype probs_dtype);

double distribution_below(const distribution *self, double x);

typedef struct chance {
    double least, most;
} chance;

/* The range of P(draw <= x) over correct samplers. */
chance distribution_chance_below(const distribution *self, double x);

/* The nearest value of a float dtype. */
double rounded_to(om_dtype dtype, double value);
/* The least that is no less than `value`, and the least that is greater. */
double rounded_up_to(om_dtype dtype, double value);
double value_after(om_dtype dtype, double value);

#endif
