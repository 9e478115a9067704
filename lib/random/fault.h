/* Finds and names the first invalid element, when several threads search a tensor. */
#ifndef OM_RANDOM_FAULT_H
#define OM_RANDOM_FAULT_H

#include <stdatomic.h>

#include "core/tensor.h"

/* The least position at which any thread has found a fault, or INT64_MAX if none has. */
typedef _Atomic int64_t om_first_fault;
void om_note_fault(om_first_fault *fault, int64_t position);

/* The index of a row-major position as text, such as "[2, 0]". It is empty for rank 0. */
om_shape_text om_format_index(int rank, const int64_t *shape, int64_t position);

#endif
