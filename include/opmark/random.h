/* Random numbers from the counter-based generator Philox4x32-10.
 *
 * The element at row-major position i of an output depends only on the generator's three fields, on
 * i, on that element's parameters and on the dtype: not on the shape, the strides, the thread count
 * or the instruction set. Streams are stable across releases only from version 1.0.
 *
 * Parameters are checked before anything is drawn. A call that fails on them names the parameter
 * and its index, and changes neither the generator nor the output. */
#ifndef OPMARK_RANDOM_H
#define OPMARK_RANDOM_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any values are valid: `om_rng rng = {.seed = 42}`. Generators that differ in any field give
 * independent draws. Each successful call adds one to `position`, whatever its size, so threads
 * that share a generator need a lock, or else a copy each, with different streams. */
typedef struct om_rng {
    uint64_t seed, stream, position;
} om_rng;

/* A parameter of a distribution: `tensor`, or `value` where that is null. The tensor has any real
 * dtype and broadcasts to the output's shape as in NumPy. So for n draws from each of m parameters,
 * give parameters of shape (m, 1) and an output of shape (m, n). */
typedef struct om_param {
    const om_tensor *tensor;
    double value;
} om_param;

/* The same for an integer. The tensor has any integer dtype. */
typedef struct om_int_param {
    const om_tensor *tensor;
    int64_t value;
} om_int_param;

/* Fills a tensor of any integer dtype with the raw stream, as little-endian bytes. */
OM_API om_status om_random_bits(om_rng *rng, const om_tensor *out);

/* Continuous distributions. `out` has any float dtype, which must hold the bounds, `loc` and
 * `scale`. Parameters are refused if a draw might overflow it. A scale or a shape may be 0. */

/* low <= x < high after rounding to the dtype; if the bounds are equal, x is `low`. */
OM_API om_status om_random_uniform(om_rng *rng, om_param low, om_param high, const om_tensor *out);
/* `scale` is the standard deviation. */
OM_API om_status om_random_normal(om_rng *rng, om_param loc, om_param scale, const om_tensor *out);
/* `scale` is the mean: the reciprocal of the rate. */
OM_API om_status om_random_exponential(om_rng *rng, om_param scale, const om_tensor *out);
/* The mean is shape * scale. Draws are above 0 unless one of the two is 0. */
OM_API om_status om_random_gamma(om_rng *rng, om_param shape, om_param scale, const om_tensor *out);

/* Counts. `out` has any float or integer dtype; a float dtype rounds large counts. Parameters are
 * refused if a count might exceed the dtype's largest value, or 2^63. */

OM_API om_status om_random_poisson(om_rng *rng, om_param lam, const om_tensor *out);
/* Failures before success number k >= 0, which need not be whole; 0 < p <= 1. */
OM_API om_status om_random_negative_binomial(om_rng *rng, om_param k, om_param p,
                                             const om_tensor *out);
/* Mean mu >= 0 and variance mu + alpha * mu^2, with alpha >= 0. */
OM_API om_status om_random_generalized_negative_binomial(om_rng *rng, om_param mu, om_param alpha,
                                                         const om_tensor *out);

typedef enum om_distribution {
    OM_RANDOM_UNIFORM,
    OM_RANDOM_NORMAL,
    OM_RANDOM_EXPONENTIAL,
    OM_RANDOM_GAMMA,
    OM_RANDOM_POISSON,
    OM_RANDOM_NEGATIVE_BINOMIAL,
    OM_RANDOM_GENERALIZED_NEGATIVE_BINOMIAL,
} om_distribution;

/* Gives the same draws as that distribution's own function, but also refuses parameters for
 * which the dtype is too coarse. Those are: counts that it might round, a standard deviation of
 * under 32 gaps between its values, a uniform interval of under 256 gaps, and a subnormal scale.
 * It suits a caller that chooses the dtype for its users. A distribution with one parameter
 * ignores `second`. */
OM_API om_status om_random_strict(om_rng *rng, om_distribution distribution, om_param first,
                                  om_param second, const om_tensor *out);

/* Equally likely integers, low <= x < high, in any integer dtype that holds them. */
OM_API om_status om_random_randint(om_rng *rng, om_int_param low, om_int_param high,
                                   const om_tensor *out);
/* The same for low <= x <= high, which can reach the largest value of a 64-bit dtype. It gives the
 * draws that om_random_randint would give for high + 1. A bound above INT64_MAX must be passed as a
 * uint64 tensor, which may have rank 0. */
OM_API om_status om_random_randint_inclusive(om_rng *rng, om_int_param low, om_int_param high,
                                             const om_tensor *out);

/* Draws classes from 0 to K - 1 in proportion to the K weights on the last axis of `probs`, which
 * need not sum to 1. A class of weight 0 is never drawn. The shape of `out` is the other axes of
 * `probs` followed by any more, and its dtype any integer or float type that holds every class.
 *
 * `log_probs` may be null. Otherwise it has out's shape and any float dtype, and receives the
 * logarithm of each drawn class's weight. Each row must then sum to 1, within rounding. */
OM_API om_status om_random_categorical(om_rng *rng, const om_tensor *probs, const om_tensor *out,
                                       const om_tensor *log_probs);

/* The backward pass of those logarithms. `draws` is the forward `out`, and `grad` the gradient of
 * `log_probs`. Sets grad_probs[row][c] to the sum of `grad` over the row's draws of class c,
 * divided by probs[row][c]; where that sum is 0, to 0. Both gradients have any float dtype. If a
 * draw is not a class, the call fails and `grad_probs` may be partly written. */
OM_API om_status om_random_categorical_backward(const om_tensor *grad, const om_tensor *probs,
                                                const om_tensor *draws,
                                                const om_tensor *grad_probs);

#ifdef __cplusplus
}
#endif
#endif
