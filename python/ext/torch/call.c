#include "call.h"

#include <stdlib.h>
#include <string.h>

#include "strides.h"

void sign(aten_call *call, int64_t value) {
    const uint64_t mixed = (call->signature ^ (uint64_t)value) * 0x9e3779b97f4a7c15;
    call->signature = mixed ^ mixed >> 29;
}

static const aten_value *next_argument(aten_call *call) {
    return &call->args[call->next++];
}

bool read_tensor(aten_call *call, unsigned dtypes, om_tensor *tensor) {
    if (!host_view(next_argument(call), dtypes, tensor, false))
        return false;
    if (call->measured || call->rehearsal) {
        sign(call, tensor->rank * OM_DTYPE_COUNT + (int)tensor->dtype);
        for (int axis = 0; axis < tensor->rank; axis++) {
            sign(call, tensor->shape[axis]);
            sign(call, tensor->shape[axis] > 1 ? tensor->strides[axis] : 0);
        }
    }
    return true;
}

bool read_optional_tensor(aten_call *call, om_tensor *storage, const om_tensor **tensor) {
    *tensor = host_is_absent(&call->args[call->next]) ? NULL : storage;
    if (*tensor)
        return read_tensor(call, MODEL_FLOATS, storage);
    sign(call, ++call->next);
    return true;
}

bool read_int(aten_call *call, int64_t *value) {
    const aten_value *argument = next_argument(call);
    *value = argument->integer;
    sign(call, *value);
    return argument->kind == INTEGER;
}

bool read_axis(aten_call *call, const om_tensor *x, int *axis) {
    const aten_value *given = next_argument(call);
    if (given->kind != INTEGER || given->integer < -x->rank || given->integer >= x->rank)
        return false;
    *axis = (int)given->integer + (given->integer < 0 ? x->rank : 0);
    sign(call, *axis);
    return true;
}

bool read_ints(aten_call *call, int64_t values[OM_MAX_RANK], int *count) {
    const aten_value *argument = next_argument(call);
    if (argument->kind != INTEGERS || argument->length > OM_MAX_RANK)
        return false;
    *count = (int)argument->length;
    for (int64_t k = 0; k < *count; k++)
        values[k] = argument->integers[k * argument->step];
    return true;
}

bool read_pair(aten_call *call, int64_t pair[2], int64_t least, bool may_be_empty) {
    int64_t values[OM_MAX_RANK];
    int count;
    if (!read_ints(call, values, &count) || count > 2)
        return false;
    if (count == 0 && !may_be_empty)
        return false;
    for (int k = 0; k < 2; k++) {
        if (count > 0)
            pair[k] = values[k % count];
        sign(call, pair[k]);
    }
    return pair[0] >= least && pair[1] >= least && pair[0] <= INT32_MAX && pair[1] <= INT32_MAX;
}

bool read_double(aten_call *call, double *value) {
    const aten_value *argument = next_argument(call);
    if (argument->kind == REAL)
        *value = argument->real;
    else if (argument->kind == INTEGER)
        *value = (double)argument->integer;
    else
        return argument->kind == NONE;
    return true;
}

bool read_flag(aten_call *call, bool *value) {
    const aten_value *argument = next_argument(call);
    *value = argument->kind == FLAG && argument->integer;
    sign(call, *value);
    return argument->kind == FLAG;
}

bool read_choice(aten_call *call, const char *const *names, int *choice) {
    const aten_value *argument = next_argument(call);
    for (*choice = 0; argument->kind == TEXT && names[*choice]; ++*choice) {
        const size_t length = strlen(names[*choice]);
        if ((size_t)argument->length == length && !memcmp(argument->text, names[*choice], length)) {
            sign(call, *choice);
            return true;
        }
    }
    return false;
}

bool read_dtype(aten_call *call, om_dtype *dtype) {
    const aten_value *argument = next_argument(call);
    if (argument->kind != NONE)
        *dtype = host_dtype(argument->integer);
    sign(call, *dtype);
    return *dtype != OM_DTYPE_COUNT;
}

static int compare_signatures(const void *a, const void *b) {
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

bool call_is_wanted(aten_call *call, bool wins) {
    if (!call->rehearsal)
        call->threads = host_threads();
    sign(call, call->threads);
    if (call->rehearsal || !call->measured)
        return call->rehearsal || wins;
    return bsearch(&call->signature, call->measured + 1, call->measured[0], sizeof call->signature,
                   compare_signatures);
}

bool add_result(aten_call *call, om_tensor *out) {
    if (call->destination) {
        const om_tensor needed = *out;
        return host_view(call->destination, 1U << needed.dtype, out, true) &&
               has_shape(out, needed.rank, needed.shape);
    }
    torch_tensor *result = host_allocate(out);
    if (result)
        call->results[call->result_count++] = result;
    return result;
}
