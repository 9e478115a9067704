#include "slots.h"

slot slots[MAX_SLOTS];
static _Atomic(const uint64_t *) chosen;
static _Thread_local rehearsal rehearsed;

void take_only(const uint64_t *measured) {
    atomic_store(&chosen, measured);
}

rehearsal *own_rehearsal(void) {
    return &rehearsed;
}

/* A form with a destination returns that. No operator has more results than arguments. */
static void return_results(const slot *self, aten_call *call, torch_stack *stack) {
    torch_value *args = stack->end - self->argument_count;
    for (int k = 0; k < call->result_count; k++)
        replace_value(&args[k], call->results[k]);
    if (self->form == WRITES_OUT) {
        const torch_value first = args[0];
        args[0] = stack->end[-1];
        stack->end[-1] = first;
    }
    pop_values(stack, self->argument_count - (call->destination ? 1 : call->result_count));
}

static bool take(slot *self, uint64_t keys, torch_stack *stack) {
    rehearsal *notes = &rehearsed;
    const torch_value *args = stack->end - self->argument_count;
    aten_call call = {.args = args,
                      .destination = self->form == IN_PLACE     ? args
                                     : self->form == WRITES_OUT ? stack->end - 1
                                                                : NULL,
                      .threads = notes->threads ? notes->threads : host_threads(),
                      .signature = (uintptr_t)self->entry,
                      .measured = atomic_load(&chosen),
                      .rehearsal = notes->threads};
    sign(&call, call.threads);
    const bool taken = (!(self->entry->traits & COMPOSITE) ||
                        host_is_unobserved(keys, args, self->argument_count)) &&
                       self->entry->kernel(&call);
    if (!taken) {
        for (int k = 0; k < call.result_count; k++)
            torch.delete_c10_value_object(call.results[k]);
        /* An input that is partly overwritten cannot be handed back. */
        if (call.rehearsal || (call.status == OM_ERROR_MEMORY && self->form == IN_PLACE))
            torch.check(false, self->entry->name, "libopmark", 0, om_last_error());
        return false;
    }
    return_results(self, &call, stack);
    if (!call.rehearsal) {
        atomic_fetch_add_explicit(&self->taken, 1, memory_order_relaxed);
    } else if (notes->count < MAX_REHEARSED) {
        notes->signatures[notes->count] = call.signature;
        notes->entries[notes->count++] = self->entry;
    }
    return true;
}

/* PyTorch's exceptions pass through here, where nothing is left to clean up. */
__attribute__((noinline)) static void serve(slot *self, const void *handle, uint64_t keys,
                                            torch_stack *stack) {
    if (!take(self, keys, stack))
        self->original.boxed(self->original.functor, handle, keys, stack);
}

/* The dispatcher passes no pointer of ours, so each slot needs a function of its own. The slots are
 * numbered in octal. */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define ALL(X)   \
    EIGHT(X, 00) \
    EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)
#define DEFINE(n)                                                                                 \
    static void serve_##n(void *functor, const void *handle, uint64_t keys, torch_stack *stack) { \
        (void)functor;                                                                            \
        serve(&slots[n], handle, keys, stack);                                                    \
    }
#define LIST(n) serve_##n,

ALL(DEFINE)
static boxed_fn *const functions[MAX_SLOTS] = {ALL(LIST)};

static void add_slot(int *count, const aten_operator *entry, form which, const char *key) {
    const int index = (*count)++;
    int argument_count = which == WRITES_OUT ? 2 : 1;
    for (const char *letter = entry->arguments; *letter; letter++)
        argument_count += *letter == ' ';
    if (index < MAX_SLOTS)
        slots[index] = (slot){.entry = entry,
                              .form = which,
                              .key = key,
                              .argument_count = argument_count,
                              .function = functions[index]};
}

int make_slots(void) {
    int count = 0;
    for (const aten_operator *entry = aten_operators; entry->name; entry++) {
        add_slot(&count, entry, RETURNS, "CPU");
        if (entry->traits & COMPOSITE)
            add_slot(&count, entry, RETURNS, "AutogradCPU");
        if (entry->traits & HAS_OUT)
            add_slot(&count, entry, WRITES_OUT, "CPU");
        if (entry->traits & HAS_IN_PLACE)
            add_slot(&count, entry, IN_PLACE, "CPU");
    }
    return count <= MAX_SLOTS ? count : 0;
}
