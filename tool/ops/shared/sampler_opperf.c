/* A sampler's inputs, as the output of MXNet's opperf shows them. */
#include <math.h>
#include <string.h>

#include "model/case.h"
#include "ops/shared/sampler.h"

static void put(json_t *inputs, const bench_case *c, const char *name) {
    json_object_set(inputs, name, json_object_get(c->params, name));
}

/* The original shows all the scalar arguments or none. An id leaves out the defaults. */
static void put_scalars(json_t *inputs, const bench_case *c) {
    const sampler *of = sampler_of(c);
    bool shown = of->opperf_shows_defaults;
    for (int k = 0; k < of->arguments; k++)
        shown |= strstr(c->id, text_short("/%s=", sampler_argument(c, k)).text) != NULL;
    for (int k = 0; shown && k < of->arguments; k++)
        put(inputs, c, sampler_argument(c, k));
}

static json_t *as_counts(const bench_case *c, const char *name) {
    double values[OM_MAX_RANK];
    const int count = case_reals(c, name, values);
    json_t *list = json_array();
    for (const double *value = values; value < values + count; value++)
        json_array_append_new(list, *value == rint(*value) && fabs(*value) < 0x1p53
                                        ? json_integer((json_int_t)*value)
                                        : json_real(*value));
    return list;
}

/* A second list comes after the dtype, with the other parameters of the id. */
json_t *sampler_opperf_inputs(const bench_case *c) {
    json_t *inputs = json_object();
    const char *first = sampler_argument(c, 0);
    if (!sampler_has_rows(c))
        put_scalars(inputs, c);
    else if (sampler_of(c)->opperf_counts_first)
        json_object_set_new(inputs, first, as_counts(c, first));
    else
        put(inputs, c, first);
    put(inputs, c, "shape");
    put(inputs, c, "dtype");
    return inputs;
}
