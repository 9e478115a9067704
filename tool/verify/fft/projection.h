/* Checks a Fourier transform in one pass over its input and one over its output.
 *
 * Both are summed down to a single line along the last axis: the output with random weights along
 * each other axis, and the input with those weights' transforms. The reference then transforms that
 * one line. For a matrix, with F the transform, w the weights and Y = F X F the right output:
 *
 *     w' Y = ((F w)' X) F
 *
 * So the two lines differ by w' E, a random projection of the output's error E. Every element takes
 * part in it, and its norm estimates that of E. */
#ifndef TOOL_PROJECTION_H
#define TOOL_PROJECTION_H

#include "model/operator.h"

typedef struct transform {
    const om_tensor *input, *output;
    int64_t lengths[OM_MAX_RANK]; /* of the full signal along each axis; 0 for a batch axis */
    int half_axis;                /* the axis along which the input is half a spectrum, or -1 */
    int sign;
    long double scale;
} transform;

/* The output's error in the L2 norm, relative to the output. The tensors must not be empty. */
double projection_error(const transform *is, readback *outputs, uint64_t seed);

/* The most memory that this takes. */
int64_t projection_bytes(const transform *is);

#endif
