#include "upstream/opperf_inputs.h"

#include <math.h>
#include <string.h>

#include "model/case.h"
#include "results/case_id.h"

enum { FIRST_ARGUMENT = 2 /* of a sampler, after dtype and shape */ };

static json_t *whole_if_possible(json_t *value) {
    const double number = json_real_value(value);
    return json_is_real(value) && number == rint(number) && fabs(number) < 0x1p53
               ? json_integer((json_int_t)number)
               : json_incref(value);
}

/* The original writes scalars and counts of successes as integers, and other lists as floats. */
static void pass(json_t *inputs, const bench_case *c, const char *name) {
    json_t *value = json_object_get(c->params, name);
    if (!json_is_array(value) || strcmp(name, "k") != 0) {
        json_object_set_new(inputs, name, whole_if_possible(value));
        return;
    }
    json_t *list = json_array();
    for (size_t k = 0; k < json_array_size(value); k++)
        json_array_append_new(list, whole_if_possible(json_array_get(value, k)));
    json_object_set_new(inputs, name, list);
}

/* The original passes either all of a sampler's arguments or none. */
static void pass_scalars(json_t *inputs, const bench_case *c, const json_t *in_id) {
    const param_def *first = c->op->params + FIRST_ARGUMENT, *end = first;
    bool any = case_has(c, "k"); /* for this sampler, the original also lists the defaults */
    for (; end->name && strcmp(end->name, "out") != 0; end++)
        any |= json_object_get(in_id, end->name) != NULL;
    for (; any && first < end; first++)
        pass(inputs, c, first->name);
}

static json_t *grid_of(const bench_case *c) {
    const om_tensor *grid = &c->inputs[c->input_count - 1].view;
    json_t *shape = json_array();
    for (int k = 0; k < grid->rank; k++)
        json_array_append_new(shape, json_integer(grid->shape[k]));
    return shape;
}

/* First the inputs that the original has, and then any other parameters of the id. */
static json_t *inputs_of(const bench_case *c) {
    json_t *inputs = json_object(), *in_id = case_id_parameters(c->id);
    const bool scalars = text_starts_with(c->op->name, "random_");
    const bool sampler = scalars || text_starts_with(c->op->name, "sample_");
    const char *data = case_has(c, "probs") ? "probs" : sampler ? "" : "shape";
    json_object_set(inputs, "data", json_object_get(c->params, data));
    if (scalars)
        pass_scalars(inputs, c, in_id);
    else if (!*data)
        pass(inputs, c, c->op->params[FIRST_ARGUMENT].name);
    if (sampler) {
        pass(inputs, c, "shape");
        pass(inputs, c, "dtype");
    }
    const bool spatial = case_has(c, "align_corners"), samples_grid = case_has(c, "grid");
    if (samples_grid)
        json_object_set_new(inputs, "grid", grid_of(c));
    for (const param_def *param = c->op->params; param->name; param++) {
        const bool implied =
            strcmp(param->name, data) == 0 ||
            (spatial && strcmp(param->name, "dtype") == 0 && case_is(c, "dtype", "float32"));
        if (implied || !json_object_get(in_id, param->name))
            continue;
        if (samples_grid && strcmp(param->name, "grid") == 0)
            json_object_set(inputs, "grid_values", json_object_get(c->params, "grid"));
        else
            pass(inputs, c, param->name);
    }
    json_decref(in_id);
    return inputs;
}

json_t *opperf_inputs(const char *id) {
    bench_case c;
    json_t *inputs = case_parse(&c, id, &(fault){0}) ? inputs_of(&c) : case_id_parameters(id);
    case_free(&c);
    return inputs;
}
