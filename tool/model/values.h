/* Values for inputs. Each depends only on the seed and the element's position. */
#ifndef TOOL_MODEL_VALUES_H
#define TOOL_MODEL_VALUES_H

#include "model/operator.h"

/* SplitMix64. */
static inline uint64_t random_at(uint64_t seed, uint64_t position) {
    uint64_t bits = seed + (position + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline uint64_t hash_text(uint64_t seed, const char *text) {
    for (; *text; text++)
        seed = random_at(seed, (unsigned char)*text);
    return seed;
}

/* From [0, 1). */
static inline double uniform_at(uint64_t seed, uint64_t position) {
    return (double)(int64_t)(random_at(seed, position) >> 11) * 0x1p-53;
}

double normal_at(uint64_t seed, uint64_t position);

/* Fills `count` elements of an input's buffer from `first` on: from its domain, or else by the
 * operator's own `fill`. */
void fill_input(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed);

/* Any bit pattern, so that a misplaced element shows; 0 or 1 for bool. */
void fill_bits(const case_tensor *input, int64_t first, int64_t count, uint64_t seed);

/* Uniform on [low, low + 1), in steps that the dtype holds exactly. */
void fill_uniform(const case_tensor *input, int64_t first, int64_t count, uint64_t seed,
                  double low);

void fill_normal(const case_tensor *input, int64_t first, int64_t count, uint64_t seed);

/* The gradient that a backward pass is given. The parameter `grad` chooses ones or normal values.
 */
void fill_gradient(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed);

/* Stores one value, for fills that the above do not cover. */
void fill_one(const case_tensor *input, int64_t position, double value);

#endif
