/* The samplers and their use of the stream, which the CPU and the GPU share. */
#ifndef OM_RANDOM_SAMPLERS_H
#define OM_RANDOM_SAMPLERS_H

#include "random/philox.h"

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

/* What a dtype holds. A float type has `digits` bits of precision down to `least_normal`. */
typedef struct om_limits {
    double largest, least_normal;
    int digits;
    bool strict; /* parameters whose draws it would round too coarsely are refused */
} om_limits;

/* Neighbouring values of a float dtype differ by at most this share, or by `least_normal`. */
OM_ANY_DEVICE double om_epsilon_of(const om_limits *limits) {
    return 2.0 / (double)((int64_t)1 << limits->digits);
}

/* Under strict limits, a standard deviation spans at least this many of the dtype's steps, and the
 * interval of a uniform as many as eight standard deviations would. */
enum { STEPS_PER_DEVIATION = 32, DEVIATIONS_PER_INTERVAL = 8 };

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

/* A call of any sampler whose elements have at most two parameters each. */
typedef struct om_request {
    om_sampler sampler;
    om_argument arguments[2];
    const om_tensor *out;
    om_limits limits; /* of the output */
    bool inclusive;   /* randint may draw `high` itself */
} om_request;

/* Every attempt succeeds with probability 1/2 or more, so only parameters that were overwritten
 * after their check can reach this. */
enum { MAX_ATTEMPTS = 128 };

/* The use of each plane of the stream. One with a successor is followed by its low-order bits. */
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
    PLANE_RETRY = 12,                               /* one an attempt */
    PLANE_GAMMA_RETRY = PLANE_RETRY + MAX_ATTEMPTS, /* two an attempt */
};

enum {
    /* A word that starts with this many zeros has too few bits left to resolve the tail. */
    TAIL_BITS = 18,
    /* Twice this many normals hold the x of as many pairs, and then their y. */
    PAIR_RUN = 16,
    /* Counts are inverted below this mean, and with a spread up to the next. */
    LEAST_LARGE_MEAN = 64,
    MOST_MIXED_MEAN = 128,
    OM_COUNT_TABLE = 1024, /* no inverted count reaches this */
};

/* The number of integers that randint chooses from is kept in 64 bits. It is never 0, so 0 stands
 * for 2^64: every 64-bit word is then a fair offset as it is. */
enum { OM_FULL_RANGE = 0 };

/* Other ranges of integers take 64-bit words, since 32-bit ones would be redrawn too often. */
OM_ANY_DEVICE bool om_range_is_narrow(uint64_t range) {
    return range - 1 < 1 << 25 || (range - 1 < 1u << 31 && !(range & (range - 1)));
}

/* A request whose tensors are valid, for a GPU. That checks the values which only it can see. */
typedef struct om_draw_problem {
    om_request request;
    om_philox philox;
    om_interval allowed[2]; /* for real parameters */
} om_draw_problem;

/* Likewise for categorical draws, and for their backward pass. */
typedef struct om_categorical_problem {
    const om_tensor *probs, *draws;
    const om_tensor *log_probs; /* may be null; in the backward pass, their gradient */
    const om_tensor *grad_probs;
    int64_t classes, per_row;
    om_philox philox;
    double *running_sums; /* of each row's weights */
    om_interval allowed;  /* for a row's sum */
} om_categorical_problem;

#endif
