#include "trace/draft.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

void draft_add(draft *to, const char *format, ...) {
    const size_t used = strlen(to->id);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->id + used, sizeof to->id - used, format, arguments);
    va_end(arguments);
}

void draft_add_list(draft *to, const char *name, const extents *values) {
    draft_add(to, "/%s=(", name);
    for (int k = 0; k < values->count; k++)
        draft_add(to, "%" PRId64 ",", values->at[k]);
    draft_add(to, ")");
}

bool draft_add_number(draft *to, const char *name, const argument *scalar) {
    double unused;
    draft_add(to, "/%s=%s", name, scalar->value);
    return text_to_real(scalar->value, &unused);
}

bool draft_add_flag(draft *to, const char *name, const argument *scalar) {
    bool unused;
    draft_add(to, "/%s=%s", name, scalar->value);
    return text_to_bool(scalar->value, &unused);
}

static bool add_tensor(draft *to, const argument *tensor) {
    const char *dtype = argument_dtype(tensor);
    if (dtype) {
        draft_add(to, "/dtype=%s", dtype);
        draft_add_list(to, "shape", &tensor->dims);
    }
    return dtype;
}

bool draft_add_strided(draft *to, const argument *tensor) {
    draft_add_list(to, "strides", &tensor->strides);
    return add_tensor(to, tensor);
}

bool draft_add_dense(draft *to, const argument *tensor) {
    if (!add_tensor(to, tensor))
        return false;
    to->approximate |= !argument_is_dense(tensor, NULL);
    return true;
}
