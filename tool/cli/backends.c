#include <string.h>

#include "base/printable.h"
#include "cli/commands.h"
#include "process/machine.h"
#include "process/worker_process.h"

/* ATen's are counted apart, since one name can stand for all of them. */
static short_text count_of_operators(const json_t *names) {
    size_t others = 0, of_aten = 0;
    bool has_all = false;
    for (size_t k = 0; k < json_array_size(names); k++) {
        const char *name = json_string_value(json_array_get(names, k));
        if (name && strcmp(name, "aten") == 0)
            has_all = true;
        else if (name && strncmp(name, "aten.", strlen("aten.")) == 0)
            of_aten++;
        else
            others++;
    }
    const short_text plain = text_short("%2zu operator%s", others, others == 1 ? "" : "s");
    if (has_all)
        return text_short("%s, and all of ATen's", plain.text);
    return of_aten ? text_short("%s, and %zu of ATen's", plain.text, of_aten) : plain;
}

static bool show_backend(const char *text, const settings *with, fault *why) {
    worker_process who = {
        .how = {1, machine_first_core(1), with->verbose, with->on_gpu, with->gpu_index}};
    if (!backend_spec_parse(&who.spec, text, why))
        return false;
    fault reason;
    if (worker_start(&who, 0, &reason) == START_OK) {
        const char *python = json_text(who.greeting, "python");
        const short_text count = count_of_operators(json_object_get(who.greeting, "operators"));
        printable_line(stdout, "%-13s %-22s %s%s%s", who.spec.label,
                       json_text(who.greeting, "version"), count.text, *python ? "  in " : "",
                       python);
    } else {
        printable_line(stdout, "%-13s unavailable: %s", who.spec.label, reason.text);
    }
    fflush(stdout);
    worker_free(&who);
    return true;
}

int command_backends(const options *given, fault *why) {
    json_t *specs = json_copy(given->backends);
    json_array_extend(specs, given->arguments);
    const bool all = json_array_size(specs) == 0;
    for (int k = 0; all && backend_name_at(k); k++)
        json_array_append_new(specs, json_string(backend_name_at(k)));
    bool ok = true;
    for (size_t k = 0; ok && k < json_array_size(specs); k++) {
        const char *spec = json_string_value(json_array_get(specs, k));
        if (given->names)
            printable_line(stdout, "%s", spec);
        else
            ok = show_backend(spec, &given->with, why);
    }
    json_decref(specs);
    return ok ? EXIT_FINE : EXIT_BAD_INPUT;
}
