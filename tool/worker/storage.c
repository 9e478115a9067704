#include "worker/storage.h"

#include <string.h>
#include <sys/mman.h>

#include "base/system.h"
#include "model/elements.h"

static const size_t HUGE_PAGE = 2 << 20;

/* Each buffer has a margin on either side, which the command watches, and beyond those a fence that
 * no access survives. The Python worker does the same, so that all get one alignment and paging. */
static const size_t FENCE_BYTES = 1 << 20;

static size_t fenced_bytes(size_t bytes) {
    return FENCE_BYTES + margin_before() + bytes + margin_after(bytes) + FENCE_BYTES;
}

static char *map_buffer(size_t bytes) {
    const size_t slack = bytes >= HUGE_TENSOR_BYTES ? HUGE_PAGE : 0, size = fenced_bytes(bytes);
    char *mapping = mmap(NULL, size + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    const size_t lead = FENCE_BYTES + margin_before();
    const size_t skipped = slack ? -((uintptr_t)mapping + lead) % HUGE_PAGE : 0;
    munmap(mapping, skipped);
    mapping += skipped;
    munmap(mapping + size, slack - skipped);
    if (mprotect(mapping + FENCE_BYTES, size - 2 * FENCE_BYTES, PROT_READ | PROT_WRITE) != 0) {
        munmap(mapping, size);
        return NULL;
    }
    if (slack)
        system_ask_for_huge_pages(mapping + lead, bytes);
    return mapping + lead;
}

static void unmap_buffer(char *buffer, size_t bytes) {
    munmap(buffer - margin_before() - FENCE_BYTES, fenced_bytes(bytes));
}

static void describe(om_tensor *tensor, const json_t *spec) {
    const json_t *shape = json_object_get(spec, "shape");
    const json_t *strides = json_object_get(spec, "strides");
    tensor->dtype = dtype_named(json_text(spec, "dtype"));
    tensor->rank = (int)json_array_size(shape);
    for (int axis = 0; axis < tensor->rank; axis++) {
        tensor->shape[axis] = json_integer_value(json_array_get(shape, (size_t)axis));
        tensor->strides[axis] = json_integer_value(json_array_get(strides, (size_t)axis));
    }
}

bool storage_create(storage *self, backend_call *call, const json_t *load_request, fault *why) {
    const json_t *specs = json_object_get(load_request, "tensors");
    self->inputs = (int)json_number(load_request, "inputs");
    self->copies = (int)json_number(load_request, "copies");
    self->count = (int)json_array_size(specs);
    self->gpu = call->gpu;
    for (int k = 0; k < self->count; k++) {
        stored_tensor *tensor = &self->tensors[k];
        describe(storage_view(self, call, k), json_array_get(specs, (size_t)k));
        storage_view(self, call, k)->device = call->device;
        tensor->bytes = (size_t)json_number(json_array_get(specs, (size_t)k), "bytes");
        for (int copy = 0; copy < self->copies; copy++) {
            if (!(tensor->copies[copy] = map_buffer(tensor->bytes)))
                return REFUSE(why, "the worker is out of memory");
            if (self->copies > 1) /* so that no timed call meets a new page */
                memset(tensor->copies[copy], 0x5a, tensor->bytes);
        }
        const char *failure =
            self->gpu ? self->gpu->allocate(&tensor->on_gpu, tensor->bytes) : NULL;
        if (failure)
            return REFUSE(why, "a tensor needs %zu bytes on the GPU; %s", tensor->bytes, failure);
    }
    return true;
}

void storage_free(storage *self) {
    for (stored_tensor *tensor = self->tensors; tensor < self->tensors + self->count; tensor++) {
        for (int copy = 0; copy < self->copies && tensor->copies[copy]; copy++)
            unmap_buffer(tensor->copies[copy], tensor->bytes);
        if (tensor->on_gpu)
            self->gpu->release(tensor->on_gpu);
    }
}

static size_t entry_of(const json_t *span, size_t index) {
    return (size_t)json_integer_value(json_array_get(span, index));
}

bool storage_spread(const storage *self, const json_t *written, fault *why) {
    size_t index;
    const json_t *span;
    json_array_foreach (written, index, span) {
        const stored_tensor *tensor = &self->tensors[entry_of(span, 0)];
        const size_t offset = entry_of(span, 1), bytes = entry_of(span, 2);
        const char *from = tensor->copies[0] + offset;
        for (int copy = 1; copy < self->copies && (int)entry_of(span, 0) < self->inputs; copy++)
            memcpy(tensor->copies[copy] + offset, from, bytes);
        const char *failure =
            self->gpu ? self->gpu->transfer((char *)tensor->on_gpu + offset, from, bytes) : NULL;
        if (failure)
            return REFUSE(why, "%s", failure);
    }
    return true;
}

static bool visit_marks(const storage *self, int copies, bool sets) {
    enum { MARKS = 8 };
    static const uint64_t mark = 0xfff5a5a5ffa5a5a5;
    bool found = false;
    for (const stored_tensor *tensor = self->tensors + self->inputs;
         tensor < self->tensors + self->count; tensor++) {
        const size_t words = tensor->bytes / sizeof mark;
        for (int k = MARKS; words > 0 && k < copies * MARKS; k++) {
            uint64_t *word =
                (uint64_t *)tensor->copies[k / MARKS] + (words - 1) * (k % MARKS) / (MARKS - 1);
            found |= *word == mark;
            if (sets)
                *word = mark;
        }
    }
    return found;
}

void storage_mark_outputs(const storage *self, int copies) {
    visit_marks(self, copies, true);
}

bool storage_has_marks(const storage *self, int copies) {
    return visit_marks(self, copies, false);
}

bool storage_collect(const storage *self, backend_call *call, fault *why) {
    for (int k = 0; self->gpu && k < self->count; k++) {
        const char *failure = self->gpu->transfer(
            self->tensors[k].copies[0], storage_view(self, call, k)->data, self->tensors[k].bytes);
        if (failure)
            return REFUSE(why, "%s", failure);
    }
    return true;
}

void storage_evict(size_t bytes) {
    enum { LINE = 64 };
    static volatile char *other;
    if (!other) /* written, or every page would be the one page of zeros */
        other = memset(must(map_buffer(bytes)), 1, bytes);
    for (size_t at = 0; at < bytes; at += LINE)
        (void)other[at];
}
