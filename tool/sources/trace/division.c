/* The cases are the calls that `opmark record` would see: the outermost operators that have a
 * kernel of their own. An operator that only wraps others, as linear wraps addmm, gives its own
 * time to the largest case within it. It is a case itself only if the calls within it cannot be. */
#include "sources/trace/division.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Deeper calls are not looked into. */
enum { MAX_NESTING = 200, MAX_INNER_CALLS = 64 };
/* The cases within a wrapper stand for it if they have this share of the time within it. */
static const double ENOUGH = 0.9;
/* Old traces round to microseconds. */
static const double ROUNDING_NS = 1000;

/* What becomes of one span. */
typedef struct fate {
    signature *replay; /* its case, if it is one */
    int32_t heir;      /* the span of the case that gets its own time, or 0 */
    bool repeated;     /* a call within it is the same operator on the same kinds of types */
    bool dataless;
} fate;

typedef struct division {
    const timeline *times;
    signature_table *calls;
    fate *fates;
} division;

/* The cases within a span, itself included. */
typedef struct outcome {
    int64_t covered_ns;
    int32_t largest; /* its span */
} outcome;

static signature *signature_at(const division *self, int32_t at) {
    return self->calls->all[self->times->spans[at].signature];
}

/* Compiling is a one-time cost, and its calls are on fake tensors. So it counts as nothing. */
static bool is_compiling(const char *name) {
    return strstr(name, "(dynamo_timed)");
}

bool is_of_compiler(const char *name) {
    for (const char *const *start = NAMES("Torch-Compiled Region", "CompiledFunction", "triton_",
                                          "## Call CompiledFxGraph", "TorchDynamo Cache Lookup");
         *start; start++)
        if (text_starts_with(name, *start))
            return true;
    return strstr(name, "cpp_fused") || is_compiling(name);
}

/* vmap, autocast, tensor subclasses and dispatch modes record a call as the user made it, and then
 * make the same call on other tensors. Only that inner call does the work. */
static void mark_repeats(division *self) {
    const span *spans = self->times->spans;
    int32_t *latest = zeroed(json_object_size(self->calls->forms), sizeof *latest); /* from 1 */
    for (int32_t at = 0; at < (int32_t)self->times->span_count; at++) {
        int32_t *same = &latest[signature_at(self, at)->form];
        if (*same && at < spans[*same - 1].past)
            self->fates[*same - 1].repeated = true;
        *same = at + 1;
    }
    free(latest);
}

/* A trace names no devices. But on meta tensors most operators run Python code, which either calls
 * `prims` or does nothing but make an empty result. */
static bool computes_only_shapes(const division *self, int32_t at) {
    const span *spans = self->times->spans;
    const int32_t past = spans[at].past;
    const char *name = signature_at(self, at)->name;
    if (!text_starts_with(name, "aten::"))
        return false;
    for (int32_t inner = at + 1; inner < past; inner++)
        if (text_starts_with(signature_at(self, inner)->name, "prims::"))
            return true;
    return at + 1 < past && spans[at + 1].past == past && !text_starts_with(name, "aten::new_") &&
           strcmp(signature_at(self, at + 1)->name, "aten::new_empty") == 0;
}

static signature *matched_with_inner(division *self, int32_t at) {
    const span *spans = self->times->spans;
    const signature *inner[MAX_INNER_CALLS];
    int count = 0;
    for (int32_t k = at + 1; k < spans[at].past && count < MAX_INNER_CALLS; k++)
        inner[count++] = signature_at(self, k);
    signature *whole = signature_with_inner(self->calls, signature_at(self, at), inner, count);
    signature_match(self->calls, whole);
    return whole;
}

/* Makes the span a case or finds it dataless, if it can. */
static bool settle(division *self, int32_t at, outcome *result) {
    signature *call = signature_at(self, at);
    const span *timed = &self->times->spans[at];
    call = call->needs_inner ? matched_with_inner(self, at) : call;
    if (!signature_has_case(call))
        return false;
    fate *own = &self->fates[at];
    own->dataless =
        self->times->work_count == 0 && (double)timed->ns + ROUNDING_NS < call->least_ns;
    own->replay = own->dataless ? NULL : call;
    *result = (outcome){own->dataless ? 0 : timed->ns, at};
    return true;
}

