/* The variants of a sampler. */
#include <inttypes.h>
#include <math.h>

#include "model/case.h"
#include "ops/shared/draw_count.h"
#include "ops/shared/sampler.h"
#include "verify/samplers/fit.h"
#include "verify/samplers/precision.h"

/* From 0 for equal numbers to 1 for opposite signs. One of them must not be 0. */
static double relative_distance(double a, double b) {
    return fabs(a - b) / (fabs(a) + fabs(b));
}

/* An argument of the first row. */
static double own_argument(const bench_case *c, int argument) {
    double values[OM_MAX_RANK];
    if (!sampler_has_rows(c))
        return case_real(c, sampler_argument(c, argument));
    case_reals(c, sampler_argument(c, argument), values);
    return values[0];
}

/* The set that is farthest from the case's own arguments. A set's distance is that of its nearest
 * argument. */
static int farthest_set(const bench_case *c) {
    const sampler *of = sampler_of(c);
    int best = 0;
    double distances[OTHER_SETS];
    for (int set = 0; set < OTHER_SETS; set++) {
        distances[set] = 1;
        for (int k = 0; k < of->arguments; k++)
            distances[set] =
                fmin(distances[set], relative_distance(of->sets[set][k], own_argument(c, k)));
        best = distances[set] > distances[best] ? set : best;
    }
    return best;
}

/* Such as "/mu=-3,5/sigma=0.25,3": `period` sets, from the farthest one on. */
static fault other_arguments(const bench_case *c, int period) {
    const sampler *of = sampler_of(c);
    const int first = farthest_set(c);
    fault changes = {0};
    for (int k = 0; k < of->arguments; k++) {
        fault_set(&changes, "%s/%s=", changes.text, sampler_argument(c, k));
        for (int row = 0; row < period; row++)
            fault_set(&changes, "%s%s%g", changes.text, row ? "," : "",
                      of->sets[(first + row) % OTHER_SETS][k]);
    }
    return changes;
}

/* One variant is at least as large as the case, and its arguments differ from row to row. The
 * regimes have just enough draws to be judged, whatever the size of the case. */
void sampler_add_variants(const bench_case *c, variant_list *list) {
    const sampler *of = sampler_of(c);
    const int64_t rows = sampler_has_rows(c) ? c->outputs[0].view.shape[0] : 1;
    const int period = rows < OTHER_SETS ? (int)rows : OTHER_SETS;
    const bool whole = !of->distribution_of ||
                       of->distribution_of(OM_FLOAT64, of->sets[0][0], of->sets[0][1]).whole;
    const int64_t for_precision = whole ? 0 : period * precision_draws(case_dtype(c, "dtype"));
    const int64_t wanted = for_precision > ENOUGH_DRAWS ? for_precision : ENOUGH_DRAWS;
    const bool is_small = c->outputs[0].span < wanted;
    variants_add(list, "%s%s%s%s", other_arguments(c, period).text,
                 rows > 1 ? text_short("/rows=%" PRId64, rows).text : "", is_small ? "/shape=" : "",
                 is_small ? shape_for_draws(c, rows, wanted).text : "");
    variants_set_base(list, "%s%s/shape=%s", other_arguments(c, 1).text,
                      rows > 1 ? text_short("/rows=%d", period).text : "",
                      shape_for_draws(c, period, ENOUGH_DRAWS).text);
}
