#include "results/case_id.h"

#include <stdlib.h>
#include <string.h>

json_t *case_id_parameters(const char *id) {
    json_t *parameters = json_object();
    char *copy = must(strdup(id)), *rest = copy;
    for (strsep(&rest, "/"); rest;) {
        char *value = strsep(&rest, "/");
        const char *name = strsep(&value, "=");
        json_object_set_new(parameters, name, text_to_json(value ? value : ""));
    }
    free(copy);
    return parameters;
}
