/* The kernels that the dispatcher calls. A slot is one overload of an operator. */
#ifndef PYTHON_TORCH_SLOTS_H
#define PYTHON_TORCH_SLOTS_H

#include <stdatomic.h>

#include "table.h"

enum { MAX_SLOTS = 48, MAX_ARGUMENTS = 7, MAX_REHEARSED = 16 };

typedef enum form { RETURNS, WRITES_OUT, IN_PLACE } form;

typedef struct slot {
    const aten_operator *entry;
    form form;
    const char *key;
    int argument_count;
    char types[MAX_ARGUMENTS + 1]; /* for read_frame */
    torch_kernel original;         /* PyTorch's, which gets the calls that we decline */
    atomic_llong taken;
} slot;

extern slot slots[MAX_SLOTS];

/* Fills `slots` from the table. Returns their number, or 0 if the table exceeds a limit above. */
int make_slots(void);

/* Returns what to register in the place of `original`. That is an unboxed kernel too, if `types`
 * has the letters for read_frame. */
torch_kernel prepare_slot(slot *self, const torch_kernel *original, const char *types);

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
