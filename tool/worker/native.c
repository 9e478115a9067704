#include "worker/native.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend.h"
#include "backend_files.h"
#include "base/text.h"
#include "model/channel.h"
#include "worker/c_plugin.h"
#include "worker/session.h"

#define DECLARE(name) extern const om_plugin name##_backend;
FOR_EACH_NATIVE_BACKEND(DECLARE)
DECLARE(limit)

static json_t *answer(session *current, const worker_context *context, json_t *request) {
    const request_action what = action_of(request);
    if (what == DO_prepare && current->load_json)
        return session_prepare(current, request);
    if (what == DO_time && current->prepared)
        return session_time(current, request);
    if (what != DO_load && what != DO_unload)
        return ENCODE(request_failure, .crashed = "the worker did not expect this request");
    if (current->load_json)
        session_unload(current);
    return what == DO_load ? session_load(current, context, request) : json_object();
}

static const void *find_export(const char *path, const char *symbol, fault *why) {
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const void *found = module ? dlsym(module, symbol) : NULL;
    if (!found)
        fault_set(why, "%s", dlerror());
    return found;
}

static const om_plugin *find_backend(const char *name, const char *library, fault *why) {
    if (strcmp(name, PLUGIN_BACKEND) == 0)
        return c_plugin_open(library, why);
#define MATCH(file)               \
    if (strcmp(name, #file) == 0) \
        return &file##_backend;
    FOR_EACH_NATIVE_BACKEND(MATCH)
    MATCH(limit)
    if (*library && !find_export(library, "om_version", why))
        return NULL;
    return find_export(name, "opmark_plugin", why);
}

/* Returns the `gpu` of a results file. */
static json_t *open_gpu(worker_context *context, fault *why) {
    static om_plugin_gpu services;
    const char *module = getenv(GPU_MODULE_VARIABLE), *description = "";
    if (!module || access(module, F_OK) != 0) {
        fault_set(why, "this opmark was built without CUDA; build it again with nvcc on the PATH");
        return NULL;
    }
    const gpu_tools *gpu = context->gpu = find_export(module, "opmark_gpu", why);
    if (!gpu)
        return NULL;
    services =
        (om_plugin_gpu){gpu->allocate, gpu->release, gpu->plain_move, gpu->reciprocals, gpu->peak};
    context->gpu_services = &services;
    const char *failure = gpu->open(context->device.index, &description);
    if (failure)
        fault_set(why, "%s", failure);
    return failure ? NULL : json_loads(description, 0, NULL);
}

/* Takes over `gpu`. */
static json_t *start_backend(const worker_context *context, json_t *gpu) {
    const om_plugin *hosted = context->hosted;
    const char *timeout = getenv(TIMEOUT_VARIABLE);
    om_plugin_start start = {context->device, context->threads,
                             timeout ? strtod(timeout, NULL) : 0};
    snprintf(start.text, sizeof start.text, "%s", hosted->version ? hosted->version : "");
    if (hosted->start && hosted->start(&start) != OM_PLUGIN_OK) {
        json_decref(gpu);
        return ENCODE(start_failure, .failed = start.text);
    }
    json_t *operators = json_array();
    for (const om_plugin_op *op = hosted->ops; op->name; op++)
        json_array_append_new(operators, text_to_json(op->name));
    return ENCODE(greeting, .version = start.text, .operators = operators,
                  .threads = hosted->start ? start.threads : 0, .gpu = gpu);
}

static json_t *greet(worker_context *context, const char *name, const char *library) {
    const char *index = getenv(GPU_INDEX_VARIABLE);
    fault why;
    const om_plugin *hosted = context->hosted = find_backend(name, library, &why);
    if (!hosted)
        return *library ? ENCODE(start_failure, .failed = why.text)
                        : ENCODE(start_failure, .missing = why.text);
    if (index)
        context->device = (om_device){OM_DEVICE_CUDA, (int)strtol(index, NULL, 10)};
    if (!hosted->any_device && hosted->device != context->device.kind)
        return ENCODE(start_failure,
                      .elsewhere = index ? "it runs on the CPU only" : "it needs --device cuda");
    json_t *gpu = index ? open_gpu(context, &why) : NULL;
    return index && !gpu ? ENCODE(start_failure, .failed = why.text) : start_backend(context, gpu);
}

static session *watched;

/* A plug-in that asks for a tensor by a wrong name gets null, and often dies of that before it can
 * return. The command quotes what a dead worker has printed last. */
static void show_unknown_name(void) {
    const char *sentence = session_unknown_name(watched);
    if (sentence && write(STDERR_FILENO, sentence, strlen(sentence)) < 0)
        return; /* there is nowhere else to say it */
}

static void show_cause(int number) {
    void *frames[8];
    if (session_unknown_name(watched))
        show_unknown_name();
    else
        backtrace_symbols_fd(frames + 2, backtrace(frames, COUNT_OF(frames)) - 2, STDERR_FILENO);
    raise(number);
}

static void watch_crashes(session *current) {
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    const struct sigaction action = {.sa_handler = show_cause, .sa_flags = (int)SA_RESETHAND};
    watched = current;
    atexit(show_unknown_name);
    backtrace(&(void *){NULL}, 1); /* its first call allocates, which a handler must not */
    for (int k = 0; k < COUNT_OF(numbers); k++)
        sigaction(numbers[k], &action, NULL);
}

int native_worker_main(const char *name, int threads, const char *library) {
    static session current;
    static worker_context context;
    const pid_t owner = getpid(); /* a backend's fork may return into this loop */
    context.threads = threads;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (strcmp(name, PLUGIN_BACKEND) == 0)
        watch_crashes(&current);
    json_t *reply = greet(&context, name, library), *request;
    const bool started = greeting_decode(reply).operators;
    while (getpid() == owner && channel_send(WORKER_CHANNEL_FD, reply) && started &&
           channel_receive(WORKER_CHANNEL_FD, NULL, NULL, &request) == CHANNEL_OK) {
        json_decref(reply);
        reply = answer(&current, &context, request);
        json_decref(request);
        if (context.gpu && context.gpu->wait())
            json_object_update_new(reply, ENCODE(request_failure, .broken = true));
    }
    if (getpid() != owner)
        _exit(0);
    json_decref(reply);
    return 0;
}
