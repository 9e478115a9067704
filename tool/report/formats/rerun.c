#include "report/formats/rerun.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "results/runs.h"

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

/* The first argument of the run's command that begins with `start`, ignoring any "--flag=". */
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

/* The interpreter is named only if the user named it, since that changes what opmark-py runs. */
static void put_backend(const json_t *run, const char *label, FILE *to) {
    const char *name = run_backend_name(run, label), *file = strrchr(name, '/');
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

char *rerun_command(const json_t *runs, const result_row *row, const json_t *labels) {
    if (strcmp(row->op, "function") == 0 && !*row->operator_file)
        return must(strdup(""));
    const char *device = row_setting_of(row).device;
    const json_t *run = runs_line_of(runs, row);
    const char *numbered = argument_starting(run, "cuda:");
    char *text;
    size_t size;
    FILE *to = must(open_memstream(&text, &size));
    fputs("opmark run ", to);
    if (*row->operator_file) {
        put_word(row->operator_file, to);
        fputc(' ', to);
    }
    put_word(row->id, to);
    for (size_t k = 0; k < json_array_size(labels); k++)
        put_backend(run, json_string_value(json_array_get(labels, k)), to);
    fprintf(to, " --threads %d --device ", row->threads);
    put_word(numbered && strcmp(device, "cuda") == 0 ? numbered : device, to);
    fprintf(to, " --seed %lld%s%s", (long long)json_integer_value(json_object_get(run, "seed")),
            row->cold ? " --cold" : "", row->tf32 ? " --tf32" : "");
    fclose(to);
    return must(text);
}
