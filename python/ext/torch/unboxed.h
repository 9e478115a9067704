/* Unboxed kernels, which PyTorch's dispatcher calls as C++ functions. That saves 0.2 to 0.6
 * microseconds a call, or a sixth of a small operator's time.
 *
 * This follows the calling convention of x86-64 and the layouts of libstdc++, which no probe can
 * check. So it is used only with the versions of PyTorch that it was tested with. */
#ifndef PYTHON_TORCH_UNBOXED_H
#define PYTHON_TORCH_UNBOXED_H

#include "value.h"

enum { REGISTER_WORDS = 6, STACK_WORDS = 8 };

typedef union word {
    int64_t integer;
    double real;
    void *pointer;
} word;

typedef struct stack_words {
    word words[STACK_WORDS];
} stack_words;

/* Stands for every kernel's signature, as it has all the places where one of our operators has an
 * argument. The first words are the place for the results, unless a reference is returned; the
 * kernel's functor; and the dispatch keys. What an operator does not use is passed on unread. */
typedef void *unboxed_fn(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, double, stack_words);

typedef struct frame {
    word registers[REGISTER_WORDS];
    double real;
    const stack_words *stack;
} frame;

/* Reads the arguments that start at register `first`. `types` has a letter for each:
 *
 *     T Tensor    O Tensor?    S Scalar    i int    I SymInt    b bool
 *     f float     F float?     L int[]     s str    y ScalarType?
 */
void read_frame(const frame *passed, int first, const char *types, aten_value *args);

/* Whether read_frame knows these types, and they all lie within a frame. */
bool fits_frame(int first, const char *types);

/* Moves tensors from the heap into a Tensor or a std::tuple of them. */
void move_results(torch_tensor *place, torch_tensor *const *results, int count);

#endif
