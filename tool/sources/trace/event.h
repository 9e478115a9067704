/* One call of an operator, as PyTorch's profiler records it. */
#ifndef TOOL_EVENT_H
#define TOOL_EVENT_H

#include <opmark/core.h>

#include "base/text.h"

enum {
    MIN_EVENT_ARGUMENTS = 32, /* so many can be read even if the call lacks them; they are empty */
    MAX_EVENT_ARGUMENTS = 1024, /* an event with more is `cut` */
    MAX_EVENT_ITEMS = 8192,     /* tensors in all the lists of one event */
};

/* A tensor's lengths or strides. */
typedef struct extents {
    int count;
    int64_t at[OM_MAX_RANK];
} extents;

/* One tensor in a list. A trace does not record its dtype. */
typedef struct list_item {
    extents dims, strides;
} list_item;

typedef struct argument {
    char type[40];    /* in C++, such as "long int"; or "Scalar" or "TensorList"; "" for None */
    char value[1024]; /* such as "[1, 2]"; "" for a tensor */
    extents dims, strides;
    list_item *items; /* the tensors of a list; they belong to the event */
    int item_count;
    bool given; /* the call has this argument, if only as None */
    bool unfit; /* part of it is lost, or it is beyond what a case can hold */
} argument;

/* Start with event_create. The reader uses one of these for all the events of a trace. */
typedef struct event {
    char name[200], pid[64], tid[64];
    int64_t start_ns, duration_ns;
    uint32_t id;          /* "External id", which links a call to its work on a GPU; or 0 */
    uint32_t correlation; /* links a launch to its work on a GPU; or 0 */
    bool has_shapes, has_strides, has_values;
    bool damaged; /* a length or stride is not a whole number */
    bool cut;     /* it has more arguments than are kept */
    argument *arguments;
    int argument_count; /* those given as None included */
    list_item *items;
    int item_count;
} event;

event event_create(void);
/* Empties it for the next event. */
void event_clear(event *call);
void event_free(event *call);

/* The argument at a position, which then counts as given. Null beyond the limit. */
argument *event_argument(event *call, int position);
/* The same for a tensor of a list. Positions must come in order. */
list_item *event_item(event *call, argument *list, int position);

/* Under torch.func, an inner call records the arguments of the calls around it before its own.
 * This returns its own. It tells them by a repeat in their types, so it is only for operators whose
 * own types do not repeat. */
const argument *event_own_arguments(const event *call);

/* Describes the tensor as a trace would. */
void argument_set_tensor(argument *tensor, const om_tensor *view);

/* opmark's name for a tensor's dtype. Null for anything that is no tensor of a known dtype. */
const char *argument_dtype(const argument *tensor);
/* The same for a dtype that is passed as a value. */
const char *argument_as_dtype(const argument *scalar);

bool argument_has_dtype(const argument *tensor, const char *dtype);
bool argument_is_quantized(const argument *tensor);
bool argument_is_true(const argument *flag);
/* By their numbers in PyTorch. */
#define MEMORY_FORMATS \
    NAMES("contiguous_format", "preserve_format", "channels_last", "channels_last_3d")
/* For an enum that is passed as its number or its name: that entry of `names`, or null. */
const char *argument_as_choice(const argument *number, const char *const *names);
/* False unless it is a list of 1 to OM_MAX_RANK whole numbers. */
bool argument_as_ints(const argument *list, extents *values);

/* Whether the tensor has no gaps, and its axes are stored in this order. Null means row-major. */
bool argument_is_dense(const argument *tensor, const extents *order);
/* The axes from the slowest to the fastest in memory. */
extents argument_axis_order(const argument *tensor);

#endif
