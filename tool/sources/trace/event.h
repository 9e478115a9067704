/* One call of an operator, as PyTorch's profiler records it. */
#ifndef TOOL_EVENT_H
#define TOOL_EVENT_H

#include <opmark/core.h>

#include "base/text.h"

/* Room for those of any operator with a counterpart, several times over. */
enum { MAX_EVENT_ARGUMENTS = 48 };

/* A tensor's lengths or strides. */
typedef struct extents {
    int count;
    int64_t at[OM_MAX_RANK];
} extents;

typedef struct argument {
    char type[40];   /* in C++, such as "long int"; or "Scalar"; "" for None */
    char value[256]; /* such as "[1, 2]"; "" for a tensor */
    extents dims, strides;
    bool given; /* the call has this argument, if only as None */
    bool unfit; /* a list of tensors, or beyond what a case can hold */
} argument;

void argument_clear(argument *slot);

typedef struct event {
    char name[200], pid[64], tid[64];
    int64_t start_ns, duration_ns;
    uint32_t id; /* "External id", which links a call to its work on a GPU; or 0 */
    bool has_shapes, has_strides, has_values;
    bool damaged; /* a length or stride is not a whole number */
    argument arguments[MAX_EVENT_ARGUMENTS];
} event;

/* Under torch.func, a call that is passed on records the arguments of the calls around it before
 * its own. Keeps only its own. */
void event_drop_repeats(event *call);

/* opmark's name for a tensor's dtype. Null for anything that is no tensor of a known dtype. */
const char *argument_dtype(const argument *tensor);
/* The same for a dtype that is passed as a value. */
const char *argument_as_dtype(const argument *scalar);

bool argument_is_quantized(const argument *tensor);
bool argument_as_ints(const argument *list, extents *values);

/* Whether these are the strides of a dense tensor whose axes are stored in this order. Null is the
 * order that they have. */
bool argument_is_dense(const argument *tensor, const extents *order);
/* The axes from the slowest to the fastest in memory. */
extents argument_axis_order(const argument *tensor);

#endif
