/* Each GPU kernel against the CPU's, which its own tests hold to a plain reference. */
#ifndef TESTS_TWINS_H
#define TESTS_TWINS_H

#include <opmark/opmark.h>

#include "checker.h"

/* A tensor on the CPU, and a copy on the GPU that is aligned alike and has nothing to spare. */
typedef struct twin {
    check_tensor host;
    om_tensor gpu;
    char *start, *before; /* of the host's bytes that the copy has; what those first held */
    void *memory;
    size_t bytes;
} twin;

#define ON(on_gpu, pair) ((on_gpu) ? &(pair).gpu : &(pair).host.view)

twin twin_new(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape, check_layout layout);
/* Dense, and aligned to 16 bytes as the fastest kernels need. */
twin twin_aligned(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape);
/* Gives each real, or part of a complex number, a value from [low, high), rounded to the dtype. */
void twin_fill(twin *self, check_rng *rng, double low, double high);
/* After the host's values have been set in another way. */
void twin_upload(twin *self);

/* Counts the elements that differ by more than `tolerance` times (`scale` + the CPU's size). With a
 * tolerance of 0 bits must agree. Fails if the GPU has written anywhere else. Frees the twin. */
int64_t twin_count_differences(twin *self, double tolerance, double scale);
/* The same, allowing none. An input passes only if it is intact. */
void twin_check(twin *self, double tolerance, double scale);

/* Calls `trial` `count` times on one instruction set: the GPU does not depend on that. */
void twin_trials(int count, void (*trial)(check_rng *rng));

extern const struct CMUnitTest move_tests[], sum_tests[], random_tests[], float_tests[],
    device_tests[];

#endif
