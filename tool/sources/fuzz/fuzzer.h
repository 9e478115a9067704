/* Draws random shapes and memory layouts, for any operator that takes `shape` and `strides`. */
#ifndef TOOL_FUZZER_H
#define TOOL_FUZZER_H

#include <opmark/core.h>

#include "base/fault.h"

enum { FUZZ_DEFAULT_SAMPLES = 10, FUZZ_MAX_RANK = 8 };

/* What the flags say. */
typedef struct fuzz_options {
    int64_t seed, samples;
    double probability_regular; /* of a length having no prime factor above 5 */
} fuzz_options;

#define FUZZ_DEFAULTS \
    { 0, FUZZ_DEFAULT_SAMPLES, 1 }

/* What a suite says. */
typedef struct fuzz_space {
    double rank_weights[FUZZ_MAX_RANK]; /* for ranks 1, 2 and so on */
    double lengths[2], elements[2];     /* the least and the most */
    double max_bytes;                   /* of the buffer, with its gaps */
} fuzz_space;

typedef struct fuzzed_tensor {
    int rank;
    int64_t shape[FUZZ_MAX_RANK], strides[FUZZ_MAX_RANK];
} fuzzed_tensor;

/* Sample number `index`, which depends only on these arguments. */
bool fuzzer_draw(const fuzz_space *space, const fuzz_options *options, size_t element_bytes,
                 int64_t index, fuzzed_tensor *drawn, fault *why);

#endif