static outcome decide(division *self, int32_t at, int depth);

static outcome decide_within(division *self, int32_t at, int depth) {
    const span *spans = self->times->spans;
    outcome all = {0};
    for (int32_t inner = at + 1; inner < spans[at].past; inner = spans[inner].past) {
        const outcome one = decide(self, inner, depth + 1);
        if (one.covered_ns > 0 &&
            (all.covered_ns == 0 || spans[one.largest].ns > spans[all.largest].ns))
            all.largest = one.largest;
        all.covered_ns += one.covered_ns;
    }
    return all;
}

static bool holds_dataless(const division *self, int32_t at) {
    for (int32_t inner = at + 1; inner < self->times->spans[at].past; inner++)
        if (self->fates[inner].dataless)
            return true;
    return false;
}

static outcome decide(division *self, int32_t at, int depth) {
    const span *timed = &self->times->spans[at];
    signature *call = signature_at(self, at);
    fate *own = &self->fates[at];
    outcome result = {0};
    if (depth > MAX_NESTING || (self->times->on_gpu && timed->ns == 0))
        return result;
    own->dataless = is_compiling(call->name) || computes_only_shapes(self, at);
    if (own->dataless)
        return result;
    signature_match(self->calls, call);
    if (!call->wraps && !own->repeated && settle(self, at, &result))
        return result;
    result = decide_within(self, at, depth);
    if (!call->wraps)
        return result;
    if (result.covered_ns > 0 &&
        (double)result.covered_ns >= ENOUGH * (double)(timed->ns - timed->self_ns)) {
        own->heir = result.largest;
        result.covered_ns += timed->self_ns;
    } else if (!own->repeated && !holds_dataless(self, at)) {
        settle(self, at, &result);
    }
    return result;
}

/* What PyTorch's own backward functions, such as AddmmBackward0, do between their operators is
 * bookkeeping. Like Python's time between operators, it is no operator's time. */
static bool is_autograd_node(const char *name) {
    const char *suffix = strstr(name, "Backward");
    return text_starts_with(name, "torch::autograd::") ||
           (suffix && isdigit((unsigned char)suffix[strlen("Backward")]));
}

static unseen_time add_up(const division *self, coverage *missed) {
    const span *spans = self->times->spans;
    call_total *left = zeroed(self->calls->count, sizeof *left);
    unseen_time unseen = {0};
    for (int32_t at = 0, next; at < (int32_t)self->times->span_count; at = next) {
        const fate *own = &self->fates[at];
        const char *name = signature_at(self, at)->name;
        const bool whole = own->replay || own->dataless;
        const int64_t ns = whole ? spans[at].ns : spans[at].self_ns;
        next = whole ? spans[at].past : at + 1;
        if (is_compiling(name))
            continue;
        call_total *into = own->replay ? &own->replay->replayed
                           : own->heir ? &self->fates[own->heir].replay->replayed
                                       : &left[spans[at].signature];
        /* Autograd wraps each of its functions in an event of the same name. */
        into->count += !own->heir && (whole || spans[at].parent == NO_SPAN ||
                                      signature_at(self, spans[at].parent)->name != name);
        into->ns += ns;
        if (is_of_compiler(name))
            unseen.compiled_ns += ns;
        else if (own->dataless)
            unseen.dataless_ns += ns;
    }
    for (size_t k = 0; k < self->calls->count; k++)
        if ((left[k].count > 0 || left[k].ns > 0) &&
            (self->times->on_gpu || !is_autograd_node(self->calls->all[k]->name)))
            coverage_miss(missed, self->calls->all[k]->name, left[k]);
    free(left);
    return unseen;
}

unseen_time divide_time(const timeline *times, signature_table *calls, coverage *missed) {
    division self = {times, calls, zeroed(times->span_count, sizeof(fate))};
    mark_repeats(&self);
    for (int32_t top = 0; top < (int32_t)times->span_count; top = times->spans[top].past)
        decide(&self, top, 0);
    const unseen_time unseen = add_up(&self, missed);
    free(self.fates);
    return unseen;
}
