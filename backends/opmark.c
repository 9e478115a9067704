/* libopmark, through its one-shot functions: every timed call validates and plans. */
#include <opmark/opmark.h>

#include "backend.h"
#include "base/text.h"

static bool succeeded(backend_call *call, om_status status) {
    return status == OM_OK || BACKEND_REFUSE(call, "%s", om_last_error());
}

typedef struct transpose_state {
    int perm[OM_MAX_RANK];
} transpose_state;

static bool prepare_transpose(backend_call *call) {
    const json_t *perm = json_object_get(call->params, "perm");
    for (size_t axis = 0; axis < json_array_size(perm); axis++)
        BACKEND_STATE(call, transpose_state)->perm[axis] =
            (int)json_integer_value(json_array_get(perm, axis));
    return true;
}

static bool run_transpose(backend_call *call) {
    const transpose_state *state = BACKEND_STATE(call, transpose_state);
    return succeeded(call, om_transpose(&call->outputs[0], &call->inputs[0], state->perm));
}

typedef struct cumsum_state {
    int axis;
    unsigned flags;
} cumsum_state;

static bool prepare_cumsum(backend_call *call) {
    *BACKEND_STATE(call, cumsum_state) =
        (cumsum_state){(int)json_number(call->params, "axis"),
                       (json_flag(call->params, "exclusive") ? OM_SCAN_EXCLUSIVE : 0) |
                           (json_flag(call->params, "reverse") ? OM_SCAN_REVERSE : 0)};
    return true;
}

static bool run_cumsum(backend_call *call) {
    const cumsum_state *state = BACKEND_STATE(call, cumsum_state);
    return succeeded(call,
                     om_cumsum(&call->outputs[0], &call->inputs[0], state->axis, state->flags));
}

static bool start(backend_start *start) {
    om_isa isa;
    if (om_set_num_threads(start->threads) != OM_OK || om_get_isa(&isa) != OM_OK) {
        snprintf(start->text, sizeof start->text, "%s", om_last_error());
        return false;
    }
    start->threads = om_get_num_threads();
    snprintf(start->text, sizeof start->text, "%s (%s)", om_version(), om_isa_name(isa));
    return true;
}

static const backend_op ops[] = {
    {"transpose", prepare_transpose, run_transpose},
    {"cumsum", prepare_cumsum, run_cumsum},
    {0},
};

const backend opmark_backend = {start, ops};
