#include "upstream/opperf_inputs.h"

#include <math.h>

#include "model/case.h"
#include "results/case_id.h"

/* The original writes a scalar such as 5.0 as an integer. */
static json_t *whole_if_possible(json_t *value) {
    const double number = json_real_value(value);
    return json_is_real(value) && number == rint(number) && fabs(number) < 0x1p53
               ? json_integer((json_int_t)number)
               : json_incref(value);
}

/* For an operator that opperf lacks. As there, "data" is the input's shape. */
static json_t *usual_inputs(const bench_case *c, const json_t *in_id) {
    json_t *values = json_object_get(in_id, "data") ? json_object_get(c->params, "data") : NULL;
    return json_pack("{sO* sn sO*}", "data", json_object_get(c->params, "shape"), "shape",
                     "data_values", values);
}

/* First the inputs that the operator declares, in which a null hides a parameter. Then the other
 * parameters of the id. */
static json_t *inputs_of(const bench_case *c) {
    json_t *in_id = case_id_parameters(c->id), *shown = json_object(), *value;
    json_t *inputs =
        c->op->upstream.opperf_inputs ? c->op->upstream.opperf_inputs(c) : usual_inputs(c, in_id);
    const char *name;
    json_object_foreach (in_id, name, value)
        if (!json_object_get(inputs, name))
            json_object_set(inputs, name, json_object_get(c->params, name));
    json_object_foreach (inputs, name, value)
        if (!json_is_null(value))
            json_object_set_new(shown, name, whole_if_possible(value));
    json_decref(in_id);
    json_decref(inputs);
    return shown;
}

json_t *opperf_inputs(const char *id) {
    bench_case c;
    json_t *inputs = case_parse(&c, id, &(fault){0}) ? inputs_of(&c) : case_id_parameters(id);
    case_free(&c);
    return inputs;
}
