/* Correct generators that share nothing with the library or with the verifier of samplers. */
#ifndef TESTS_GENERATORS_H
#define TESTS_GENERATORS_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **unused __attribute__((unused)))
#define SEEDED(test) cmocka_unit_test_setup(test, seed)

static uint64_t state[2];

/* xoroshiro128** */
static inline uint64_t bits(void) {
    const uint64_t a = state[0], b = state[1] ^ a, times5 = a * 5;
    state[0] = (a << 24 | a >> 40) ^ b ^ b << 16;
    state[1] = b << 37 | b >> 27;
    return (times5 << 7 | times5 >> 57) * 9;
}

static inline int seed(void **unused __attribute__((unused))) {
    state[0] = 0x243f6a8885a308d3;
    state[1] = 0x13198a2e03707344;
    return 0;
}

/* Only 24, as many float32 samplers have, unless a test of float64 asks for more. */
static int uniform_bits = 24;

static inline double uniform(void) {
    return (double)(bits() >> (64 - uniform_bits)) / (double)(1LL << uniform_bits);
}

static inline double exponential(void) {
    return -log(1 - uniform());
}

static inline double normal(void) {
    const double radius = sqrt(2 * exponential());
    return radius * cosf((float)(2 * M_PI * uniform()));
}

static inline double gamma_draw(double shape) {
    const double boost = shape >= 1 ? 1 : shape > 0 ? exp(-exponential() / shape) : 0;
    const double d = shape + (shape < 1) - 1 / 3.0;
    for (;;) {
        const double z = normal(), root = 1 + z / sqrt(9 * d), v = root * root * root;
        if (v > 0 && -exponential() < z * z / 2 + d * (1 - v + log(v)))
            return boost * d * v;
    }
}

/* Counts a Poisson process's arrivals, skipping ahead while the end is surely far. */
static inline double poisson(double time) {
    double count = 0;
    while (time > 150) {
        const double skipped = floor(time - 10 * sqrt(time));
        time -= gamma_draw(skipped);
        count += skipped;
    }
    const double end = exp(-time);
    double product = uniform();
    while (product > end) {
        product *= uniform();
        count++;
    }
    return count;
}

#endif
