/* The kernel checker: runs a family's kernels on every instruction set against a plain reference,
 * on random shapes, strides and alignments, with inaccessible pages around the buffers. */
#ifndef TESTS_CHECKER_H
#define TESTS_CHECKER_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <opmark/core.h>

#include "cpu/caches.h"

typedef struct check_rng {
    uint64_t state;
} check_rng;

uint64_t check_bits(check_rng *rng);
/* From `low` to `high`, both included. */
int64_t check_between(check_rng *rng, int64_t low, int64_t high);
/* From [0, 1). */
double check_uniform(check_rng *rng);
void check_permutation(check_rng *rng, int count, int *order);
/* Lengths that gather around vector widths, with at most `max_elements` in all. */
void check_shape(check_rng *rng, int rank, int64_t max_elements, int64_t *shape);

/* Calls `trial` `count` times on each instruction set that this CPU has, at varying thread counts
 * and tuning. Trial k sees the same random numbers on each. OPMARK_CHECK_SEED picks other
 * trials, OPMARK_CHECK_SCALE multiplies their number, and OPMARK_CHECK_ISA keeps to one instruction
 * set. */
void check_trials(int count, void (*trial)(check_rng *rng));
double check_scale(void);

/* Makes the library plan for these cache sizes. Returns the sizes that it had before. */
om_caches check_use_caches(om_caches sizes);

/* Fails the test, naming the trial, the instruction set and the thread count. */
__attribute__((noreturn, format(printf, 1, 2))) void check_fail(const char *format, ...);
void check_ok(om_status status);
/* Expects `status` to be `expected`, and om_last_error to contain `words`. */
void check_error(om_status status, om_status expected, const char *words);

typedef enum check_layout {
    CHECK_DENSE,  /* row-major */
    CHECK_OUTPUT, /* dense, or with axes reordered, padded, stepped or reversed */
    CHECK_INPUT,  /* as an output, or with axes broadcast */
} check_layout;

/* A tensor filled with random bits. It starts or ends at a guard page, or lies at a random offset.
 */
typedef struct check_tensor {
    om_tensor view;
    unsigned char *memory, *original; /* the accessible pages, and what they first held */
    size_t bytes;
} check_tensor;

check_tensor check_tensor_new(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape,
                              check_layout layout);
/* Makes the tensor read-only, so that a kernel that writes to it faults. */
void check_tensor_protect(check_tensor *tensor);
/* Fails if any byte outside the view's elements has changed, then frees the tensor. */
void check_tensor_free(check_tensor *tensor);

/* The address of the element at a row-major position. */
void *check_element(const om_tensor *tensor, int64_t position);
/* Any real dtype as a double, and back with rounding to nearest, ties to even. */
double check_read(om_dtype dtype, const void *element);
void check_write(om_dtype dtype, void *element, double value);

#endif
