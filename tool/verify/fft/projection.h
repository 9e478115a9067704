/* Checks a Fourier transform in one pass over its input and one over its output.
 *
 * Both are summed down to a single line along the last axis: the output with random weights along
 * each other axis, and the input with those weights' transforms. The reference then transforms that
 * one line. By linearity, what differs is a random projection of the output's error, in which every
 * element takes part and whose norm estimates the error's. */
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
