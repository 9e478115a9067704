#include "report/analysis/selection.h"

#include <stdlib.h>

static bool passes_filter(const filter *wanted, const result_row *row) {
    json_t *entry = json_pack("{ss sO*}", "name", row->name, "tags", row->tags);
    const bool passes = filter_accepts(wanted, row->id, entry);
    json_decref(entry);
    return passes;
}

/* A row whose size is unknown passes the limits on size. */
bool selection_accepts(const row_selection *self, const result_row *row) {
    return (json_array_size(self->dtypes) == 0 || json_has_name(self->dtypes, row->dtype)) &&
           !(row->bytes < (double)self->min_bytes) &&
           !(row->elements < (double)self->min_elements) && passes_filter(&self->wanted, row);
}

void selection_apply(const row_selection *self, result_set *stored) {
    size_t kept = 0;
    for (size_t k = 0; k < stored->row_count; k++) {
        result_row row = results_row(stored, k);
        if (selection_accepts(self, &row))
            stored->rows[kept++] = stored->rows[k];
        else
            free(stored->rows[k]);
        row_free(&row);
    }
    stored->row_count = kept;
}
