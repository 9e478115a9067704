#include "verify/samplers/bins.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BODY_BINS = 64, TAIL_EDGES = (MAX_BINS - BODY_BINS) / 2, MAX_HALVINGS = 200 };

/* The share of draws below edge k. Each step into a tail divides what is left by sqrt(2). */
static double target_share(int edge) {
    if (edge > MAX_BINS / 2)
        return 1 - target_share(MAX_BINS - edge);
    return edge > TAIL_EDGES ? (double)(edge - TAIL_EDGES) / BODY_BINS
                             : exp2((edge - TAIL_EDGES - 1) / 2.0) / BODY_BINS;
}

/* Geometric for positive ranges, because a gamma distribution can span hundreds of orders of
 * magnitude. */
static double midway(double low, double high, bool whole) {
    const double floored = fmax(low, whole ? 1 : DBL_MIN);
    const double middle =
        low >= 0 && high > 16 * floored ? sqrt(floored) * sqrt(high) : low / 2 + high / 2;
    return whole ? floor(middle) : middle;
}

/* A value above `low` with a share from `share` to `enough` at or below it, or else the least that
 * has more. Edges need not be exact: their chances are computed afterwards. */
static double find_edge(const distribution *of, double low, double share, double enough) {
    double high = of->highest;
    for (int halving = 0; halving < MAX_HALVINGS; halving++) {
        const double middle = midway(low, high, of->whole);
        if (middle <= low || middle >= high)
            break;
        const double below = distribution_below(of, middle);
        if (below >= share && below <= enough)
            return middle;
        *(below < share ? &low : &high) = middle;
    }
    return high;
}

static void add_edge(bins *self, const distribution *of, double edge) {
    self->edges[self->count] = edge;
    self->below[self->count++] = distribution_chance_below(of, edge);
}

static void add_quantiles(bins *self, const distribution *of) {
    double edge = of->whole ? of->lowest - 1 : of->lowest, reached = 0;
    for (int k = 1; k < MAX_BINS; k++) {
        const double share = target_share(k);
        if (share <= reached)
            continue;
        const double next = k + 1 < MAX_BINS ? target_share(k + 1) : 1;
        edge = find_edge(of, edge, share, share + (next - share) / 4);
        if (edge >= of->highest)
            return;
        add_edge(self, of, edge);
        reached = distribution_below(of, edge);
    }
}

static void add_each_value(bins *self, const distribution *of) {
    double value = rounded_up_to(of->dtype, of->lowest);
    while (value_after(of->dtype, value) <= of->highest) {
        add_edge(self, of, value);
        value = value_after(of->dtype, value);
    }
}

static inline int64_t cell_of(const bins *self, double value) {
    value = value > self->guide_from ? value : self->guide_from;
    value = value < self->guide_to ? value : self->guide_to;
    return (int64_t)((value - self->guide_from) * self->cells_per_unit);
}

static void make_guide(bins *self) {
    if (self->count == 1)
        return;
    self->guide_from = self->edges[1];
    self->guide_to = self->edges[self->count - 1] + self->whole;
    self->cells_per_unit = (GUIDE_CELLS - 1) / fmax(self->guide_to - self->guide_from, 1e-300);
    for (int label = 1; label < self->count; label++) {
        const int64_t after = cell_of(self, self->edges[label]) + 1;
        memset(self->guide + after, label, (size_t)(GUIDE_CELLS - after));
    }
}

void bins_make(bins *self, const distribution *of) {
    *self = (bins){.count = 1, .whole = of->whole, .edges = {-INFINITY}};
    if (of->whole && of->highest - of->lowest < MAX_BINS)
        for (int k = 0; k < (int)(of->highest - of->lowest); k++)
            add_edge(self, of, of->lowest + k);
    else if (of->narrow)
        add_each_value(self, of);
    else
        add_quantiles(self, of);
    for (int k = self->count; k <= MAX_BINS; k++) {
        self->edges[k] = INFINITY;
        self->below[k] = (chance){1, 1};
    }
    make_guide(self);
}

void bins_assign(const bins *self, const double *values, int64_t count, uint8_t *restrict labels) {
    for (int64_t k = 0; k < count; k++) {
        size_t label = self->guide[cell_of(self, values[k])];
        while (values[k] > self->edges[label + 1])
            label++;
        labels[k] = (uint8_t)label;
    }
}

double bins_min_entropy(const bins *self) {
    double likeliest = 0;
    for (int k = 0; k < self->count; k++)
        likeliest = fmax(likeliest, bins_chance(self, k, k + 1).most);
    return -log(likeliest);
}
