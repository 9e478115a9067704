/* A native worker's tensors. The command reads and writes one copy of each, in the host's memory.
 * The backend works on that, or on further copies in turn under --cold, or on a GPU's. */
#ifndef TOOL_STORAGE_H
#define TOOL_STORAGE_H

#include <unistd.h>

#include "backend.h"
#include "base/fault.h"

enum { MAX_COPIES = 64, ALL_TENSORS = 2 * BACKEND_MAX_TENSORS };
/* From this size on a tensor lies on huge pages, as NumPy would have it. */
enum { HUGE_TENSOR_BYTES = 4 << 20 };

/* The bytes on either side of a tensor's buffer that belong to nobody: a page, and after it also
 * the rest of its last page. */
static inline size_t margin_before(void) {
    return (size_t)getpagesize();
}

static inline size_t margin_after(size_t bytes) {
    return margin_before() + -bytes % margin_before();
}

typedef struct stored_tensor {
    size_t bytes;
    char *copies[MAX_COPIES]; /* the first is the command's */
    void *on_gpu;
} stored_tensor;

typedef struct storage {
    stored_tensor tensors[ALL_TENSORS]; /* the inputs, then the outputs */
    int inputs, count, copies;
    const gpu_tools *gpu;
} storage;

/* Fills in the call's tensors too. False if memory runs out. End with storage_free either way. */
bool storage_create(storage *self, backend_call *call, const json_t *load_request, fault *why);
void storage_free(storage *self);

static inline om_tensor *storage_view(const storage *self, backend_call *call, int tensor) {
    return tensor < self->inputs ? &call->inputs[tensor] : &call->outputs[tensor - self->inputs];
}

/* Points the call's first `count` tensors at one of the copies. */
static inline void storage_select(const storage *self, backend_call *call, int count, int copy) {
    for (int k = 0; k < count; k++)
        storage_view(self, call, k)->data =
            self->gpu ? self->tensors[k].on_gpu : self->tensors[k].copies[copy];
}

/* Passes on to the other copies what the command has written: a list of [tensor, offset, bytes]. */
bool storage_spread(const storage *self, const json_t *written, fault *why);

/* Marks some words in the outputs of the copies from 1 to `copies` - 1, which are not checked in
 * full; and says whether any such mark is still there. */
void storage_mark_outputs(const storage *self, int copies);
bool storage_has_marks(const storage *self, int copies);

/* Brings the call's tensors back from the GPU. */
bool storage_collect(const storage *self, backend_call *call, fault *why);

/* Reads so much other memory that no cache holds a tensor any more. */
void storage_evict(size_t bytes);

#endif
