/* Draws sorted into bins of known probability. The statistical tests see only the bins, which keeps
 * every statistic bounded, and so its false alarms too. */
#ifndef TOOL_BINS_H
#define TOOL_BINS_H

#include "verify/samplers/distribution.h"

enum { MAX_BINS = 128, GUIDE_CELLS = 4096 };

/* Bin k holds the draws in (edges[k], edges[k + 1]]. The outer edges are infinite. */
typedef struct bins {
    int count;
    bool whole;
    double edges[MAX_BINS + 1];
    chance below[MAX_BINS + 1]; /* P(draw <= edge) */
    /* The first bin that reaches into each of many equal cells between the inner edges. */
    uint8_t guide[GUIDE_CELLS];
    double guide_from, guide_to, cells_per_unit;
} bins;

/* A bin for each value if there are few; else 64 of equal chance, with both ends cut finer. */
void bins_make(bins *self, const distribution *of);
void bins_assign(const bins *self, const double *values, int64_t count, uint8_t *labels);

/* Of bins `first` to `end` - 1 together. */
static inline chance bins_chance(const bins *self, int first, int end) {
    const double least = self->below[end].least - self->below[first].most;
    return (chance){least > 0 ? least : 0, self->below[end].most - self->below[first].least};
}

/* -ln of the likeliest bin's chance: a given run of n labels has a chance below e^(-n * this). */
double bins_min_entropy(const bins *self);

/* The bins of a series of draws, in order. */
typedef struct sample {
    const bins *bins;
    const uint8_t *labels;
    int64_t count;
} sample;

#endif
