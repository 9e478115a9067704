#include "sources/trace/event.h"

#include <stdlib.h>
#include <string.h>

#include "model/elements.h"
#include "model/param.h"

/* `code` is c10::ScalarType. The first spelling is GCC's; the others are Clang's and MSVC's. */
static const struct {
    const char *name;
    int code;
    const char *spellings[4];
} dtypes[] = {
    {"float32", 6, {"float"}},
    {"float64", 7, {"double"}},
    {"float16", 5, {"c10::Half"}},
    {"bfloat16", 15, {"c10::BFloat16"}},
    {"complex64", 9, {"c10::complex<float>"}},
    {"complex128", 10, {"c10::complex<double>"}},
    {"bool", 11, {"bool"}},
    {"int8", 1, {"signed char"}},
    {"int16", 2, {"short int", "short"}},
    {"int32", 3, {"int"}},
    {"int64", 4, {"long int", "long", "long long", "__int64"}},
    {"uint8", 0, {"unsigned char"}},
    {"uint16", 27, {"short unsigned int", "unsigned short"}},
    {"uint32", 28, {"unsigned int"}},
    {"uint64",
     29,
     {"long unsigned int", "unsigned long", "unsigned long long", "unsigned __int64"}},
    {"qint8", 12, {"c10::qint8"}},
    {"quint8", 13, {"c10::quint8"}},
    {"qint32", 14, {"c10::qint32"}},
};

/* Only the pages that a trace uses take memory. */
event event_create(void) {
    return (event){.arguments = zeroed(MAX_EVENT_ARGUMENTS + MIN_EVENT_ARGUMENTS, sizeof(argument)),
                   .items = zeroed(MAX_EVENT_ITEMS, sizeof(list_item))};
}

void event_clear(event *call) {
    while (call->argument_count > 0) {
        argument *last = &call->arguments[--call->argument_count];
        last->type[0] = last->value[0] = '\0';
        last->dims.count = last->strides.count = last->item_count = 0;
        last->given = last->unfit = false;
    }
    call->name[0] = call->pid[0] = call->tid[0] = '\0';
    call->id = call->correlation = 0;
    call->has_shapes = call->has_strides = call->has_values = call->damaged = call->cut = false;
    call->item_count = 0;
}

void event_free(event *call) {
    free(call->arguments);
    free(call->items);
}

argument *event_argument(event *call, int position) {
    if (position >= MAX_EVENT_ARGUMENTS) {
        call->cut = true;
        return NULL;
    }
    while (call->argument_count <= position)
        call->arguments[call->argument_count++].given = true;
    return &call->arguments[position];
}

list_item *event_item(event *call, argument *list, int position) {
    if (position < list->item_count)
        return &list->items[position];
    list_item *next = &call->items[call->item_count];
    if (list->item_count == 0)
        list->items = next;
    /* A list can grow only while it is the last one, so more strides than shapes make it unfit. */
    if (call->item_count == MAX_EVENT_ITEMS || position > list->item_count ||
        list->items + position != next) {
        list->unfit = true;
        return NULL;
    }
    call->item_count++;
    list->item_count++;
    next->dims.count = next->strides.count = 0;
    return next;
}

static bool repeats_every(const argument *all, int count, int period) {
    for (int k = period; k < count; k++)
        if (strcmp(all[k].type, all[k - period].type) != 0)
            return false;
    return true;
}

const argument *event_own_arguments(const event *call) {
    const int count = call->argument_count;
    /* A period of 1 is no repeat, but several tensors of one dtype. */
    for (int period = 2; 2 * period <= count; period++)
        if (count % period == 0 && repeats_every(call->arguments, count, period))
            return &call->arguments[count - period];
    return call->arguments;
}

const char *argument_dtype(const argument *tensor) {
    const char *type = tensor->type + (strncmp(tensor->type, "struct ", 7) == 0 ? 7 : 0);
    if (tensor->unfit || tensor->item_count > 0 || tensor->dims.count != tensor->strides.count)
        return NULL;
    for (int k = 0; k < COUNT_OF(dtypes); k++)
        for (int s = 0; s < COUNT_OF(dtypes[k].spellings) && dtypes[k].spellings[s]; s++)
            if (strcmp(type, dtypes[k].spellings[s]) == 0)
                return dtypes[k].name;
    return NULL;
}

void argument_set_tensor(argument *tensor, const om_tensor *view) {
    for (int k = 0; k < COUNT_OF(dtypes); k++)
        if (dtype_named(dtypes[k].name) == view->dtype && dtypes[k].name[0] != 'q')
            snprintf(tensor->type, sizeof tensor->type, "%s", dtypes[k].spellings[0]);
    tensor->dims.count = tensor->strides.count = view->rank;
    memcpy(tensor->dims.at, view->shape, sizeof tensor->dims.at);
    memcpy(tensor->strides.at, view->strides, sizeof tensor->strides.at);
}

const char *argument_as_dtype(const argument *scalar) {
    int64_t code;
    const bool is_code = text_to_int(scalar->value, &code);
    for (int k = 0; k < COUNT_OF(dtypes); k++)
        if (is_code ? dtypes[k].code == code : strcmp(scalar->value, dtypes[k].name) == 0)
            return dtypes[k].name;
    return NULL;
}

bool argument_has_dtype(const argument *tensor, const char *dtype) {
    const char *own = argument_dtype(tensor);
    return own && dtype && strcmp(own, dtype) == 0;
}

bool argument_is_true(const argument *flag) {
    bool value;
    return text_to_bool(flag->value, &value) && value;
}

const char *argument_as_choice(const argument *number, const char *const *names) {
    int64_t index;
    const bool is_index = text_to_int(number->value, &index);
    for (int64_t k = 0; *names && (is_index ? k != index : strcmp(*names, number->value) != 0); k++)
        names++;
    return *names;
}

bool argument_is_quantized(const argument *tensor) {
    const char *dtype = argument_dtype(tensor);
    return dtype && dtype[0] == 'q';
}

bool argument_as_ints(const argument *list, extents *values) {
    fault unused;
    json_t *parsed = param_parse(&(param_def){"list", PARAM_INTS}, list->value, &unused);
    values->count = (int)json_array_size(parsed);
    for (int k = 0; k < values->count; k++)
        values->at[k] = json_integer_value(json_array_get(parsed, k));
    json_decref(parsed);
    return values->count > 0;
}

bool argument_is_dense(const argument *tensor, const extents *order) {
    double expected = 1;
    for (int k = tensor->dims.count - 1; k >= 0; k--) {
        const int64_t axis = order ? order->at[k] : k;
        if (tensor->dims.at[axis] > 1 && (double)tensor->strides.at[axis] != expected)
            return false;
        expected *= (double)tensor->dims.at[axis];
    }
    return true;
}

/* An axis of length 1 can have the same stride as its neighbour. The longer one counts as slower.
 */
static bool is_slower(const argument *tensor, int64_t a, int64_t b) {
    const int64_t *strides = tensor->strides.at;
    return strides[a] != strides[b] ? strides[a] > strides[b]
                                    : tensor->dims.at[a] > tensor->dims.at[b];
}

extents argument_axis_order(const argument *tensor) {
    extents order = {tensor->dims.count};
    for (int axis = 0; axis < order.count; axis++) {
        int place = axis;
        for (; place > 0 && is_slower(tensor, axis, order.at[place - 1]); place--)
            order.at[place] = order.at[place - 1];
        order.at[place] = axis;
    }
    return order;
}
