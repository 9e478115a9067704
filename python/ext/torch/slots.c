#include "slots.h"

#include <string.h>

#include "unboxed.h"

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
static bool take(slot *self, uint64_t keys, const aten_value *args, aten_call *call) {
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
        torch.delete_tensor_object(call->results[k]);
    if (call->rehearsal)
        torch.check(call->destination, self->entry->name, "libopmark", 0, "not taken");
    /* An input that is partly overwritten cannot be handed back. */
    if (call->status == OM_ERROR_MEMORY && self->form == IN_PLACE)
        torch.check(false, self->entry->name, "libopmark", 0, om_last_error());
    return call->rehearsal;
}

/* PyTorch's exceptions pass through these two, where nothing is left to clean up. */
__attribute__((noinline)) static void serve_boxed(slot *self, const void *handle, uint64_t keys,
                                                  torch_stack *stack) {
    const int count = self->argument_count;
    aten_value args[MAX_ARGUMENTS];
    aten_call call;
    for (int k = 0; k < count; k++)
        args[k] = unbox(stack->end - count + k);
    if (!take(self, keys, args, &call))
        self->original.boxed(self->original.functor, handle, keys, stack);
    else if (call.destination)
        return_argument(stack, count, (int)(call.destination - args));
    else
        return_tensors(stack, count, call.results, call.result_count);
}

/* The register that holds the functor. The keys and then the arguments follow it. */
static int functor_register(const slot *self) {
    return self->form == RETURNS;
}

__attribute__((noinline)) static void *serve_unboxed(slot *self, frame *passed) {
    word *words = passed->registers, *functor = &words[functor_register(self)];
    aten_value args[MAX_ARGUMENTS];
    aten_call call;
    read_frame(passed, functor_register(self) + 2, self->types, args);
    if (take(self, (uint64_t)functor[1].integer, args, &call)) {
        move_results(words[0].pointer, call.results, call.result_count);
        return call.destination ? (void *)call.destination->tensor : words[0].pointer;
    }
    const torch_kernel *original = &self->original;
    functor->pointer = original->functor;
    return ((unboxed_fn *)(original->symbolic ? original->symbolic : original->unboxed))(
        words[0].integer, words[1].integer, words[2].integer, words[3].integer, words[4].integer,
        words[5].integer, passed->real, *passed->stack);
}

/* The dispatcher passes no pointer of ours, so each slot needs functions of its own. The slots are
 * numbered in octal. */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define ALL(X) EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05)
#define DEFINE(n)                                                                                 \
    static void boxed_##n(void *functor, const void *handle, uint64_t keys, torch_stack *stack) { \
        (void)functor;                                                                            \
        serve_boxed(&slots[n], handle, keys, stack);                                              \
    }                                                                                             \
    static void *unboxed_##n(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f,    \
                             double real, stack_words stack) {                                    \
        return serve_unboxed(&slots[n], &(frame){{{a}, {b}, {c}, {d}, {e}, {f}}, real, &stack});  \
    }
#define LIST(n) {.boxed = boxed_##n, .unboxed = (void (*)(void))unboxed_##n},

ALL(DEFINE)
static const torch_kernel kernels[MAX_SLOTS] = {ALL(LIST)};

/* An operator with symbolic sizes has its unboxed kernel in another field. */
torch_kernel prepare_slot(slot *self, const torch_kernel *original, const char *types) {
    const torch_kernel *ours = &kernels[self - slots];
    const bool unboxed = strlen(types) == (size_t)self->argument_count &&
                         fits_frame(functor_register(self) + 2, types);
    if (unboxed)
        memcpy(self->types, types, (size_t)self->argument_count);
    self->original = *original;
    return (torch_kernel){.boxed = ours->boxed,
                          .unboxed = unboxed && original->unboxed ? ours->unboxed : NULL,
                          .symbolic = unboxed && original->symbolic ? ours->unboxed : NULL};
}

static void add_slot(int *count, const aten_operator *entry, form which) {
    const int index = (*count)++;
    int argument_count = which == WRITES_OUT ? 2 : 1;
    for (const char *letter = entry->arguments; *letter; letter++)
        argument_count += *letter == ' ';
    if (argument_count > MAX_ARGUMENTS)
        *count += MAX_SLOTS;
    else if (index < MAX_SLOTS)
        slots[index] =
            (slot){.entry = entry,
                   .form = which,
                   .key = entry->traits & COMPOSITE ? "CompositeImplicitAutograd" : "CPU",
                   .argument_count = argument_count};
}

int make_slots(void) {
    int count = 0;
    for (const aten_operator *entry = aten_operators; entry->name; entry++) {
        add_slot(&count, entry, entry->traits & ONLY_IN_PLACE ? IN_PLACE : RETURNS);
        if (entry->traits & HAS_OUT)
            add_slot(&count, entry, WRITES_OUT);
        if (entry->traits & HAS_IN_PLACE)
            add_slot(&count, entry, IN_PLACE);
    }
    return count <= MAX_SLOTS ? count : 0;
}
