#include "unboxed.h"

#include <string.h>

typedef struct optional_tensor {
    torch_tensor tensor;
    bool present;
} optional_tensor;

typedef struct scalar {
    enum { HAS_REAL, HAS_INTEGER } tag;
    _Alignas(16) word number;
} scalar;

typedef struct cursor {
    const frame *passed;
    int registers, stacked; /* how many of each have been used */
} cursor;

static int word_count(char type) {
    return type == 'f' ? 0 : type == 'F' || type == 'L' || type == 's' ? 2 : 1;
}

/* An argument of two words goes on the stack as a whole, if one register is left. */
static const word *next_words(cursor *at, int count) {
    if (at->registers + count <= REGISTER_WORDS)
        return &at->passed->registers[(at->registers += count) - count];
    return &at->passed->stack->words[(at->stacked += count) - count];
}

static aten_value value_of_scalar(const scalar *x) {
    const value_kind kind = x->tag == HAS_REAL ? REAL : x->tag == HAS_INTEGER ? INTEGER : OTHER;
    return (aten_value){.kind = kind, .integer = x->number.integer};
}

/* The bytes of a word beyond a narrow argument are undefined. */
static aten_value next_value(cursor *at, char type) {
    if (type == 'f')
        return (aten_value){.kind = REAL, .real = at->passed->real};
    const word *given = next_words(at, word_count(type));
    const optional_tensor *optional = given->pointer;
    switch (type) {
    case 'T':
        return (aten_value){.kind = TENSOR, .tensor = given->pointer};
    case 'O':
        return (aten_value){.kind = optional->present ? TENSOR : NONE, .tensor = &optional->tensor};
    case 'S':
        return value_of_scalar(given->pointer);
    case 'i':
        return (aten_value){.kind = INTEGER, .integer = given->integer};
    case 'I':
        return (aten_value){.kind = INTEGER, .integer = *(const int64_t *)given->pointer};
    case 'b':
        return (aten_value){.kind = FLAG, .integer = given->integer & 1};
    case 'F':
        return (aten_value){.kind = given[1].integer & 1 ? REAL : NONE, .real = given->real};
    case 'L':
        return (aten_value){
            .kind = INTEGERS, .step = 1, .length = given[1].integer, .integers = given->pointer};
    case 's':
        return (aten_value){.kind = TEXT, .length = given->integer, .text = given[1].pointer};
    default:
        return (aten_value){.kind = given->integer >> 8 & 1 ? INTEGER : NONE,
                            .integer = given->integer & 0xff};
    }
}

void read_frame(const frame *passed, int first, const char *types, aten_value *args) {
    cursor at = {passed, first, 0};
    for (int k = 0; types[k]; k++)
        args[k] = next_value(&at, types[k]);
}

/* A float? that found a register would be split between that and a floating-point one. */
bool fits_frame(int first, const char *types) {
    int registers = first, stacked = 0, reals = 0;
    for (const char *type = types; *type; type++) {
        const int count = word_count(*type);
        if (!strchr("TOSiIbfFLsy", *type) || (*type == 'F' && registers < REGISTER_WORDS))
            return false;
        reals += *type == 'f';
        *(registers + count <= REGISTER_WORDS ? &registers : &stacked) += count;
    }
    return reals <= 1 && stacked <= STACK_WORDS;
}

/* A std::tuple has its last member first. */
void move_results(torch_tensor *place, torch_tensor *const *results, int count) {
    for (int k = 0; k < count; k++) {
        place[count - 1 - k] = *results[k];
        *results[k] = *torch.undefined;
        torch.delete_tensor_object(results[k]);
    }
}
