#include "report/formats/model_words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/formats/rerun.h"

enum { LONGEST_CALL = 64, LONGEST_OPERATOR = 26 };

static short_text signed_time(double time_ns) {
    return text_short("%s%s", time_ns < 0 ? "-" : "", text_of_time(fabs(time_ns)).text);
}

short_text words_time(double time_ns) {
    return isfinite(time_ns) && time_ns != 0 ? signed_time(time_ns) : text_short("-");
}

/* A tiny share has no sign. */
short_text words_share(double share) {
    return text_of_share(share == 0 ? NAN : fabs(share) < 0.0005 ? 0 : share);
}

short_text words_interval(estimate time_ns) {
    if (!isfinite(time_ns.low + time_ns.high))
        return text_short("[too few rounds]");
    return text_short("[%s, %s]", signed_time(time_ns.low).text, signed_time(time_ns.high).text);
}

const char *words_operator(const char *op) {
    return text_starts_with(op, "aten.") ? op + strlen("aten.") : op;
}

/* The first shape with several axes in a value such as "int64:8x128@1,8:const"; null without one.
 * It ends the value after that shape. */
static const char *shape_in(char *value) {
    char *cross = value;
    while ((cross = strchr(cross + (*cross != '\0'), 'x')) &&
           !(isdigit((unsigned char)cross[-1]) && isdigit((unsigned char)cross[1])))
        continue;
    if (!cross)
        return NULL;
    cross[strspn(cross, "0123456789x")] = '\0';
    while (cross > value && isdigit((unsigned char)cross[-1]))
        cross--;
    return cross;
}

static void add_argument(char **shapes, char **others, char *argument) {
    char *equals = strchr(argument, '=');
    if (!equals || text_starts_with(argument, "dtype=") || text_starts_with(argument, "out="))
        return;
    size_t tensors = 1;
    for (const char *at = equals; (at = strchr(at + 1, '+'));)
        tensors++;
    const char *shape = shape_in(equals + 1);
    if (shape) {
        text_extend(shapes, " ", shape);
        text_extend(shapes, "", tensors > 1 ? text_short("+%zu more", tensors - 1).text : "");
        return;
    }
    if (!strstr(equals, ":const")) /* a bias, which says little */
        text_extend(others, " ", argument);
}

char *words_call(const result_row *row, const char *usual_dtype) {
    const char *op = words_operator(row->op);
    char *text = strlen(op) > LONGEST_OPERATOR ? text_format("%.*s…", LONGEST_OPERATOR - 1, op)
                                               : must(strdup(op));
    char *others = must(strdup(""));
    char *id = must(strdup(row->id));
    if (*row->dtype && strcmp(row->dtype, usual_dtype) != 0)
        text_extend(&text, " ", row->dtype);
    for (char *rest = id; rest;)
        add_argument(&text, &others, strsep(&rest, "/"));
    for (char *rest = others; rest && *rest;) {
        const char *argument = strsep(&rest, " ");
        const bool fits = strlen(text) + strlen(argument) < LONGEST_CALL;
        text_extend(&text, " ", fits ? argument : "…");
        rest = fits ? rest : NULL;
    }
    free(id);
    free(others);
    return text;
}

const char *words_usual_dtype(const model_cost *model) {
    return model->largest_cases.count ? model->largest_cases.items->first.dtype : "";
}

char *words_command(const json_t *runs, const model_cost *model, const cost_totals *one_case) {
    json_t *labels = json_copy(model->baselines);
    if (one_case->advised)
        json_array_append_new(labels, json_string(one_case->advised->label));
    char *command = rerun_command(runs, &one_case->first, labels);
    json_decref(labels);
    return command;
}
