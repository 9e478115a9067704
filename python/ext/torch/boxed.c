#include "boxed.h"

#include <string.h>

enum { MOST_TENSOR_WORDS = 26 }; /* PyTorch asserts this of c10::TensorImpl */

torch_layout layout;

bool is_fall_through(const torch_kernel *kernel) {
    return !kernel->functor && (void (*)(void))kernel->boxed == torch.fall_through &&
           !kernel->unboxed && !kernel->symbolic;
}

/* Destroys the value at `place`, and moves a value from the heap there. */
static void replace_value(torch_value *place, torch_value *fresh) {
    const torch_value old = *place;
    *place = *fresh;
    *fresh = old;
    torch.delete_c10_value_object(fresh);
}

static void pop_values(torch_stack *stack, int count) {
    for (; count > 0; count--) {
        torch_value *last = --stack->end, *zero;
        const bool owns_nothing = last->tag == layout.none || last->tag == layout.integer ||
                                  last->tag == layout.real || last->tag == layout.flag;
        if (!owns_nothing && torch.int64_to_ivalue(0, &zero) == 0)
            replace_value(last, zero);
    }
}

void return_tensors(torch_stack *stack, int argument_count, torch_tensor *const *results,
                    int count) {
    torch_value *first = stack->end - argument_count, *fresh;
    bool boxed = true;
    for (int k = 0; k < count; k++) {
        if ((boxed = boxed && torch.tensor_to_ivalue(results[k], &fresh) == 0))
            replace_value(&first[k], fresh);
        torch.delete_tensor_object(results[k]);
    }
    torch.check(boxed, __func__, "libopmark", 0, "out of memory");
    pop_values(stack, argument_count - count);
}

void return_argument(torch_stack *stack, int argument_count, int index) {
    torch_value *first = stack->end - argument_count;
    const torch_value returned = first[index];
    first[index] = *first;
    *first = returned;
    pop_values(stack, argument_count - 1);
}

static aten_value unbox_list(const torch_stack *items) {
    for (const torch_value *item = items->begin; item != items->end; item++)
        if (item->tag != layout.integer)
            return (aten_value){.kind = OTHER};
    return (aten_value){.kind = INTEGERS,
                        .step = sizeof(torch_value) / sizeof(int64_t),
                        .length = items->end - items->begin,
                        .integers = (const int64_t *)items->begin};
}

aten_value unbox(const torch_value *value) {
    const uint32_t tag = value->tag;
    if (tag == layout.tensor)
        return (aten_value){.kind = TENSOR, .tensor = &value->tensor};
    if (tag == layout.list)
        return unbox_list(&value->list->items);
    if (tag == layout.text)
        return (aten_value){
            .kind = TEXT, .length = value->text->length, .text = value->text->characters};
    if (tag == layout.flag)
        return (aten_value){.kind = FLAG, .integer = value->flag};
    const value_kind kind = tag == layout.integer ? INTEGER
                            : tag == layout.real  ? REAL
                            : tag == layout.none  ? NONE
                                                  : OTHER;
    return (aten_value){.kind = kind, .integer = value->integer};
}

/* Returns 0, the place of the virtual table, if the word is not there. */
static int find_word(const torch_tensor *tensor, int64_t wanted) {
    for (int word = 1; word < MOST_TENSOR_WORDS; word++)
        if (tensor->impl[word] == (uintptr_t)wanted)
            return word;
    return 0;
}

/* No pointer is followed until the numbers beside it are as expected. */
void probe(void *functor, const void *handle, uint64_t keys, torch_stack *stack) {
    enum {
        SEVEN,
        HALF,
        YES,
        NOTHING,
        LIST,
        WORD,
        X,
        X_KEYS,
        X_OBJECT,
        NEGATED,
        NEGATED_KEYS,
        COUNT
    };
    (void)functor, (void)handle;
    if (stack->end != stack->begin + COUNT)
        return;
    const torch_value *given = stack->begin;
    if (given[SEVEN].integer != 7 || given[HALF].real != 0.5 || given[YES].integer != 1 ||
        given[X_KEYS].tag != given[SEVEN].tag || given[X].tag != given[NEGATED].tag || !keys ||
        keys & ~(uint64_t)given[X_KEYS].integer)
        return;
    const torch_stack *items = &given[LIST].list->items;
    if (items->end != items->begin + 2 || items->begin[1].integer != 5 ||
        given[WORD].text->length != 4 || strcmp(given[WORD].text->characters, "text") != 0)
        return;
    const int keys_word = find_word(&given[X].tensor, given[X_KEYS].integer);
    const int object_word = find_word(&given[X].tensor, given[X_OBJECT].integer);
    layout = (torch_layout){
        .none = given[NOTHING].tag,
        .tensor = given[X].tag,
        .real = given[HALF].tag,
        .integer = given[SEVEN].tag,
        .flag = given[YES].tag,
        .text = given[WORD].tag,
        .list = given[LIST].tag,
        .keys_word = keys_word,
        .object_word = object_word,
        .plain_keys = (uint64_t)given[X_KEYS].integer,
        .checked = keys_word && object_word &&
                   given[X_KEYS].integer != given[NEGATED_KEYS].integer &&
                   keys_word == find_word(&given[NEGATED].tensor, given[NEGATED_KEYS].integer)};
    pop_values(stack, COUNT);
}

torch_library *register_kernel(const char *space, const char *name, const char *key,
                               torch_kernel kernel) {
    /* PyTorch 2.14 needs about 40 and 100 bytes for these. */
    struct {
        torch_kernel start;
        void *rest[124];
    } padded = {.start = kernel};
    _Alignas(max_align_t) char wrapped[4096];
    void *schema = NULL;
    torch_library *library;
    if (torch.library_init_impl(space, key, "opmark.torch", 0, &library) != 0)
        return NULL;
    torch.construct_function(wrapped, &padded, 0, 0, &schema);
    torch.implement(library, name, wrapped, 0);
    torch.destroy_function(wrapped);
    return library;
}
