#include "process/worker_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/utf8.h"
#include "process/machine.h"
#include "worker/native.h"

static bool add_backend(worker_set *all, const char *text, fault *why) {
    if (all->count == MAX_BACKENDS)
        return REFUSE(why, "more than %d backends, the limit", MAX_BACKENDS);
    backend_spec *spec = &all->workers[all->count].spec;
    if (!backend_spec_parse(spec, text, why))
        return false;
    utf8_mend(spec->label);
    for (int earlier = all->count++; earlier-- > 0;)
        if (strcmp(all->workers[earlier].spec.label, spec->label) == 0)
            return REFUSE(why,
                          "two backends have the label '%s'; give one its own, as in -b new=%s",
                          spec->label, spec->name);
    return true;
}

static backend_spec limit_spec(void) {
    return (backend_spec){.kind = BACKEND_NATIVE,
                          .label = must(strdup("the limit")),
                          .name = must(strdup(LIMIT_BACKEND))};
}

bool worker_set_parse(worker_set *all, const json_t *specs, bool on_gpu, fault *why) {
    *all = (worker_set){.limits = {.memory.spec = limit_spec(), .compute.spec = limit_spec()},
                        .missing = json_object()};
    for (size_t k = 0; k < json_array_size(specs); k++)
        if (!add_backend(all, json_string_value(json_array_get(specs, k)), why))
            return false;
    for (int k = 0; json_array_size(specs) == 0 && backend_name_at(k); k++)
        if (backend_is_default(k, on_gpu) && !add_backend(all, backend_name_at(k), why))
            return false;
    return true;
}

static void leave_out(worker_set *all, int index, const char *reason) {
    worker_process *who = &all->workers[index];
    json_t *label = text_to_json(who->spec.label);
    json_object_set_new(all->missing, json_string_value(label), text_to_json(reason));
    json_decref(label);
    worker_free(who);
    memmove(who, who + 1, (size_t)(--all->count - index) * sizeof *who);
}

static void place(worker_process *who, const launch *how) {
    process_end(&who->worker, NULL);
    who->how = *how;
}

void worker_set_place(worker_set *all, int threads, const settings *with) {
    const launch how = {threads,         machine_first_core(threads),
                        with->verbose,   with->on_gpu,
                        with->gpu_index, with->timeout_s};
    place(&all->limits.memory, &how);
    place(&all->limits.compute, &how);
    for (int k = 0; k < all->count; k++)
        place(&all->workers[k], &how);
}

/* The first time, the memory limit's worker is started at once: it needs nothing but the device, so
 * its failure says that no worker can run. Otherwise the limits start when a case needs them. */
bool worker_set_start(worker_set *all, int threads, const settings *with, fault *why) {
    worker_set_place(all, threads, with);
    if (!all->limits.memory.greeting && worker_start(&all->limits.memory, 0, why) != START_OK)
        return REFUSE(why, "%s: %s", with->on_gpu ? "--device cuda" : "a worker cannot start",
                      why->text);
    for (int k = 0; k < all->count; k++) {
        worker_process *who = &all->workers[k];
        const start_result result = worker_start(who, with->timeout_s, why);
        const bool absent = result == START_MISSING || result == START_ELSEWHERE;
        if (absent && !who->greeting && !backend_is_plugin(&who->spec))
            leave_out(all, k--, why->text);
        else if (result != START_OK && !who->greeting) /* if it ran before, only its cells fail */
            return REFUSE(why, "%s cannot start: %s", who->spec.label, why->text);
    }
    return true;
}

/* Null unless the backend is a user's own file. */
static json_t *checksum_of(const backend_spec *spec) {
    char *path = must(strdup(spec->library ? spec->library : spec->name));
    if (spec->kind == BACKEND_PLUGIN && !text_ends_with(path, ".py") && strchr(path, ':'))
        *strrchr(path, ':') = '\0';
    json_t *sum = spec->library || backend_is_plugin(spec) ? checksum_of_file(path) : NULL;
    free(path);
    return sum;
}

json_t *worker_set_describe(const worker_set *all) {
    json_t *list = json_array();
    for (const worker_process *who = all->workers; who < all->workers + all->count; who++) {
        json_t *entry =
            json_pack("{so so ss}", "label", text_to_json(who->spec.label), "name",
                      text_to_json(who->spec.name), "version", json_text(who->greeting, "version"));
        json_object_set(entry, "python", json_object_get(who->greeting, "python"));
        json_object_set_new(entry, "checksum", checksum_of(&who->spec));
        if (who->spec.library)
            json_object_set_new(entry, "library", text_to_json(who->spec.library));
        json_array_append_new(list, entry);
    }
    return list;
}

json_t *worker_set_gpu(const worker_set *all) {
    return json_object_get(all->limits.memory.greeting, "gpu");
}

void worker_set_free(worker_set *all) {
    worker_free(&all->limits.memory);
    worker_free(&all->limits.compute);
    for (int k = 0; k < all->count; k++)
        worker_free(&all->workers[k]);
    json_decref(all->missing);
}
