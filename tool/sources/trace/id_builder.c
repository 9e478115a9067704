#include "sources/trace/id_builder.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

void id_start(id_builder *to, const op_def *op) {
    to->op = op;
    to->length = 0;
    to->guess = NULL;
    id_add(to, "%s", op->name);
}

static void make_room(id_builder *to, size_t added) {
    if (to->length + added >= to->capacity) {
        to->capacity = 2 * (to->length + added + 1);
        to->id = must(realloc(to->id, to->capacity));
    }
}

void id_put(id_builder *to, char letter) {
    make_room(to, 1);
    to->id[to->length++] = letter;
    to->id[to->length] = '\0';
}

void id_add(id_builder *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t added = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    make_room(to, added);
    va_start(arguments, format);
    vsnprintf(to->id + to->length, added + 1, format, arguments);
    va_end(arguments);
    to->length += added;
}

void id_add_list(id_builder *to, const char *name, const extents *values) {
    id_add(to, "/%s=(", name);
    for (int k = 0; k < values->count; k++)
        id_add(to, "%" PRId64 ",", values->at[k]);
    id_add(to, ")");
}

bool id_add_number(id_builder *to, const char *name, const argument *scalar) {
    double unused;
    id_add(to, "/%s=%s", name, scalar->value);
    return text_to_real(scalar->value, &unused);
}

static bool add_tensor(id_builder *to, const argument *tensor) {
    const char *dtype = argument_dtype(tensor);
    if (dtype) {
        id_add(to, "/dtype=%s", dtype);
        id_add_list(to, "shape", &tensor->dims);
    }
    return dtype;
}

bool id_add_strided(id_builder *to, const argument *tensor) {
    id_add_list(to, "strides", &tensor->strides);
    return add_tensor(to, tensor);
}

bool id_add_dense(id_builder *to, const argument *tensor) {
    return add_tensor(to, tensor) && argument_is_dense(tensor, NULL);
}
