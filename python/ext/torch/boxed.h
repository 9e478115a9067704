/* Boxed kernels, which PyTorch's dispatcher calls with a stack of tagged values.
 *
 * None of these layouts is promised by PyTorch, so `is_fall_through` and `probe` check them before
 * any operator is touched. */
#ifndef PYTHON_TORCH_BOXED_H
#define PYTHON_TORCH_BOXED_H

#include "value.h"

struct torch_value {
    union {
        int64_t integer;
        double real;
        bool flag;
        torch_tensor tensor;
        const struct torch_list *list;
        const struct torch_text *text;
    };
    uint32_t tag;
};

/* std::vector<c10::IValue>. A kernel replaces its arguments, the last values, with its results. */
typedef struct torch_stack {
    torch_value *begin, *end, *limit;
} torch_stack;

struct torch_list {
    uintptr_t counted[2];
    torch_stack items;
};

struct torch_text {
    uintptr_t counted[2];
    const char *characters;
    int64_t length;
};

typedef void boxed_fn(void *functor, const void *handle, uint64_t keys, torch_stack *stack);

/* The start of c10::KernelFunction. All zeros is a valid rest. */
typedef struct torch_kernel {
    void *functor;
    boxed_fn *boxed;
    void (*unboxed)(void), (*symbolic)(void);
} torch_kernel;

/* What the probe has found. */
typedef struct torch_layout {
    uint32_t none, tensor, real, integer, flag, text, list; /* tags */
    int keys_word, object_word; /* where a tensor has its dispatch keys and its Python object */
    uint64_t plain_keys;        /* those of an ordinary CPU tensor */
    bool checked;
} torch_layout;

extern torch_layout layout;

/* Whether a kernel that PyTorch made to fall through looks like one. */
bool is_fall_through(const torch_kernel *kernel);

/* The kernel of the operator that opmark/torch/_host.py calls with known values. Sets `layout`. */
boxed_fn probe;

/* Registers a kernel until the result is passed to torch.delete_library_object. Null on failure. */
torch_library *register_kernel(const char *space, const char *name, const char *key,
                               torch_kernel kernel);

aten_value unbox(const torch_value *value);

/* Replaces the last `argument_count` values by the results, which are deleted. */
void return_tensors(torch_stack *stack, int argument_count, torch_tensor *const *results,
                    int count);

/* The same for an operator that returns one of its arguments. */
void return_argument(torch_stack *stack, int argument_count, int index);

#endif
