#include "model/variant_list.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "model/case.h"

/* With more combinations of flags and choices than this, each is only changed on its own. */
enum { MAX_COMBINATIONS = 16 };

struct variant_list {
    json_t *base;  /* a parameter's name -> its change, such as "axis=1" */
    json_t *texts; /* the variants as keys, so that each is there once */
};

static void put_changes(json_t *changes, const char *format, va_list arguments) {
    json_t *whole = must(json_vsprintf(format, arguments));
    for (const char *at = json_string_value(whole); *at; at += *at == '/') {
        const size_t length = strcspn(at, "/");
        char *name = must(strndup(at, strcspn(at, "=/")));
        if (length > 0)
            json_object_set_new(changes, name, json_stringn(at, length));
        free(name);
        at += length;
    }
    json_decref(whole);
}

static void add_changes(variant_list *list, json_t *changes) {
    char *text;
    size_t length;
    FILE *stream = must(open_memstream(&text, &length));
    const char *name, *separator = "";
    const json_t *change;
    json_object_foreach (changes, name, change) {
        fprintf(stream, "%s%s", separator, json_string_value(change));
        separator = "/";
    }
    fclose(stream);
    if (length > 0)
        json_object_set_new(list->texts, text, json_true());
    free(text);
}

void variants_set_base(variant_list *list, const char *format, ...) {
    json_object_clear(list->base);
    va_list arguments;
    va_start(arguments, format);
    put_changes(list->base, format, arguments);
    va_end(arguments);
}

void variants_add(variant_list *list, const char *format, ...) {
    json_t *changes = json_copy(list->base);
    va_list arguments;
    va_start(arguments, format);
    put_changes(changes, format, arguments);
    va_end(arguments);
    add_changes(list, changes);
    json_decref(changes);
}

void variants_add_base(variant_list *list) {
    add_changes(list, list->base);
}

/* The values that a flag or a choice takes in variants. Null for any other parameter. */
static const char *const *values_of(const param_def *param) {
    static const char *const flag[] = {"false", "true", NULL};
    if (param->kind == PARAM_BOOL)
        return flag;
    return param->kind == PARAM_CHOICE && param->keyword ? param->choices : NULL;
}

static bool has_value(const bench_case *c, const param_def *param, const char *value) {
    if (!case_has(c, param->name))
        return false;
    return param->kind == PARAM_BOOL ? case_bool(c, param->name) == (strcmp(value, "true") == 0)
                                     : case_is(c, param->name, value);
}

/* Adds `changes` with each way to change up to `more` further parameters, from `first` on. */
static void add_combinations(variant_list *list, const bench_case *c, const char *changes,
                             const param_def *first, int more) {
    for (const param_def *param = first; more > 0 && param->name; param++) {
        for (const char *const *value = values_of(param); value && *value; value++) {
            if (has_value(c, param, *value))
                continue;
            char *longer = text_format("%s/%s=%s", changes, param->name, *value);
            variants_add(list, "%s", longer);
            add_combinations(list, c, longer, param + 1, more - 1);
            free(longer);
        }
    }
}

static bool has_few_combinations(const op_def *op) {
    double combinations = 1;
    for (const param_def *param = op->params; param->name; param++) {
        int count = 0;
        for (const char *const *value = values_of(param); value && *value; value++)
            count++;
        combinations *= count > 0 ? count : 1;
    }
    return combinations <= MAX_COMBINATIONS;
}

json_t *variants_of(const bench_case *c) {
    variant_list list = {json_object(), json_object()};
    if (c->op->add_variants)
        c->op->add_variants(c, &list);
    /* Single changes come first, so that a failure names the one parameter that is to blame. */
    add_combinations(&list, c, "", c->op->params, 1);
    if (has_few_combinations(c->op))
        add_combinations(&list, c, "", c->op->params, MAX_COMBINATIONS);
    for (const char *const *regime = c->op->regimes; regime && *regime; regime++)
        variants_add(&list, "%s", *regime);

    json_t *texts = json_array();
    const char *text;
    const json_t *unused;
    json_object_foreach (list.texts, text, unused)
        json_array_append_new(texts, json_string(text));
    json_decref(list.base);
    json_decref(list.texts);
    return texts;
}

list_text text_of_ints(const int64_t *values, int count, char separator) {
    list_text list = {""};
    for (int k = 0, used = 0; k < count; k++)
        used += snprintf(list.text + used, sizeof list.text - (size_t)used, "%.*s%" PRId64, k > 0,
                         &separator, values[k]);
    return list;
}
