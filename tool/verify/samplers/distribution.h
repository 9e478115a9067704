/* Probability laws, with the leeway that a sound sampler needs when it writes a given dtype. */
#ifndef TOOL_SAMPLERS_DISTRIBUTION
#define TOOL_SAMPLERS_DISTRIBUTION

#include <opmark/core.h>
#include <stdbool.h>

typedef struct law {
    /* P(X <= x), for lowest <= x < highest. */
    double (*below)(const struct law *self, double x);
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

    /* A uniform law over so few values of `dtype` that those allowances would hide any flaw. The
     * chances of its values follow from the sound ways to round instead. */
    bool narrow;
} law;

/* The parameters must be valid. */
law law_uniform(om_dtype dtype, double low, double high);
law law_normal(om_dtype dtype, double mean, double deviation);
law law_gamma(om_dtype dtype, double shape, double scale);
law law_poisson(om_dtype dtype, double mean);
/* Poisson with a mean that is drawn from Gamma(shape, scale): the negative binomial. */
law law_gamma_poisson(om_dtype dtype, double shape, double scale);
/* From 0 to count - 1, equally likely. */
law law_integers(double count);
/* `sums` are the running sums of the classes' probabilities, and must outlive the law. */
law law_classes(const double *sums, int64_t classes, om_dtype probs_dtype);

double law_below(const law *self, double x);

typedef struct chance {
    double least, most;
} chance;

/* The range of P(draw <= x) over sound samplers. */
chance law_chance_below(const law *self, double x);

/* The nearest value of a float dtype. */
double rounded_to(om_dtype dtype, double value);
/* The least that is no less than `value`, and the least that is greater. */
double rounded_up_to(om_dtype dtype, double value);
double value_after(om_dtype dtype, double value);

#endif
