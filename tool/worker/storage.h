/* The memory of a native worker's tensors. The command reads and writes one copy of each, on the
 * host. The backend works on that copy, or on a GPU's. A tensor that is cold or varied has further
 * copies, which the calls take in turn; all copies of the case share its other tensors.
 *
 * An updated tensor has two buffers. The one among the inputs keeps its initial values, and no
 * backend sees it. The one among the outputs is restored from it before each call.
 *
 * python/opmark/worker/storage.py does the same for a Python worker. */
#ifndef TOOL_WORKER_STORAGE_H
#define TOOL_WORKER_STORAGE_H

#include "base/fault.h"
#include "gpu/gpu.h"
#include "worker/call.h"

typedef struct stored_tensor {
    size_t bytes;
    char *copies[MAX_COPIES];            /* the first is the command's */
    bool is_copied;                      /* otherwise all of `copies` are the same buffer */
    bool is_varied;                      /* each copy has values of its own */
    bool is_optional;                    /* a result that a call need not write */
    char *on_gpu;                        /* it has the same margins */
    om_tensor *view;                     /* through which the backend sees it, if it does */
    const struct stored_tensor *initial; /* for an updated tensor, its initial values */
    bool is_result;                      /* an output that is present, and is no updated input */
    void *fresh;       /* in a fresh case, the result that was allocated for the latest call */
    void *fresh_block; /* from malloc, if that result lies within a larger block */
} stored_tensor;

typedef struct storage {
    stored_tensor *tensors; /* the inputs, then the outputs */
    int inputs, count, copies;
    bool has_updates, is_cold, is_varied;
    bool has_cold_updates;  /* then every updated tensor is copied; otherwise none is */
    bool copies_differ;     /* in their inputs' values or in their outputs */
    bool has_marked_copies; /* of a tensor that is marked constant or cold */
    const gpu_tools *gpu;
    int gpu_index;
} storage;

/* False if memory runs out. End with storage_free either way. `gpu` is null on the CPU. */
bool storage_create(storage *self, const load_request_message *request, owned_call *call,
                    const gpu_tools *gpu, fault *why);
void storage_free(storage *self);

/* Points the call's tensors at one of the copies. */
static inline void storage_select(const storage *self, int copy) {
    for (const stored_tensor *at = self->tensors; at < self->tensors + self->count; at++)
        if (at->view)
            at->view->data = self->gpu ? at->on_gpu : at->copies[copy];
}

/* Where the command finds the tensors: with `fresh`, the latest results. */
json_t *storage_addresses(const storage *self, bool fresh);
/* Those of the first copy, then those of the second, and so on. */
json_t *storage_addresses_of_copies(const storage *self);

/* The next five return null on success, and otherwise what went wrong. */

/* Passes on to the other copies what the command has written: a list of [tensor, offset, bytes]. A
 * varied input's copies keep their own values. */
const char *storage_spread(const storage *self, const json_t *written);
/* Gives the GPU's copies the margins that the command has filled. */
const char *storage_spread_margins(const storage *self);
/* Gives the updated tensors of one copy their initial values again. */
const char *storage_restore(const storage *self, int copy);
/* Frees the latest results, allocates new ones and points the call at them. */
const char *storage_renew_results(storage *self, bool poison);
/* Brings the tensors back from the GPU. */
const char *storage_collect(const storage *self);

/* The command checks only the first copy. To see that calls on other copies do their work too, the
 * first function marks some words of their results. After the calls, the second looks for a mark
 * that is left, or for equal inputs that were updated in only some of the copies. Bit k of `copies`
 * stands for copy k. */
void storage_mark_results(const storage *self, uint64_t copies);
bool storage_shows_skipped_call(const storage *self, uint64_t copies, bool by_marks);

/* Reads so much other memory that no cache holds a tensor any more. */
void storage_evict(size_t bytes);
/* Reads a word every `step` bytes of so much other memory, which is at most MOST_GAP_BYTES. */
void storage_pass_gap(size_t bytes, size_t step);

#endif
