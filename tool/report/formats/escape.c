#include "report/formats/escape.h"

#include <string.h>

#include "base/printable.h"
#include "results/results.h"

/* A leading apostrophe keeps a spreadsheet from evaluating the text. CSV can quote tabs and
 * newlines; other control characters become spaces. */
void csv_put_text(const char *text, FILE *to) {
    const char *first = text;
    while (*first == ' ' || (*first != '\t' && control_length(first)))
        first += *first == ' ' ? 1 : control_length(first);
    const bool formula = *first && strchr("=+-@\t", *first);
    const bool quoted = strpbrk(text, ",;\"\t\n");
    fprintf(to, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (size_t control; *text; text += control ? control : 1) {
        control = *text == '\t' || *text == '\n' ? 0 : control_length(text);
        if (*text == '"')
            fputc('"', to);
        fputc(control ? ' ' : *text, to);
    }
    fputs(quoted ? "\"" : "", to);
}

void csv_put_value(const json_t *value, FILE *to) {
    if (json_is_string(value))
        csv_put_text(json_string_value(value), to);
    else if (json_is_number(value) || json_is_boolean(value))
        json_dumpf(value, to, JSON_ENCODE_ANY | RESULTS_JSON_FLAGS);
}

void csv_put_headings(const char *const *columns, FILE *to) {
    for (; *columns; columns++)
        fprintf(to, "%s%c", *columns, columns[1] ? ',' : '\n');
}

void csv_put_object(const char *const *columns, const json_t *object, FILE *to) {
    for (; *columns; columns++) {
        csv_put_value(json_object_get(object, *columns), to);
        fputc(columns[1] ? ',' : '\n', to);
    }
}

static const char *entity_of(char special) {
    return special == '<' ? "&lt;" : special == '>' ? "&gt;" : special == '"' ? "&quot;" : "&amp;";
}

static void put_markdown(const char *text, const char *escaped, FILE *to) {
    for (size_t control; *text; text += control ? control : 1) {
        control = control_length(text);
        if (*text == '<' || *text == '>' || *text == '&')
            fputs(entity_of(*text), to);
        else if (strchr(escaped, *text))
            fprintf(to, "\\%c", *text);
        else
            fputc(control ? ' ' : *text, to);
    }
}

#define MARKUP_BUT_UNDERSCORE "\\`*[]|~$#@!"

void markdown_put_text(const char *text, FILE *to) {
    put_markdown(text, MARKUP_BUT_UNDERSCORE "_", to);
}

void markdown_put_name(const char *text, FILE *to) {
    put_markdown(text, MARKUP_BUT_UNDERSCORE, to);
}

void html_put_text(const char *text, FILE *to) {
    for (size_t control; *text; text += control ? control : 1) {
        control = control_length(text);
        if (*text == '<' || *text == '>' || *text == '&' || *text == '"')
            fputs(entity_of(*text), to);
        else
            fputc(control ? ' ' : *text, to);
    }
}
