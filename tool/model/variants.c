#include "model/variants.h"

#include <inttypes.h>
#include <string.h>

#include "model/case.h"

static void append_ints(list_text *list, const int64_t *values, int count, char separator) {
    for (int k = 0; k < count; k++) {
        const size_t used = strlen(list->text);
        snprintf(list->text + used, sizeof list->text - used, "%.*s%" PRId64, k > 0, &separator,
                 values[k]);
    }
}

list_text list_of_ints(const int64_t *values, int count, char separator) {
    list_text list = {""};
    append_ints(&list, values, count, separator);
    return list;
}

list_text shape_for_draws(const bench_case *c, int64_t draws, int64_t wanted) {
    if (draws == 0 || draws >= wanted)
        return (list_text){""};
    int64_t shape[OM_MAX_RANK] = {1};
    const int given = case_ints(c, "shape", shape), rank = given > 0 ? given : 1;
    shape[rank - 1] *= (wanted + draws - 1) / draws;
    list_text change = {"/shape="};
    append_ints(&change, shape, rank, 'x');
    return change;
}
