#include "worker/native.h"

#include <dlfcn.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "backend.h"
#include "backend_files.h"
#include "base/clock.h"
#include "case/elements.h"
#include "worker/channel.h"

#define DECLARE(name) extern const backend name##_backend;
FOR_EACH_NATIVE_BACKEND(DECLARE)
DECLARE(limit)

typedef struct buffer {
    void *mapping;
    size_t mapped, bytes;
} buffer;

typedef struct worker {
    const backend *hosted;
    int threads;
    json_t *request; /* the one that loaded the case */
    backend_call call;
    buffer inputs[BACKEND_MAX_TENSORS], outputs[BACKEND_MAX_TENSORS];
    size_t input_count, output_count;
    bool fresh, prepared, poisons;
} worker;

static json_t *answer(const char *key, const char *text) {
    return json_pack("{so}", key, text_to_json(text));
}

/* As the Python worker does it, so that every backend gets the same alignment and pages. */
static void *map_buffer(buffer *memory) {
    const size_t huge_page = 2 << 20, alignment = memory->bytes >= 2 * huge_page ? huge_page : 1;
    memory->mapped = memory->bytes + alignment;
    char *mapping =
        mmap(NULL, memory->mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    memory->mapping = mapping;
    char *start = mapping + -(uintptr_t)mapping % alignment;
    if (alignment == huge_page)
        madvise(start, memory->bytes, MADV_HUGEPAGE);
    return start;
}

static bool make_tensors(const json_t *specs, bool allocate, om_tensor *tensors, buffer *buffers) {
    size_t index;
    const json_t *spec;
    json_array_foreach (specs, index, spec) {
        om_tensor *tensor = &tensors[index];
        const json_t *shape = json_object_get(spec, "shape");
        const json_t *strides = json_object_get(spec, "strides");
        tensor->dtype = dtype_named(json_text(spec, "dtype"));
        tensor->rank = (int)json_array_size(shape);
        for (int axis = 0; axis < tensor->rank; axis++) {
            tensor->shape[axis] = json_integer_value(json_array_get(shape, (size_t)axis));
            tensor->strides[axis] = json_integer_value(json_array_get(strides, (size_t)axis));
        }
        buffers[index].bytes = (size_t)json_number(spec, "bytes");
        if (allocate && !(tensor->data = map_buffer(&buffers[index])))
            return false;
    }
    return true;
}

static json_t *addresses(const om_tensor *tensors, size_t count) {
    json_t *list = json_array();
    for (size_t k = 0; k < count; k++)
        json_array_append_new(list, json_integer((json_int_t)(uintptr_t)tensors[k].data));
    return list;
}

static json_t *load(worker *w, json_t *request) {
    const json_t *inputs = json_object_get(request, "inputs");
    const json_t *outputs = json_object_get(request, "outputs");
    w->request = json_incref(request);
    w->fresh = json_flag(request, "fresh");
    w->input_count = json_array_size(inputs);
    w->output_count = json_array_size(outputs);
    w->call.params = json_object_get(request, "params");
    w->call.threads = w->threads;
    w->call.seed = (uint64_t)json_integer_value(json_object_get(request, "seed"));
    for (w->call.op = w->hosted->ops; w->call.op->name; w->call.op++)
        if (strcmp(w->call.op->name, json_text(request, "op")) == 0)
            break;
    if (!w->call.op->name)
        return answer("unsupported", "no such operator");
    if (!make_tensors(inputs, true, w->call.inputs, w->inputs) ||
        !make_tensors(outputs, !w->fresh, w->call.outputs, w->outputs))
        return answer("crashed", "out of memory");
    return json_pack("{soso}", "inputs", addresses(w->call.inputs, w->input_count), "outputs",
                     addresses(w->call.outputs, w->output_count));
}

static json_t *prepare(worker *w) {
    w->prepared = true;
    const bool supported = !w->call.op->prepare || w->call.op->prepare(&w->call);
    return answer(supported ? "method" : "unsupported", w->call.message);
}

static bool renew_outputs(worker *w) {
    for (size_t k = 0; k < w->output_count; k++) {
        om_free(w->call.outputs[k].data);
        if (!(w->call.outputs[k].data = om_alloc(w->outputs[k].bytes)))
            return BACKEND_REFUSE(&w->call, "out of memory");
        if (w->poisons)
            memset(w->call.outputs[k].data, 0xff, w->outputs[k].bytes);
    }
    return true;
}

static bool repeat(worker *w, int64_t calls) {
    bool (*const run)(backend_call *) = w->call.op->run;
    while (calls-- > 0)
        if ((w->fresh && !renew_outputs(w)) || !run(&w->call))
            return false;
    return true;
}

static json_t *time_block(worker *w, const json_t *request) {
    const int64_t per_lap = (int64_t)json_number(request, "per_lap");
    w->poisons = json_flag(request, "poison");
    bool ok = repeat(w, (int64_t)json_number(request, "warm"));
    json_t *laps = json_array();
    for (int64_t left = (int64_t)json_number(request, "calls"); ok && left > 0; left -= per_lap) {
        const int64_t start = clock_ns();
        ok = repeat(w, left < per_lap ? left : per_lap);
        json_array_append_new(laps, json_integer(clock_ns() - start));
    }
    if (ok)
        return json_pack("{soso}", "laps", laps, "outputs",
                         addresses(w->call.outputs, w->output_count));
    json_decref(laps);
    return answer("crashed", w->call.message);
}

static json_t *unload(worker *w) {
    if (w->prepared && w->call.op->release)
        w->call.op->release(&w->call);
    for (int k = 0; k < BACKEND_MAX_TENSORS; k++) {
        if (w->inputs[k].mapping)
            munmap(w->inputs[k].mapping, w->inputs[k].mapped);
        if (w->outputs[k].mapping)
            munmap(w->outputs[k].mapping, w->outputs[k].mapped);
        if (w->fresh)
            om_free(w->call.outputs[k].data);
    }
    json_decref(w->request);
    *w = (worker){.hosted = w->hosted, .threads = w->threads};
    malloc_trim(0);
    return json_object();
}

static json_t *serve(worker *w, json_t *request) {
    const char *action = json_text(request, "do");
    if (strcmp(action, "load") == 0)
        return load(w, request);
    if (w->request && strcmp(action, "prepare") == 0)
        return prepare(w);
    if (w->prepared && strcmp(action, "time") == 0)
        return time_block(w, request);
    return unload(w);
}

static const backend *find_backend(const char *name) {
#define MATCH(file)               \
    if (strcmp(name, #file) == 0) \
        return &file##_backend;
    FOR_EACH_NATIVE_BACKEND(MATCH)
    MATCH(limit)
    void *module = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
    return module ? dlsym(module, "module_backend") : NULL;
}

static json_t *greet(const backend *hosted, int threads) {
    backend_start start = {.threads = threads};
    if (!hosted)
        return answer("missing", dlerror());
    if (!hosted->start(&start))
        return answer("failed", start.text);
    json_t *operators = json_array();
    for (const backend_op *op = hosted->ops; op->name; op++)
        json_array_append_new(operators, json_string(op->name));
    return json_pack("{sososi}", "version", text_to_json(start.text), "operators", operators,
                     "threads", start.threads);
}

int native_worker_main(const char *name, int threads) {
    static worker w;
    w.hosted = find_backend(name);
    w.threads = threads;
    json_t *reply = greet(w.hosted, threads), *request;
    while (channel_send(WORKER_CHANNEL_FD, reply) && w.hosted &&
           channel_receive(WORKER_CHANNEL_FD, NULL, NULL, &request) == CHANNEL_OK) {
        json_decref(reply);
        reply = serve(&w, request);
        json_decref(request);
    }
    json_decref(reply);
    return 0;
}
