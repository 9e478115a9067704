#include "model/case.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "model/elements.h"

/* Far beyond any machine's memory, and small enough that sums of sizes cannot overflow. */
static const double MAX_TENSOR_BYTES = 0x1p50;

void case_start(bench_case *c, const op_def *op) {
    *c = (bench_case){.op = op, .params = json_object(), .elements = -1, .bytes = -1};
}

void case_free(bench_case *c) {
    json_decref(c->params);
    json_decref(c->variants);
    free(c->id);
    free(c->lost);
    c->params = c->variants = NULL;
    c->id = c->lost = NULL;
}

bool case_set(bench_case *c, const char *name, const char *text, fault *why) {
    const param_def *param = op_param(c->op, name, why);
    if (!param)
        return false;
    if (case_has(c, param->name))
        return REFUSE(why, "%s is given twice", param->name);
    return json_object_set_new(c->params, param->name, param_parse(param, text, why)) == 0;
}

/* A dtype is always shown, so that the ids of a suite line up and can be filtered by it. */
static bool is_left_out(const param_def *param, const json_t *value) {
    if (!value || !param->fallback || strcmp(param->name, "dtype") == 0)
        return !value;
    fault unused;
    json_t *fallback = param_parse(param, param->fallback, &unused);
    const bool same = json_equal(value, fallback);
    json_decref(fallback);
    return same;
}

static char *canonical_id(const bench_case *c) {
    char *id;
    size_t length;
    FILE *text = must(open_memstream(&id, &length));
    fputs(c->op->name, text);
    for (const param_def *param = c->op->params; param->name; param++) {
        const json_t *value = json_object_get(c->params, param->name);
        if (!is_left_out(param, value)) {
            fprintf(text, "/%s=", param->name);
            param_print(param, value, text);
        }
    }
    fclose(text);
    return must(id);
}

/* A broadcast input is read only once, and the gaps in a strided one are not asked for. */
static int64_t bytes_of_elements(const case_tensor *tensors, int count) {
    int64_t bytes = 0;
    for (const case_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        const int64_t elements = om_tensor_elements(&tensor->view);
        bytes += (elements < tensor->span ? elements : tensor->span) *
                 (int64_t)om_dtype_size(tensor->view.dtype);
    }
    return bytes;
}

bool case_finish(bench_case *c, fault *why) {
    for (const param_def *param = c->op->params; param->name; param++) {
        if (case_has(c, param->name) || param->optional)
            continue;
        if (!param->fallback)
            return REFUSE(why, "%s needs the parameter '%s'", c->op->name, param->name);
        if (!case_set(c, param->name, param->fallback, why))
            return false;
    }
    if (!c->op->describe(c, why))
        return false;
    if (c->elements < 0)
        c->elements = c->outputs[0].span;
    if (c->bytes < 0)
        c->bytes = bytes_of_elements(c->inputs, c->input_count) +
                   bytes_of_elements(c->outputs, c->output_count);
    c->id = canonical_id(c);
    return true;
}

static bool set_all(bench_case *c, const char *assignments, fault *why) {
    char *copy = must(strdup(assignments)), *rest = copy;
    bool ok = true;
    while (ok && rest) {
        char *value = text_trim(strsep(&rest, "/"));
        char *name = strsep(&value, "=");
        if (value)
            ok = case_set(c, text_trim(name), value, why);
        else if (*name)
            ok = REFUSE(why, "'%.80s' is not of the form name=value", name);
    }
    free(copy);
    return ok;
}

bool case_parse(bench_case *c, const char *id, fault *why) {
    const size_t name_length = strcspn(id, "/");
    char *name = must(strndup(id, name_length));
    case_start(c, op_find(text_trim(name), why));
    free(name);
    return c->op && set_all(c, id + name_length, why) && case_finish(c, why);
}

bool case_vary(bench_case *c, const bench_case *base, const op_def *op, const char *changes,
               fault *why) {
    case_start(c, op);
    if (!set_all(c, changes, why))
        return false;
    json_object_update_missing(c->params, base->params);
    return case_finish(c, why);
}

void case_add_variant(bench_case *c, const char *format, ...) {
    if (!c->variants)
        c->variants = json_array();
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(c->variants, json_vsprintf(format, arguments));
    va_end(arguments);
}

