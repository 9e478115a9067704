/* What the samplers' tests share: a plain Philox stream, and one way to call any sampler. */
#ifndef TESTS_RANDOM_SUPPORT_H
#define TESTS_RANDOM_SUPPORT_H

#include <opmark/random.h>

#include "checker.h"

#define PICK(rng, array) (array)[check_between(rng, 0, sizeof(array) / sizeof *(array)-1)]

void plain_philox(uint32_t *c, uint32_t key0, uint32_t key1);

/* The layout that lib/random/README.md gives. */
uint32_t block_word(om_rng rng, uint32_t plane, int64_t number, int64_t word);
uint32_t word_at(om_rng rng, uint32_t plane, int64_t index);
double fine_uniform(om_rng rng, int64_t index);

om_rng random_state(check_rng *rng);
check_tensor random_output(check_rng *rng, om_dtype dtype, int64_t most);

typedef enum sampler {
    UNIFORM,
    NORMAL,
    EXPONENTIAL,
    GAMMA,
    POISSON,
    NEGATIVE_BINOMIAL,
    GENERALIZED,
    RANDINT
} sampler;

om_status call_sampler(sampler kind, om_rng state, om_param a, om_param b, const om_tensor *out);

#endif
