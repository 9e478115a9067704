#include "worker/native.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend_files.h"
#include "base/text.h"
#include "model/channel.h"
#include "worker/c_plugin.h"
#include "worker/session.h"

#define DECLARE(name) extern const backend name##_backend;
FOR_EACH_NATIVE_BACKEND(DECLARE)
DECLARE(limit)

typedef struct worker {
    const backend *hosted;
    int threads;
    om_device device;
    const gpu_tools *gpu;
    session loaded;
} worker;

static json_t *load(worker *w, json_t *request) {
    backend_call *call = &w->loaded.call;
    call->threads = w->threads;
    call->device = w->device;
    call->gpu = w->gpu;
    for (call->op = w->hosted->ops; call->op->name; call->op++)
        if (strcmp(call->op->name, json_text(request, "op")) == 0)
            return session_load(&w->loaded, request);
    return channel_answer("unsupported", "no such operator");
}

static json_t *serve(worker *w, json_t *request) {
    const char *action = json_text(request, "do");
    if (strcmp(action, "load") == 0)
        return load(w, request);
    if (w->loaded.request && strcmp(action, "prepare") == 0)
        return session_prepare(&w->loaded, request);
    if (w->loaded.prepared && strcmp(action, "time") == 0)
        return session_time(&w->loaded, request);
    session_unload(&w->loaded);
    return json_object();
}

static const void *find_export(const char *path, const char *symbol, fault *why) {
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const void *found = module ? dlsym(module, symbol) : NULL;
    if (!found)
        fault_set(why, "%s", dlerror());
    return found;
}

static const backend *find_backend(const char *name, const char *library, fault *why) {
    if (strcmp(name, PLUGIN_BACKEND) == 0)
        return c_plugin_open(library, why);
#define MATCH(file)               \
    if (strcmp(name, #file) == 0) \
        return &file##_backend;
    FOR_EACH_NATIVE_BACKEND(MATCH)
    MATCH(limit)
    return *library && !find_export(library, "om_version", why)
               ? NULL
               : find_export(name, "module_backend", why);
}

/* Returns the `gpu` of a results file. */
static json_t *open_gpu(worker *w, fault *why) {
    const char *module = getenv(GPU_MODULE_VARIABLE), *description = "", *failure;
    if (!module || access(module, F_OK) != 0)
        failure = "this opmark was built without CUDA; build it again with nvcc on the PATH";
    else if (!(w->gpu = find_export(module, "opmark_gpu", why)))
        return NULL;
    else
        failure = w->gpu->open(w->device.index, &description);
    if (failure)
        fault_set(why, "%s", failure);
    return failure ? NULL : json_loads(description, 0, NULL);
}

static json_t *greet(worker *w, const char *name, const char *library) {
    const char *index = getenv(GPU_INDEX_VARIABLE);
    fault why;
    if (!(w->hosted = find_backend(name, library, &why)))
        return channel_answer(*library ? "failed" : "missing", why.text);
    if (w->hosted->devices == (index ? CPU_ONLY : GPU_ONLY))
        return channel_answer("elsewhere",
                              index ? "it runs on the CPU only" : "it needs --device cuda");
    if (index)
        w->device = (om_device){OM_DEVICE_CUDA, (int)strtol(index, NULL, 10)};
    json_t *gpu = index ? open_gpu(w, &why) : NULL;
    if (index && !gpu)
        return channel_answer("failed", why.text);
    backend_start start = {.threads = w->threads, .device = w->device};
    if (!w->hosted->start(&start)) {
        json_decref(gpu);
        return channel_answer("failed", start.text);
    }
    json_t *operators = json_array();
    for (const backend_op *op = w->hosted->ops; op->name; op++)
        json_array_append_new(operators, text_to_json(op->name));
    return json_pack("{so so so* so*}", "version", text_to_json(start.text), "operators", operators,
                     "threads", start.threads ? json_integer(start.threads) : NULL, "gpu", gpu);
}

static void show_stack(int number) {
    void *frames[8];
    const int count = backtrace(frames, COUNT_OF(frames));
    backtrace_symbols_fd(frames + 2, count - 2, STDERR_FILENO);
    raise(number);
}

static void watch_crashes(void) {
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    const struct sigaction action = {.sa_handler = show_stack, .sa_flags = (int)SA_RESETHAND};
    backtrace(&(void *){NULL}, 1); /* its first call allocates, which a handler must not */
    for (int k = 0; k < COUNT_OF(numbers); k++)
        sigaction(numbers[k], &action, NULL);
}

int native_worker_main(const char *name, int threads, const char *library) {
    static worker w;
    const pid_t owner = getpid(); /* a backend's fork may return into this loop */
    w.threads = threads;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (strcmp(name, PLUGIN_BACKEND) == 0)
        watch_crashes();
    json_t *reply = greet(&w, name, library), *request;
    const bool started = json_object_get(reply, "operators");
    while (getpid() == owner && channel_send(WORKER_CHANNEL_FD, reply) && started &&
           channel_receive(WORKER_CHANNEL_FD, NULL, NULL, &request) == CHANNEL_OK) {
        json_decref(reply);
        reply = serve(&w, request);
        json_decref(request);
        if (w.gpu && w.gpu->wait())
            json_object_set_new(reply, "broken", json_true());
    }
    if (getpid() != owner)
        _exit(0);
    json_decref(reply);
    return 0;
}
