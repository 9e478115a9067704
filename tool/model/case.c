#include "model/case.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/elements.h"

void case_start(bench_case *c, const op_def *op) {
    *c = (bench_case){.op = op,
                      .params = json_object(),
                      .inputs = zeroed(CASE_UNMOVED_TENSORS, sizeof *c->inputs),
                      .outputs = zeroed(CASE_UNMOVED_TENSORS, sizeof *c->outputs),
                      .elements = -1,
                      .bytes = -1,
                      .flops_dtype = OM_DTYPE_COUNT};
}

void case_free(bench_case *c) {
    json_decref(c->params);
    json_decref(c->variants);
    json_decref(c->call);
    free(c->id);
    free(c->lost);
    free(c->inputs);
    free(c->outputs);
    c->params = c->variants = c->call = NULL;
    c->id = c->lost = NULL;
    c->inputs = c->outputs = NULL;
    c->input_count = c->output_count = 0;
}

bool case_set(bench_case *c, const char *name, const char *text, fault *why) {
    const param_def *param = op_param(c->op, name, why);
    if (!param)
        return false;
    const bool is_tensor = !text_same_name(text, "fresh") && !text_same_name(text, "given");
    if (c->op->group && strcmp(param->name, "out") == 0 && is_tensor) /* the schema's own */
        return case_set(c, "out_", text, why);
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

static int64_t touched_bytes(const case_tensor *tensors, int count) {
    int64_t bytes = 0;
    for (const case_tensor *tensor = tensors; tensor < tensors + count; tensor++)
        bytes += tensor->touched * (int64_t)om_dtype_size(tensor->view.dtype);
    return bytes;
}

static bool is_mask_or_index(om_dtype dtype) {
    return dtype == OM_BOOL || dtype == OM_INT32 || dtype == OM_INT64;
}

static om_dtype arithmetic_dtype(const bench_case *c) {
    const case_tensor *best = NULL;
    for (const case_tensor *input = c->inputs; input < c->inputs + c->input_count; input++) {
        const int gain =
            best ? is_mask_or_index(best->view.dtype) - is_mask_or_index(input->view.dtype) : 1;
        if (!input->absent && (gain > 0 || (gain == 0 && input->touched > best->touched)))
            best = input;
    }
    return (best ? best : c->outputs)->view.dtype;
}

static void add_default_figures(bench_case *c) {
    const case_tensor *first = c->outputs;
    while (first->absent && first + 1 < c->outputs + c->output_count)
        first++;
    if (c->elements < 0)
        c->elements = first->span > 0 ? om_tensor_elements(&first->view) : 0;
    if (c->bytes < 0)
        c->bytes =
            touched_bytes(c->inputs, c->input_count) + touched_bytes(c->outputs, c->output_count);
    if (c->flops_dtype == OM_DTYPE_COUNT)
        c->flops_dtype = arithmetic_dtype(c);
}

static bool add_defaults(bench_case *c, fault *why) {
    for (const param_def *param = c->op->params; param->name; param++) {
        if (case_has(c, param->name) || param->optional)
            continue;
        if (!param->fallback)
            return REFUSE(why, "%s needs the parameter '%s'", c->op->name, param->name);
        if (!case_set(c, param->name, param->fallback, why))
            return false;
    }
    return true;
}

/* How well an overload suits a case's parameters, worst first. */
typedef enum overload_fit {
    FIT_OTHER_NAMES,
    FIT_OTHER_VALUES,
    FIT_INCOMPLETE,
    FIT_NUMBER_AS_TENSOR, /* an overload that takes a Scalar there is better */
    FIT_EXACT,
} overload_fit;

/* Reads `texts` into a case that has been started. */
static overload_fit fit_overload(bench_case *c, json_t *texts, fault *why) {
    const char *name;
    const json_t *value;
    json_object_foreach (texts, name, value)
        if (!op_param(c->op, name, why))
            return FIT_OTHER_NAMES;
    json_object_foreach (texts, name, value)
        if (!case_set(c, name, json_text(texts, name), why))
            return FIT_OTHER_VALUES;
    if (!add_defaults(c, why))
        return FIT_INCOMPLETE;
    const param_def *own_dtype = op_param(c->op, "dtype_", why); /* which `dtype` can set */
    if (own_dtype && !case_has(c, "dtype_") && !case_has(c, "dtype")) {
        fault_set(why, "%s needs the parameter 'dtype_'", c->op->name);
        return FIT_INCOMPLETE;
    }
    const bool is_default = strcmp(c->op->name, op_group(c->op)) == 0; /* no id can name it */
    json_object_foreach (c->params, name, value)
        if (json_object_get(value, "number") && !is_default)
            return FIT_NUMBER_AS_TENSOR;
    return FIT_EXACT;
}

/* Makes the case one of the first overload that fits best. */
static bool choose_overload(bench_case *c, fault *why) {
    const op_def *group = c->op;
    json_t *texts = json_incref(c->params);
    int best = -1;
    for (const op_def *const *op = group->overloads; *op && best < FIT_EXACT; op++) {
        bench_case tried;
        fault reason;
        case_start(&tried, *op);
        const int fit = (int)fit_overload(&tried, texts, &reason);
        case_free(fit > best ? c : &tried);
        if (fit > best)
            *c = tried, best = fit;
        if (c->op == *op && fit < FIT_NUMBER_AS_TENSOR)
            *why = reason;
    }
    json_decref(texts);
    if (best == FIT_OTHER_NAMES)
        fault_set(why, "no overload of %s takes these parameters together", group->name);
    if (best == FIT_OTHER_NAMES || best == FIT_INCOMPLETE)
        fault_set(why, "%s; `opmark operators %s` shows the overloads", why->text, group->name);
    return best >= FIT_NUMBER_AS_TENSOR;
}

bool case_finish(bench_case *c, fault *why) {
    if (!(c->op->overloads ? choose_overload(c, why) : add_defaults(c, why)) ||
        !c->op->describe(c, why))
        return false;
    add_default_figures(c);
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

bool case_has(const bench_case *c, const char *name) {
    return json_object_get(c->params, name) != NULL;
}

/* Null for an optional parameter that the case lacks. A name that the operator does not declare is
 * a mistake in opmark's own code, which must not pass for a value of 0. */
static const json_t *value_of(const bench_case *c, const char *name) {
    const json_t *value = json_object_get(c->params, name);
    const param_def *param = c->op->params;
    while (!value && param->name && strcmp(param->name, name) != 0)
        param++;
    if (!value && !param->name) {
        notify("internal error: %s has no parameter '%s'", c->op->name, name);
        abort();
    }
    return value;
}

static const char *text_of(const bench_case *c, const char *name) {
    const char *text = json_string_value(value_of(c, name));
    return text ? text : "";
}

static int length_of(const json_t *list) {
    return json_array_size(list) < OM_MAX_RANK ? (int)json_array_size(list) : OM_MAX_RANK;
}

int64_t case_int(const bench_case *c, const char *name) {
    return json_integer_value(value_of(c, name));
}

double case_real(const bench_case *c, const char *name) {
    const json_t *value = value_of(c, name);
    return value ? json_number_value(value) : NAN;
}

bool case_bool(const bench_case *c, const char *name) {
    return json_is_true(value_of(c, name));
}

bool case_is(const bench_case *c, const char *name, const char *choice) {
    return strcmp(text_of(c, name), choice) == 0;
}

om_dtype case_dtype(const bench_case *c, const char *name) {
    return dtype_named(text_of(c, name));
}

int case_ints(const bench_case *c, const char *name, int64_t *values) {
    const json_t *list = value_of(c, name);
    for (int k = 0; k < length_of(list); k++)
        values[k] = json_integer_value(json_array_get(list, (size_t)k));
    return length_of(list);
}

int case_reals(const bench_case *c, const char *name, double *values) {
    const json_t *list = value_of(c, name);
    for (int k = 0; k < length_of(list); k++)
        values[k] = json_number_value(json_array_get(list, (size_t)k));
    return length_of(list);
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

static const case_tensor *first_named(const case_tensor *tensors, int count, const char *name) {
    for (const case_tensor *tensor = tensors; tensor < tensors + count; tensor++)
        if (strcmp(tensor->name, name) == 0)
            return tensor;
    return NULL;
}

static const case_tensor *find_tensor(const bench_case *c, const char *name) {
    const case_tensor *input = first_named(c->inputs, c->input_count, name);
    return input ? input : first_named(c->outputs, c->output_count, name);
}

const case_tensor *case_tensor_named(const bench_case *c, const char *name) {
    const case_tensor *tensor = find_tensor(c, name);
    return tensor && !tensor->absent ? tensor : NULL;
}

static case_tensor *append_tensor(case_tensor **tensors, int *count, const case_tensor *tensor) {
    if (*count >= CASE_UNMOVED_TENSORS)
        *tensors = grown(*tensors, (size_t)*count, sizeof **tensors);
    (*tensors)[*count] = *tensor;
    return &(*tensors)[(*count)++];
}

/* The entry before `next`, if `next` continues a list. */
static const case_tensor *previous_entry(const bench_case *c, const case_tensor *next) {
    const bool is_output = next->role == TENSOR_OUTPUT;
    const int count = is_output ? c->output_count : c->input_count;
    if (count == 0 || next->form != TENSOR_IN_LIST)
        return NULL;
    const case_tensor *last = &(is_output ? c->outputs : c->inputs)[count - 1];
    const bool is_same_list =
        last->form == TENSOR_IN_LIST && last->role == next->role && !strcmp(last->name, next->name);
    return is_same_list ? last : NULL;
}

bool case_add_tensor(bench_case *c, const tensor_spec *spec, fault *why) {
    const bool reads = spec->role != TENSOR_OUTPUT, writes = spec->role != TENSOR_INPUT;
    if (c->input_count + reads > CASE_TENSOR_LIMIT || c->output_count + writes > CASE_TENSOR_LIMIT)
        return REFUSE(why, "%s has more than %d %s, the limit", c->op->name, CASE_TENSOR_LIMIT,
                      c->input_count + reads > CASE_TENSOR_LIMIT ? "inputs" : "outputs");
    case_tensor tensor;
    if (!tensor_init(&tensor, spec, why))
        return false;
    const case_tensor *previous = previous_entry(c, &tensor);
    if (!previous && find_tensor(c, tensor.name))
        return REFUSE(why, "%s has two tensors named %s", c->op->name, tensor.name);
    tensor.index = previous ? previous->index + 1 : 0;
    case_tensor *input = reads ? append_tensor(&c->inputs, &c->input_count, &tensor) : NULL;
    case_tensor *output = writes ? append_tensor(&c->outputs, &c->output_count, &tensor) : NULL;
    if (input && output) {
        input->twin = c->output_count - 1;
        output->twin = c->input_count - 1;
    }
    return true;
}

bool case_add_shaped_input(bench_case *c, const char *name, om_dtype dtype, fault *why) {
    int64_t shape[OM_MAX_RANK] = {0}, strides[OM_MAX_RANK] = {0};
    const bool strided = case_has(c, "strides");
    const int rank = case_ints(c, "shape", shape);
    const int count = strided ? case_ints(c, "strides", strides) : rank;
    if (count != rank)
        return REFUSE(why, "strides has %d entries, but shape has %d", count, rank);
    const tensor_spec spec = {name, TENSOR_INPUT, dtype, rank, shape, strided ? strides : NULL};
    if (!case_add_tensor(c, &spec, why))
        return false;
    if (is_row_major(&c->inputs[c->input_count - 1].view))
        json_object_del(c->params, "strides");
    return true;
}

bool case_updates_in_place(const bench_case *c) {
    for (int k = 0; k < c->input_count; k++)
        if (c->inputs[k].role == TENSOR_UPDATED)
            return true;
    return false;
}
