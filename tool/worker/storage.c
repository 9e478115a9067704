#include "worker/storage.h"

#include <opmark/cuda.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/system.h"

static size_t with_margins(size_t bytes) {
    return margin_before() + bytes + margin_after(bytes);
}

/* A mapping is laid out as: fence, margin, buffer, margin, fence. */
static size_t fenced_bytes(size_t bytes) {
    return FENCE_BYTES + with_margins(bytes) + FENCE_BYTES;
}

static char *map_buffer(size_t bytes) {
    const size_t slack = bytes >= HUGE_TENSOR_BYTES ? HUGE_PAGE_BYTES : 0,
                 size = fenced_bytes(bytes);
    char *mapping = mmap(NULL, size + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    const size_t lead = FENCE_BYTES + margin_before();
    const size_t skipped = slack ? -((uintptr_t)mapping + lead) % HUGE_PAGE_BYTES : 0;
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

/* It is written, or every page would be the kernel's one page of zeros. */
static const char *other_memory(size_t bytes) {
    static char *other;
    if (!other)
        other = memset(must(map_buffer(bytes)), 1, bytes);
    return other;
}

static bool allocate(const storage *self, stored_tensor *tensor, fault *why) {
    for (int copy = 0; copy < self->copies; copy++) {
        const bool is_own = copy == 0 || tensor->is_copied;
        if (!(tensor->copies[copy] = is_own ? map_buffer(tensor->bytes) : tensor->copies[0]))
            return REFUSE(why, "the worker is out of memory");
        if (tensor->is_copied && self->copies > 1)
            memset(tensor->copies[copy], FIRST_TOUCH_BYTE, tensor->bytes);
    }
    void *memory = NULL;
    const char *failure =
        self->gpu ? self->gpu->allocate(&memory, with_margins(tensor->bytes)) : NULL;
    tensor->on_gpu = memory && !failure ? (char *)memory + margin_before() : NULL;
    return !failure ||
           REFUSE(why, "a tensor needs %zu bytes on the GPU; %s", tensor->bytes, failure);
}

static void describe_input(storage *self, stored_tensor *tensor, const wire_tensor_message *spec,
                           bool all_cold) {
    const bool is_cold = all_cold || spec->cold;
    tensor->is_varied = spec->varied;
    tensor->is_copied = spec->varied || (is_cold && !spec->updated);
    self->is_cold |= is_cold;
    self->is_varied |= spec->varied;
    self->copies_differ |= spec->varied;
    self->has_cold_updates |= is_cold && spec->updated;
    self->has_marked_copies |= is_cold && (spec->constant || spec->cold);
}

static void describe_output(storage *self, stored_tensor *tensor, const wire_tensor_message *spec,
                            const load_request_message *request) {
    tensor->is_copied = spec->updated ? self->has_cold_updates : request->cold && !request->fresh;
    tensor->is_result = !spec->updated && !spec->absent;
    tensor->is_optional = spec->optional;
    self->copies_differ |= tensor->is_copied;
    if (spec->updated) { /* it takes over the view of its input */
        tensor->initial = &self->tensors[spec->twin];
        tensor->view = self->tensors[spec->twin].view;
        self->tensors[spec->twin].view = NULL;
        self->has_updates = true;
    }
}

bool storage_create(storage *self, const load_request_message *request, owned_call *call,
                    const gpu_tools *gpu, fault *why) {
    const size_t inputs = json_array_size(request->inputs);
    const size_t count = inputs + json_array_size(request->outputs);
    *self = (storage){zeroed(count, sizeof *self->tensors),
                      (int)inputs,
                      (int)count,
                      (int)request->copies,
                      .is_cold = request->cold,
                      .gpu = gpu,
                      .gpu_index = call->call.device.index};
    om_tensor *next_view = call->tensors;
    for (size_t k = 0; k < count; k++) {
        const bool is_input = k < inputs;
        const wire_tensor_message spec =
            wire_tensor_decode(is_input ? json_array_get(request->inputs, k)
                                        : json_array_get(request->outputs, k - inputs));
        stored_tensor *tensor = &self->tensors[k];
        tensor->bytes = (size_t)spec.bytes;
        if (is_input || !spec.updated) {
            tensor->view = spec.absent ? NULL : next_view;
            next_view++;
        }
        if (is_input)
            describe_input(self, tensor, &spec, request->cold);
        else
            describe_output(self, tensor, &spec, request);
        if (!allocate(self, tensor, why))
            return false;
    }
    if (self->is_cold && self->copies > 1) /* while it can have huge pages */
        other_memory((size_t)request->evict_bytes);
    return true;
}

/* glibc's aligned allocation does not reuse a freed block for the first dozen calls, which would
 * then all be timed with page faults. So results that need no huge pages are aligned here. */
static void allocate_result(stored_tensor *tensor) {
    enum { LEAST_ON_HUGE_PAGES = 4 << 20 };
    if (tensor->bytes >= LEAST_ON_HUGE_PAGES) {
        tensor->fresh = om_alloc(tensor->bytes);
        return;
    }
    char *block = tensor->fresh_block = malloc(tensor->bytes + CACHE_LINE_BYTES);
    tensor->fresh = block ? block + -(uintptr_t)block % CACHE_LINE_BYTES : NULL;
}

static void free_result(const storage *self, stored_tensor *tensor) {
    if (self->gpu)
        om_cuda_free(self->gpu_index, tensor->fresh);
    else if (tensor->fresh_block)
        free(tensor->fresh_block);
    else
        om_free(tensor->fresh);
    tensor->fresh = tensor->fresh_block = NULL;
}

void storage_free(storage *self) {
    for (int k = 0; k < self->count; k++) {
        stored_tensor *tensor = &self->tensors[k];
        if (tensor->fresh)
            free_result(self, tensor);
        const int buffers = tensor->is_copied ? self->copies : 1;
        for (int copy = 0; copy < buffers && tensor->copies[copy]; copy++)
            unmap_buffer(tensor->copies[copy], tensor->bytes);
        if (tensor->on_gpu)
            self->gpu->release(tensor->on_gpu - margin_before());
    }
    free(self->tensors);
}

json_t *storage_addresses(const storage *self, bool fresh) {
    json_t *list = json_array();
    for (const stored_tensor *at = self->tensors; at < self->tensors + self->count; at++) {
        const void *address = fresh && at->fresh && !self->gpu ? at->fresh : at->copies[0];
        json_array_append_new(list, json_integer((json_int_t)(uintptr_t)address));
    }
    return list;
}

json_t *storage_addresses_of_copies(const storage *self) {
    json_t *list = json_array();
    for (int copy = 0; copy < self->copies; copy++)
        for (const stored_tensor *at = self->tensors; at < self->tensors + self->count; at++)
            json_array_append_new(list, json_integer((json_int_t)(uintptr_t)at->copies[copy]));
    return list;
}

static size_t entry_of(const json_t *span, size_t index) {
    return (size_t)json_integer_value(json_array_get(span, index));
}

const char *storage_spread(const storage *self, const json_t *written) {
    const char *failure = NULL;
    for (size_t k = 0; !failure && k < json_array_size(written); k++) {
        const json_t *span = json_array_get(written, k);
        const stored_tensor *tensor = &self->tensors[entry_of(span, 0)];
        const size_t offset = entry_of(span, 1), bytes = entry_of(span, 2);
        const char *from = tensor->copies[0] + offset;
        const bool spreads =
            (int)entry_of(span, 0) < self->inputs && tensor->is_copied && !tensor->is_varied;
        for (int copy = 1; spreads && copy < self->copies; copy++)
            memcpy(tensor->copies[copy] + offset, from, bytes);
        if (self->gpu)
            failure = self->gpu->transfer(tensor->on_gpu + offset, from, bytes);
    }
    return failure;
}

const char *storage_spread_margins(const storage *self) {
    const char *failure = NULL;
    for (const stored_tensor *at = self->tensors;
         self->gpu && !failure && at < self->tensors + self->count; at++) {
        const size_t before = margin_before(), end = at->bytes;
        failure = self->gpu->transfer(at->on_gpu - before, at->copies[0] - before, before);
        if (!failure)
            failure = self->gpu->transfer(at->on_gpu + end, at->copies[0] + end, margin_after(end));
    }
    return failure;
}

#define FOR_EACH_OUTPUT(tensor, self)                              \
    for (stored_tensor *tensor = (self)->tensors + (self)->inputs; \
         tensor < (self)->tensors + (self)->count; tensor++)

const char *storage_restore(const storage *self, int copy) {
    const char *failure = NULL;
    FOR_EACH_OUTPUT(tensor, self) {
        if (tensor->initial && !self->gpu)
            memcpy(tensor->copies[copy], tensor->initial->copies[copy], tensor->bytes);
        else if (tensor->initial && !failure)
            failure = self->gpu->transfer(tensor->on_gpu, tensor->initial->on_gpu, tensor->bytes);
    }
    return failure;
}

const char *storage_renew_results(storage *self, bool poison) {
    FOR_EACH_OUTPUT(tensor, self) {
        /* New memory could not show that an optional result was left out. */
        if (!tensor->is_result || tensor->is_optional)
            continue;
        free_result(self, tensor);
        if (!self->gpu)
            allocate_result(tensor);
        else if (om_cuda_alloc(self->gpu_index, tensor->bytes, &tensor->fresh) != OM_OK)
            return om_last_error();
        tensor->view->data = tensor->fresh;
        if (!tensor->fresh)
            return "out of memory";
        if (poison && self->gpu)
            self->gpu->plain_move(tensor->fresh, NULL, tensor->bytes);
        else if (poison)
            memset(tensor->fresh, POISON_NAN, tensor->bytes);
    }
    return NULL;
}

const char *storage_collect(const storage *self) {
    const char *failure = NULL;
    for (int k = 0; self->gpu && !failure && k < self->count; k++) {
        const stored_tensor *tensor = &self->tensors[k];
        const bool is_fresh = tensor->fresh && tensor->view->data == tensor->fresh;
        failure = is_fresh ? self->gpu->transfer(tensor->copies[0], tensor->fresh, tensor->bytes)
                           : self->gpu->transfer(tensor->copies[0] - margin_before(),
                                                 tensor->on_gpu - margin_before(),
                                                 with_margins(tensor->bytes));
    }
    return failure;
}

/* No call overwrites a mark that falls between the elements of a strided result. */
static bool can_be_marked(const stored_tensor *tensor) {
    return tensor->is_result && tensor->is_copied && !tensor->is_optional &&
           tensor->bytes >= sizeof(uint64_t) &&
           tensor->bytes ==
               (size_t)om_tensor_elements(tensor->view) * om_dtype_size(tensor->view->dtype);
}

/* Returns whether a mark was there already. */
static bool visit_marks(const storage *self, uint64_t copies, bool sets) {
    const uint64_t mark = (uint32_t)MARK_HALF * 0x100000001ULL;
    bool found = false;
    FOR_EACH_OUTPUT(tensor, self) {
        const size_t last_word = tensor->bytes / sizeof mark - 1;
        for (int copy = 1; can_be_marked(tensor) && copy < self->copies; copy++)
            for (size_t k = 0; (copies >> copy & 1) && k < MARKS_PER_OUTPUT; k++) {
                uint64_t *word =
                    (uint64_t *)tensor->copies[copy] + last_word * k / (MARKS_PER_OUTPUT - 1);
                found |= *word == mark;
                if (sets)
                    *word = mark;
            }
    }
    return found;
}

void storage_mark_results(const storage *self, uint64_t copies) {
    visit_marks(self, copies, true);
}

static bool was_updated(const storage *self, int copy) {
    FOR_EACH_OUTPUT(tensor, self) {
        if (tensor->initial &&
            memcmp(tensor->copies[copy], tensor->initial->copies[copy], tensor->bytes) != 0)
            return true;
    }
    return false;
}

bool storage_shows_skipped_call(const storage *self, uint64_t copies, bool by_marks) {
    _Static_assert(MAX_COPIES <= 64, "each copy has a bit");
    bool seen[2] = {false, false};
    for (int copy = 0; self->has_cold_updates && !self->is_varied && copy < self->copies; copy++)
        if (copies >> copy & 1)
            seen[was_updated(self, copy)] = true;
    return (seen[false] && seen[true]) || (by_marks && visit_marks(self, copies, false));
}

void storage_evict(size_t bytes) {
    const volatile char *other = other_memory(bytes);
    for (size_t at = 0; at < bytes; at += CACHE_LINE_BYTES)
        (void)other[at];
}

void storage_pass_gap(size_t bytes, size_t step) {
    /* On whatever pages the system gives unasked, as a model's memory is. */
    static volatile char *other;
    if (!other) {
        void *mapping =
            mmap(NULL, MOST_GAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        other = memset(must(mapping == MAP_FAILED ? NULL : mapping), 1, MOST_GAP_BYTES);
    }
    for (size_t at = 0; at < bytes; at += step)
        (void)other[at];
}
