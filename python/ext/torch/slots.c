#include "slots.h"

#include "kernels.h"

slot slots[MAX_SLOTS];
static _Atomic(const uint64_t *) chosen;
static _Thread_local rehearsal rehearsed;

void take_only(const uint64_t *measured) {
    atomic_store(&chosen, measured);
}

rehearsal *own_rehearsal(void) {
    return &rehearsed;
}

static void note(slot *self, const aten_call *call) {
    rehearsal *notes = &rehearsed;
    if (!call->rehearsal) {
        atomic_fetch_add_explicit(&self->taken, 1, memory_order_relaxed);
    } else if (notes->count < MAX_REHEARSED) {
        notes->signatures[notes->count] = call->signature;
        notes->entries[notes->count++] = self->entry;
    }
}

/* Whether the call is done. If so, `call` has its results, unless it has a destination. */
static bool take(slot *self, uint64_t keys, const torch_value *args, aten_call *call) {
    const int rehearsed_threads = rehearsed.threads;
    *call = (aten_call){.args = args,
                        .destination = self->form == IN_PLACE     ? args
                                       : self->form == WRITES_OUT ? args + self->argument_count - 1
                                                                  : NULL,
                        .threads = rehearsed_threads,
                        .signature = (uintptr_t)self->entry,
                        .measured = atomic_load(&chosen),
                        .rehearsal = rehearsed_threads};
    if ((!(self->entry->traits & COMPOSITE) ||
         host_is_unobserved(keys, args, self->argument_count)) &&
        self->entry->kernel(call)) {
        note(self, call);
        return true;
    }
    for (int k = 0; k < call->result_count; k++)
        torch.delete_c10_value_object(call->results[k]);
    if (call->rehearsal)
        torch.check(call->destination, self->entry->name, "libopmark", 0, "not taken");
    /* An input that is partly overwritten cannot be handed back. */
    if (call->status == OM_ERROR_MEMORY && self->form == IN_PLACE)
        torch.check(false, self->entry->name, "libopmark", 0, om_last_error());
    return call->rehearsal;
}

/* A form with a destination returns that. No operator has more results than arguments.
 * PyTorch's exceptions pass through here, where nothing is left to clean up. */
__attribute__((noinline)) static void serve(slot *self, const void *handle, uint64_t keys,
                                            torch_stack *stack) {
    torch_value *args = stack->end - self->argument_count;
    aten_call call;
    if (!take(self, keys, args, &call)) {
        self->original.boxed(self->original.functor, handle, keys, stack);
        return;
    }
    for (int k = 0; k < call.result_count; k++)
        replace_value(&args[k], call.results[k]);
    if (self->form == WRITES_OUT) {
        const torch_value first = args[0];
        args[0] = stack->end[-1];
        stack->end[-1] = first;
    }
    pop_values(stack, self->argument_count - (call.destination ? 1 : call.result_count));
}

/* PyTorch calls copy_ within a great many operators, even to convert the 2 of x * 2. This entry
 * spares those calls the 200 ns of boxing. It is possible in C because all that is passed and
 * returned are references and scalars. */
typedef torch_tensor *copy_fn(void *functor, uint64_t keys, torch_tensor *self,
                              const torch_tensor *source, bool non_blocking);
static slot *copy_slot;

static torch_tensor *serve_copy(void *functor, uint64_t keys, torch_tensor *self,
                                const torch_tensor *source, bool non_blocking) {
    (void)functor;
    const torch_value args[] = {{.tensor = *self, .tag = layout.tensor},
                                {.tensor = *source, .tag = layout.tensor}};
    const torch_kernel *original = &copy_slot->original;
    aten_call call;
    return take(copy_slot, keys, args, &call)
               ? self
               : ((copy_fn *)original->unboxed)(original->functor, keys, self, source,
                                                non_blocking);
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

torch_kernel kernel_of(const slot *self) {
    const bool unboxed = self == copy_slot && self->original.unboxed;
    return (torch_kernel){.boxed = functions[self - slots],
                          .unboxed = unboxed ? (void (*)(void))serve_copy : NULL};
}

static void add_slot(int *count, const aten_operator *entry, form which, const char *key) {
    const int index = (*count)++;
    int argument_count = which == WRITES_OUT ? 2 : 1;
    for (const char *letter = entry->arguments; *letter; letter++)
        argument_count += *letter == ' ';
    if (index >= MAX_SLOTS)
        return;
    slots[index] =
        (slot){.entry = entry, .form = which, .key = key, .argument_count = argument_count};
    if (entry->kernel == aten_copy)
        copy_slot = &slots[index];
}

int make_slots(void) {
    int count = 0;
    for (const aten_operator *entry = aten_operators; entry->name; entry++) {
        add_slot(&count, entry, entry->traits & ONLY_IN_PLACE ? IN_PLACE : RETURNS, "CPU");
        if (entry->traits & COMPOSITE)
            add_slot(&count, entry, RETURNS, "AutogradCPU");
        if (entry->traits & HAS_OUT)
            add_slot(&count, entry, WRITES_OUT, "CPU");
        if (entry->traits & HAS_IN_PLACE)
            add_slot(&count, entry, IN_PLACE, "CPU");
    }
    return count <= MAX_SLOTS ? count : 0;
}
