/* The ratios of new time to base time that the passes of a live comparison have observed.
 *
 * Every pass has new workers, but those that are forked from the same servers share the addresses
 * of their code, and with them a bias. Such passes form a generation. A pass whose workers are new
 * programs is a generation of its own. docs/internals/comparing.md derives the interval. */
#ifndef TOOL_COMPARE_OBSERVATIONS_H
#define TOOL_COMPARE_OBSERVATIONS_H

#include "base/stats.h"

typedef struct occasion {
    int pass, generation; /* neither ever decreases */
} occasion;

typedef struct observations {
    double *values;
    occasion *when;
    size_t count;
} observations;

void observations_add(observations *to, double ratio, occasion when);
void observations_free(observations *all);

size_t observations_generations(const observations *all);
/* The number of observations from that generation, which must be the latest or a new one. */
size_t observations_in(const observations *all, int generation);

/* The median, with an interval that may be looked at after every pass. The chance that it ever
 * misses is about `risk` at most. Its ends are NaN until there are enough passes and generations.
 */
estimate observations_median(const observations *all, double risk);
/* The fewest generations for which that interval exists. */
size_t observations_fewest_generations(double risk);

/* The standard deviation of a generation's bias, in log ratio. */
double observations_bias(const observations *all);

#endif