bool case_has(const bench_case *c, const char *name) {
    return json_object_get(c->params, name) != NULL;
}

int64_t case_int(const bench_case *c, const char *name) {
    return json_integer_value(json_object_get(c->params, name));
}

double case_real(const bench_case *c, const char *name) {
    return json_number(c->params, name);
}

bool case_bool(const bench_case *c, const char *name) {
    return json_flag(c->params, name);
}

bool case_is(const bench_case *c, const char *name, const char *choice) {
    return strcmp(json_text(c->params, name), choice) == 0;
}

om_dtype case_dtype(const bench_case *c, const char *name) {
    return dtype_named(json_text(c->params, name));
}

int case_ints(const bench_case *c, const char *name, int64_t *values) {
    const json_t *list = json_object_get(c->params, name);
    for (size_t k = 0; k < json_array_size(list); k++)
        values[k] = json_integer_value(json_array_get(list, k));
    return (int)json_array_size(list);
}

int case_reals(const bench_case *c, const char *name, double *values) {
    const json_t *list = json_object_get(c->params, name);
    for (size_t k = 0; k < json_array_size(list); k++)
        values[k] = json_number_value(json_array_get(list, k));
    return (int)json_array_size(list);
}

void case_put_ints(bench_case *c, const char *name, const int64_t *values, int count) {
    json_object_set_new(c->params, name, json_of_ints(values, count));
}

bool case_put_axes(bench_case *c, const char *name, int64_t *axes, int count, int rank,
                   fault *why) {
    bool seen[OM_MAX_RANK] = {false};
    for (int64_t *axis = axes; axis < axes + count; axis++) {
        if (*axis < -rank || *axis >= rank)
            return REFUSE(why, "%s names axis %" PRId64 ", but shape has %d axes", name, *axis,
                          rank);
        *axis += *axis < 0 ? rank : 0;
        if (seen[*axis])
            return REFUSE(why, "%s names axis %" PRId64 " twice", name, *axis);
        seen[*axis] = true;
    }
    case_put_ints(c, name, axes, count);
    return true;
}

static bool describe_tensor(case_tensor *tensor, om_dtype dtype, int rank, const int64_t *shape,
                            const int64_t *strides, fault *why) {
    if (om_tensor_init(&tensor->view, NULL, dtype, rank, shape, strides) != OM_OK)
        return REFUSE(why, "%s", om_last_error());
    const int64_t elements = om_tensor_elements(&tensor->view);
    tensor->group = 1;
    tensor->span = elements > 0;
    for (int axis = 0; elements > 0 && axis < rank; axis++)
        tensor->span += (shape[axis] - 1) * tensor->view.strides[axis];
    if ((double)(elements > tensor->span ? elements : tensor->span) * (double)om_dtype_size(dtype) >
        MAX_TENSOR_BYTES)
        return REFUSE(why, "a tensor would take more than %s, the limit",
                      text_of_bytes(MAX_TENSOR_BYTES).text);
    return true;
}

bool case_add_input(bench_case *c, om_dtype dtype, int rank, const int64_t *shape,
                    const int64_t *strides, fault *why) {
    return describe_tensor(&c->inputs[c->input_count++], dtype, rank, shape, strides, why);
}

bool case_add_output(bench_case *c, om_dtype dtype, int rank, const int64_t *shape, fault *why) {
    return describe_tensor(&c->outputs[c->output_count++], dtype, rank, shape, NULL, why);
}

bool case_add_strided_input(bench_case *c, om_dtype dtype, fault *why) {
    int64_t shape[OM_MAX_RANK] = {0}, strides[OM_MAX_RANK] = {0};
    const int rank = case_ints(c, "shape", shape), count = case_ints(c, "strides", strides);
    const bool strided = case_has(c, "strides");
    if (strided && count != rank)
        return REFUSE(why, "strides has %d entries, but shape has %d", count, rank);
    for (int axis = 0; axis < count; axis++)
        if (strides[axis] < 0)
            return REFUSE(why, "the stride %" PRId64 " is negative", strides[axis]);
    if (!case_add_input(c, dtype, rank, shape, strided ? strides : NULL, why))
        return false;
    if (is_row_major(&c->inputs[c->input_count - 1].view))
        json_object_del(c->params, "strides");
    return true;
}
