/* The shell command that measures one cell again. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report/analysis/report.h"

static void put_word(const char *word, FILE *to) {
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                   "0123456789_-+./,:@=";
    /* zsh expands a word that starts with '='. */
    const bool quoted = !*word || *word == '=' || word[strspn(word, harmless)];
    fputs(quoted ? "'" : "", to);
    for (; *word; word++)
        fprintf(to, *word == '\'' ? "'\\%c'" : "%c", *word);
    fputs(quoted ? "'" : "", to);
}

/* The argument of the run's command that starts so, without the "--flag=" that it may have. */
static const char *argument_starting(const json_t *run, const char *start) {
    size_t index;
    const json_t *each;
    json_array_foreach (json_object_get(run, "command"), index, each) {
        const char *word = json_is_string(each) ? json_string_value(each) : "";
        if (strncmp(word, "--", 2) == 0 && strchr(word, '='))
            word = strchr(word, '=') + 1;
        if (strncasecmp(word, start, strlen(start)) == 0)
            return word;
    }
    return NULL;
}

static const char *name_of(const json_t *run, const char *label) {
    size_t index;
    const json_t *each;
    json_array_foreach (json_object_get(run, "backends"), index, each)
        if (strcmp(json_text(each, "label"), label) == 0 && *json_text(each, "name"))
            return json_text(each, "name");
    return label;
}

/* An interpreter is named only where the user named it, for that changes what opmark-py runs. */
static void put_backend(const json_t *run, const char *label, FILE *to) {
    const char *name = name_of(run, label), *file = strrchr(name, '/');
    char *plugin = text_format("%s.py", label);
    const bool usual = strcmp(label, name) == 0 || strcmp(plugin, file ? file + 1 : name) == 0;
    char *plain = usual ? text_format("%s", name) : text_format("%s=%s", label, name);
    char *short_start = text_format("%s@", plain), *long_start = text_format("%s=%s@", label, name);
    const char *typed = argument_starting(run, long_start);
    typed = typed ? typed : argument_starting(run, short_start);
    fputs(*plain == '-' ? " --backend=" : " -b ", to);
    put_word(typed ? typed : plain, to);
    free(plugin);
    free(plain);
    free(short_start);
    free(long_start);
}

char *row_command(const report *from, const json_t *row) {
    const json_t *run = results_line_of(from->runs, row);
    const char *numbered = argument_starting(run, "cuda:");
    char *text;
    size_t size;
    FILE *to = must(open_memstream(&text, &size));
    fputs("opmark run ", to);
    if (*json_text(row, "operator_file")) {
        put_word(json_text(row, "operator_file"), to);
        fputc(' ', to);
    }
    put_word(json_text(row, "case"), to);
    put_backend(run, json_text(row, "backend"), to);
    fprintf(to, " --threads %.0f --device ", json_number(row, "threads"));
    put_word(numbered && strcmp(row_device(row), "cuda") == 0 ? numbered : row_device(row), to);
    fprintf(to, " --seed %lld%s", (long long)json_integer_value(json_object_get(run, "seed")),
            json_flag(row, "cold") ? " --cold" : "");
    fclose(to);
    return must(text);
}
