/* The kernels that the dispatcher calls. A slot is one overload under one dispatch key. */
#ifndef PYTHON_TORCH_SLOTS_H
#define PYTHON_TORCH_SLOTS_H

#include <stdatomic.h>

#include "table.h"

enum { MAX_SLOTS = 64, MAX_REHEARSED = 16 };

typedef enum form { RETURNS, WRITES_OUT, IN_PLACE } form;

typedef struct slot {
    const aten_operator *entry;
    form form;
    const char *key;
    int argument_count;
    torch_kernel original; /* PyTorch's, which gets the calls that we decline */
    atomic_llong taken;
} slot;

extern slot slots[MAX_SLOTS];

/* Fills `slots` from the table. Returns their number, or 0 if there are too many. */
int make_slots(void);

/* What to register for a slot whose `original` is set. */
torch_kernel kernel_of(const slot *self);

/* As `measured` in an aten_call. It must stay valid, as another thread may still be reading it. */
void take_only(const uint64_t *measured);

/* While `threads` is not 0, the calling thread's calls compute nothing. Those that we could take
 * note the signatures that they would have at that thread count, and of the others, those without a
 * destination throw. */
typedef struct rehearsal {
    int threads, count;
    uint64_t signatures[MAX_REHEARSED];
    const aten_operator *entries[MAX_REHEARSED];
} rehearsal;

rehearsal *own_rehearsal(void);

#endif
