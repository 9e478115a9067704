#include "ops/shared/draw_count.h"

#include "model/case.h"

enum { WIDEST_VECTOR = 64, ODD_REMAINDER = 37 };

list_text shape_for_draws(const bench_case *c, int64_t rows, int64_t wanted) {
    int64_t shape[OM_MAX_RANK] = {1}, remainder = 1;
    const int given = case_ints(c, "shape", shape), rank = given > 0 ? given : 1;
    for (int axis = 0; axis < rank; axis++) {
        remainder = remainder * (shape[axis] % WIDEST_VECTOR) % WIDEST_VECTOR;
        shape[axis] = 1;
    }
    const int64_t per_row = (wanted + rows - 1) / rows;
    shape[rank - 1] = (per_row + WIDEST_VECTOR - 1) / WIDEST_VECTOR * WIDEST_VECTOR +
                      (remainder ? remainder : ODD_REMAINDER);
    return text_of_ints(shape, rank, 'x');
}
