/* Cumulative sums as anyone would write them: one loop, on one thread, left to the compiler. A
 * tuned kernel has to beat this as well as the frameworks. */
#include <stdlib.h>

#include "backend.h"

/* The tensor is outer x length x inner. */
typedef struct cumsum_state {
    void (*loop)(const struct cumsum_state *, void *, const void *);
    int64_t outer, length, inner;
    void *sums; /* one for each of `inner` */
} cumsum_state;

/* Floats are summed in double, as libopmark's and PyTorch's are. */
#define DEFINE_LOOP(name, element, wide)                                      \
    static void name(const cumsum_state *state, void *to, const void *from) { \
        typedef element value;                                                \
        typedef wide total;                                                   \
        const int64_t length = state->length, inner = state->inner;           \
        const value *restrict in = from;                                      \
        value *restrict out = to;                                             \
        total *restrict sums = state->sums;                                   \
        for (int64_t line = state->outer; line > 0 && inner == 1; line--) {   \
            total sum = 0;                                                    \
            for (int64_t k = 0; k < length; k++)                              \
                *out++ = (value)(sum += *in++);                               \
        }                                                                     \
        for (int64_t block = state->outer; block > 0 && inner > 1; block--) { \
            memset(sums, 0, (size_t)inner * sizeof *sums);                    \
            for (int64_t k = 0; k < length; k++, in += inner, out += inner)   \
                for (int64_t column = 0; column < inner; column++)            \
                    out[column] = (value)(sums[column] += in[column]);        \
        }                                                                     \
    }

DEFINE_LOOP(sum_floats, float, double)
DEFINE_LOOP(sum_doubles, double, double)
DEFINE_LOOP(sum_longs, uint64_t, uint64_t)

static om_plugin_result prepare_cumsum(om_plugin_call *call) {
    const om_tensor *in = &call->inputs[0];
    cumsum_state *state = BACKEND_STATE(call, cumsum_state);
    state->loop = in->dtype == OM_FLOAT32   ? sum_floats
                  : in->dtype == OM_FLOAT64 ? sum_doubles
                  : in->dtype == OM_INT64   ? sum_longs
                                            : NULL;
    if (!state->loop || backend_has(call, "strides") || backend_bool(call, "exclusive") ||
        backend_bool(call, "reverse"))
        return BACKEND_DECLINE(call,
                               "it takes only ordinary sums of dense float32, float64 and int64");
    const int64_t axis = backend_int(call, "axis");
    state->outer = state->length = state->inner = 1;
    for (int k = 0; k < in->rank; k++)
        *(k < axis ? &state->outer : k == axis ? &state->length : &state->inner) *= in->shape[k];
    if (state->outer == 0 || state->length == 0)
        state->inner = 0;
    state->sums = calloc((size_t)state->inner + 1, sizeof(double));
    return state->sums ? OM_PLUGIN_OK : BACKEND_FAIL(call, "out of memory");
}

static om_plugin_result run_cumsum(om_plugin_call *call) {
    const cumsum_state *state = BACKEND_STATE(call, cumsum_state);
    state->loop(state, call->outputs[0].data, call->inputs[0].data);
    return OM_PLUGIN_OK;
}

static void release_cumsum(om_plugin_call *call) {
    free(BACKEND_STATE(call, cumsum_state)->sums);
}

static om_plugin_result start(om_plugin_start *start) {
    start->threads = 1;
    snprintf(start->text, sizeof start->text, "C loops");
    return OM_PLUGIN_OK;
}

static const om_plugin_op ops[] = {{"cumsum", run_cumsum, prepare_cumsum, release_cumsum}, {0}};
BUILT_IN_BACKEND(plain, .ops = ops, .start = start);
