/* `opmark operators`: what the operators are, and which backends have them. */
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "cli/catalogue.h"
#include "cli/commands.h"
#include "ops/python/aten.h"
#include "process/machine.h"
#include "process/worker_process.h"

enum { TEXT_WIDTH = 98, NAME_WIDTH = 37 };

/* Gives each entry's "backends" a member for this one: whether it has the operator, or null if the
 * backend cannot start. */
static bool ask_backend(json_t *catalogue, const char *spec, const settings *with, fault *why) {
    worker_process who = {
        .how = {1, machine_first_core(1), with->verbose, with->on_gpu, with->gpu_index}};
    if (!backend_spec_parse(&who.spec, spec, why))
        return false;
    fault reason;
    const bool started = worker_start(&who, 0, &reason) == START_OK;
    if (!started)
        notify("%s is unavailable: %s", who.spec.label, reason.text);
    const char *name;
    json_t *entry;
    json_object_foreach (catalogue, name, entry)
        json_object_set_new(json_member_or_new(entry, "backends", json_object), who.spec.label,
                            started ? json_boolean(worker_has_op(&who, name)) : json_null());
    worker_free(&who);
    return true;
}

/* Prints the words of a text without Markdown's backticks, on lines that start at `indent`. */
static void put_wrapped(const char *text, int indent) {
    int column = printf("%*s", indent, "");
    while (*(text += strspn(text, " "))) {
        const int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > TEXT_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s", column > indent ? " " : "");
        for (const char *end = text + length; text < end; text++)
            column += *text != '`' && putchar(*text) != EOF;
    }
    putchar('\n');
}

static void put_backends(const json_t *entry) {
    const char *label;
    const json_t *has;
    json_object_foreach (json_object_get(entry, "backends"), label, has) {
        if (json_is_true(has)) {
            putchar(' ');
            printable_put(label, "", stdout);
        }
    }
    putchar('\n');
}

static void put_param(const json_t *param) {
    const json_t *choices = json_object_get(param, "choices");
    const char *fallback = json_text(param, "default");
    printf("    %s%s%s  (%s%s)\n", json_text(param, "name"), *fallback ? "=" : "", fallback,
           json_flag(param, "optional") ? "optional " : "", json_text(param, "kind"));
    if (*json_text(param, "meaning"))
        put_wrapped(json_text(param, "meaning"), 8);
    char *list = text_format("One of:");
    for (size_t k = 0; k < json_array_size(choices); k++) {
        char *longer = text_format("%s %s", list, json_string_value(json_array_get(choices, k)));
        free(list);
        list = longer;
    }
    if (json_array_size(choices) > 0)
        put_wrapped(list, 8);
    free(list);
}

static void put_details(const char *name, const json_t *entry) {
    size_t index;
    const json_t *item;
    printf("%s: %s\n", name, json_text(entry, "summary"));
    if (*json_text(entry, "definition"))
        put_wrapped(json_text(entry, "definition"), 2);
    puts("\n  Parameters:");
    json_array_foreach (json_object_get(entry, "parameters"), index, item)
        put_param(item);
    printf("\n  In a plug-in:  %s\n", json_text(entry, "signature"));
    json_array_foreach (json_object_get(entry, "examples"), index, item)
        printf("  Example:       %s\n", json_string_value(item));
    json_array_foreach (json_object_get(entry, "aten"), index, item)
        printf("  In a trace:    aten::%s\n", json_text(item, "event"));
    if (json_object_get(entry, "backends")) {
        printf("  Backends:     ");
        put_backends(entry);
    }
}

static void put_line(const char *name, const json_t *entry) {
    printf("%-*s", NAME_WIDTH, name);
    if (json_object_get(entry, "backends"))
        put_backends(entry);
    else
        printf(" %s\n", json_text(entry, "summary"));
}

static void put_text(json_t *chosen, bool in_detail) {
    const char *name, *gap = "";
    const json_t *entry;
    json_object_foreach (chosen, name, entry) {
        fputs(gap, stdout);
        (in_detail ? put_details : put_line)(name, entry);
        gap = in_detail ? "\n" : "";
    }
}

/* With no names, all of them. */
static bool choose(json_t *chosen, json_t *catalogue, const json_t *names, fault *why) {
    if (json_array_size(names) == 0)
        json_object_update(chosen, catalogue);
    for (size_t k = 0; k < json_array_size(names); k++) {
        const op_def *op = op_find(json_string_value(json_array_get(names, k)), why);
        if (!op)
            return false;
        for (const op_def *const *each = op->overloads; each && *each; each++)
            json_object_set_new(chosen, (*each)->name, catalogue_aten_entry(*each));
        if (op->group)
            json_object_set_new(chosen, op->name, catalogue_aten_entry(op));
        else if (!op->overloads)
            json_object_set(chosen, op->name, json_object_get(catalogue, op->name));
    }
    return true;
}

int command_operators(const options *given, fault *why) {
    const bool as_json = given->format && text_same_name(given->format, "json");
    if (given->format && !as_json && !text_same_name(given->format, "table")) {
        fault_set(why, "--format is '%.80s', but must be table or json", given->format);
        return EXIT_BAD_INPUT;
    }
    aten_enable(given->backends, given->with.verbose);
    json_t *catalogue = catalogue_create(why), *chosen = json_object();
    bool ok = catalogue && choose(chosen, catalogue, given->arguments, why);
    for (size_t k = 0; ok && k < json_array_size(given->backends); k++)
        ok = ask_backend(chosen, json_string_value(json_array_get(given->backends, k)),
                         &given->with, why);
    if (ok && as_json) {
        printable_json(chosen, JSON_INDENT(1), "", stdout);
        putchar('\n');
    } else if (ok) {
        put_text(chosen, json_array_size(given->arguments) > 0);
    }
    json_decref(chosen);
    json_decref(catalogue);
    return ok ? EXIT_FINE : EXIT_BAD_INPUT;
}
