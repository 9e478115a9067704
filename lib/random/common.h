/* What the front ends of the samplers share. */
#ifndef OM_RANDOM_COMMON_H
#define OM_RANDOM_COMMON_H

#include <stdatomic.h>

#include "core/tensor.h"
#include "random/operand.h"

/* Elements of cheap work, such as a uniform or a check, that are worth a thread. */
enum { OM_CHEAP_GRAIN = 16384 };

const om_limits *om_limits_of(om_dtype dtype);

/* "[2, 0]": the index of a row-major position, for messages. Empty at rank 0. */
om_shape_text om_format_index(int rank, const int64_t *shape, int64_t position);

/* The least position at which any thread has found a fault; INT64_MAX while there is none. */
typedef _Atomic int64_t om_first_fault;
void om_note_fault(om_first_fault *fault, int64_t position);

#endif
