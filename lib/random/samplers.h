/* What the CPU and the GPU share: the list of samplers, their limits, and how they use the
 * stream. */
#ifndef OM_RANDOM_SAMPLERS_H
#define OM_RANDOM_SAMPLERS_H

#include "core/cuda.h"
#include "random/philox.h"

/* The order matters: integers, then continuous distributions, then counts. */
typedef enum om_sampler {
    OM_SAMPLE_BITS,
    OM_SAMPLE_RANDINT,
    OM_SAMPLE_UNIFORM,
    OM_SAMPLE_NORMAL,
    OM_SAMPLE_EXPONENTIAL,
    OM_SAMPLE_GAMMA,
    OM_SAMPLE_POISSON,
    OM_SAMPLE_NEGATIVE_BINOMIAL,
    OM_SAMPLE_GENERALIZED,
    OM_SAMPLER_COUNT
} om_sampler;

/* What a dtype holds. A float type has `digits` bits of precision down to `least_normal`. An
 * integer type has `digits` bits besides its sign. */
typedef struct om_limits {
    double largest, least_normal;
    int digits;
    bool strict; /* refuse parameters whose draws it would round too coarsely */
} om_limits;

/* Neighbouring values of a float dtype differ by at most this times their size, or by
 * `least_normal`. */
OM_ANY_DEVICE double om_epsilon_of(const om_limits *limits) {
    return 2.0 / (double)((int64_t)1 << limits->digits);
}

/* Under strict limits, a standard deviation must span STEPS_PER_DEVIATION gaps between the
 * dtype's values. The interval of a uniform counts as DEVIATIONS_PER_INTERVAL standard
 * deviations. */
enum { STEPS_PER_DEVIATION = 32, DEVIATIONS_PER_INTERVAL = 8 };

/* Parameters are refused unless the dtype holds a bound that a draw exceeds with a probability
 * under exp(-t), for t = TAIL_EXPONENT. With z = TAIL_SIGMAS >= sqrt(2 t), the bounds are:
 *
 *     normal        |loc| + z scale
 *     exponential   t scale
 *     gamma         (shape + z sqrt(shape) + t) scale
 *     counts        mean + z sqrt(mean (1 + dispersion)) + t (1 + dispersion)
 *
 * The last two are Bernstein's inequality. */
#define TAIL_EXPONENT 40.0
#define TAIL_SIGMAS 9.0
/* A gamma draw is rounded several times, so its bound may use only this share of the dtype. */
#define GAMMA_HEADROOM (1 - 0x1p-20)
/* The largest float64 below 2^63. Counts are made in float64, and must convert to int64. */
#define MAX_COUNT (0x1p63 - 0x1p10)
/* A smaller dispersion cannot change the variance, and mean / dispersion could overflow. */
#define MIN_DISPERSION 0x1p-60

typedef struct om_interval {
    double least, most;
} om_interval;

typedef struct om_argument {
    const char *name; /* null if the sampler has no such parameter */
    const om_tensor *tensor;
    union {
        double real;
        int64_t integer;
    } value;
} om_argument;

/* One call of any sampler but the categorical. */
typedef struct om_request {
    om_sampler sampler;
    om_argument arguments[2];
    const om_tensor *out;
    om_limits limits; /* of the output */
    bool inclusive;   /* randint may draw `high` itself */
} om_request;

/* The bound on every rejection loop. An attempt succeeds with a probability of at least 1/2, so
 * only parameters that were overwritten after their check can come to this. */
enum { MAX_ATTEMPTS = 128 };

/* What each plane of the stream (philox.h) is used for. Where a number is skipped, that plane
 * holds further bits for the one before it. */
enum {
    PLANE_MAIN = 0,
    PLANE_RADIUS = 2,
    PLANE_ANGLE = 4,
    PLANE_ACCEPT = 5,
    PLANE_EXPONENTIAL = 6,
    PLANE_COUNT_RADIUS = 8,
    PLANE_COUNT_ANGLE = 9,
    PLANE_COUNT_FINE = 10,
    PLANE_WIDE_INTEGER = 11,
    PLANE_RETRY = 12,                               /* one plane per attempt */
    PLANE_GAMMA_RETRY = PLANE_RETRY + MAX_ATTEMPTS, /* two planes per attempt */
};

enum {
    /* A word with this many leading zeros has too few bits left to resolve an exponential's
     * tail. */
    TAIL_BITS = 18,
    /* Box-Muller makes pairs (x, y). Each 2 * PAIR_RUN elements take the x of PAIR_RUN pairs,
     * and then their y. */
    PAIR_RUN = 16,
    /* Poisson counts invert their CDF below MIN_LARGE_MEAN, and negative binomials up to
     * MAX_MIXED_MEAN. */
    MIN_LARGE_MEAN = 64,
    MAX_MIXED_MEAN = 128,
    OM_COUNT_TABLE = 1024, /* every inverted count is less than this */
};

/* The number of integers that randint chooses from is kept in 64 bits. It is never 0, so 0 stands
 * for 2^64: every 64-bit word is then a fair offset as it is. */
enum { OM_FULL_RANGE = 0 };

/* Whether randint draws from 32-bit words: for a range of up to 2^25, or a power of two up to
 * 2^31. Other ranges take 64-bit words, as they would reject too many 32-bit ones. */
OM_ANY_DEVICE bool om_range_is_narrow(uint64_t range) {
    return range - 1 < 1 << 25 || (range - 1 < 1u << 31 && !(range & (range - 1)));
}

/* A request for the GPU. Its layouts are valid, and the GPU checks the values that lie in its
 * memory. */
typedef struct om_draw_problem {
    om_request request;
    om_philox philox;
    om_interval allowed[2]; /* for real parameters */
} om_draw_problem;

/* The same for categorical draws, and for their backward pass. */
typedef struct om_categorical_problem {
    const om_tensor *probs, *draws;
    const om_tensor *log_probs; /* may be null; in the backward pass, their gradient */
    const om_tensor *grad_probs;
    int64_t classes, per_row;
    om_philox philox;
    double *running_sums; /* of each row's weights */
    om_interval allowed;  /* for a row's sum */
} om_categorical_problem;

typedef om_status om_cuda_draw(om_place place, const om_draw_problem *problem);
typedef om_status om_cuda_categorical(om_place place, const om_categorical_problem *problem);
typedef om_status om_cuda_categorical_backward(om_place place,
                                               const om_categorical_problem *problem);

#endif
