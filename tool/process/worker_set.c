#include "process/worker_set.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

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

bool worker_set_parse(worker_set *all, const json_t *specs, bool on_gpu, fault *why) {
    *all = (worker_set){.missing = json_object()};
    for (size_t k = 0; k < json_array_size(specs); k++)
        if (!add_backend(all, json_string_value(json_array_get(specs, k)), why))
            return false;
    for (int k = 0; json_array_size(specs) == 0 && backend_name_at(k); k++)
        if (backend_is_default(k, on_gpu) && !add_backend(all, backend_name_at(k), why))
            return false;
    all->workers[all->count++].spec =
        (backend_spec){BACKEND_NATIVE, must(strdup("the limit")), must(strdup(LIMIT_BACKEND))};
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

bool worker_set_start(worker_set *all, int threads, const settings *with, fault *why) {
    const launch how = {threads,         machine_first_core(threads),
                        with->verbose,   with->on_gpu,
                        with->gpu_index, with->timeout_s};
    /* The limit goes first, since it needs nothing but the device. */
    worker_process *limit = &all->workers[all->count - 1];
    limit->how = how;
    if (worker_start(limit, 0, why) != START_OK && !limit->greeting)
        return REFUSE(why, "%s: %s", with->on_gpu ? "--device cuda" : "a worker cannot start",
                      why->text);
    for (int k = 0; k < all->count - 1; k++) {
        worker_process *who = &all->workers[k];
        who->how = how;
        const start_result result = worker_start(who, with->timeout_s, why);
        const bool absent = result == START_MISSING || result == START_ELSEWHERE;
        if (absent && !who->greeting && !backend_is_plugin(&who->spec))
            leave_out(all, k--, why->text);
        else if (result != START_OK && !who->greeting) /* one that has run costs only its cells */
            return REFUSE(why, "%s cannot start: %s", who->spec.label, why->text);
    }
    return true;
}

/* Of a user's own file, whose version may not change when its code does. Null for other backends.
 */
static json_t *checksum_of(const backend_spec *spec) {
    char *path = must(strdup(spec->library ? spec->library : spec->name));
    if (spec->kind == BACKEND_PLUGIN && !text_ends_with(path, ".py"))
        *strrchr(path, ':') = '\0';
    FILE *file = spec->library || backend_is_plugin(spec) ? fopen(path, "rbe") : NULL;
    free(path);
    if (!file)
        return NULL;
    unsigned char bytes[1 << 14];
    uLong sum = 0;
    for (size_t count; (count = fread(bytes, 1, sizeof bytes, file)) > 0;)
        sum = crc32_z(sum, bytes, count);
    fclose(file);
    return json_sprintf("%08lx", sum);
}

json_t *worker_set_describe(const worker_set *all) {
    json_t *list = json_array();
    for (const worker_process *who = all->workers; who < all->workers + all->count - 1; who++) {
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

void worker_set_free(worker_set *all) {
    for (int k = 0; k < all->count; k++)
        worker_free(&all->workers[k]);
    json_decref(all->missing);
}
