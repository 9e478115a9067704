/* Chooses the variants of a case.
 *
 * A backend can be right on the timed case and still ignore or misuse a parameter. So it also runs,
 * untimed, on variants: the same case with some parameters changed. A variant is written as its
 * changes, such as "data=whole/reverse=true". The variants of a case are
 *
 *   - those that the operator's `add_variants` adds;
 *   - every other value of each flag, and of each choice that plug-ins receive, one at a time;
 *   - every combination of those values, if there are few;
 *   - each of the operator's `regimes`.
 *
 * All but the first kind start from the base: changes under which a mistake shows, such as inputs
 * of both signs. A variant that is not a valid case, such as a negative zero point for unsigned
 * codes, is skipped when its turn comes. */
#ifndef TOOL_MODEL_VARIANT_LIST_H
#define TOOL_MODEL_VARIANT_LIST_H

#include <math.h>

#include "model/operator.h"

/* A new array of texts. */
json_t *variants_of(const bench_case *c);

/* For an operator's `add_variants`. The base is empty until it is set. */
PRINTF_LIKE(2) void variants_set_base(variant_list *list, const char *format, ...);
/* Adds the base with these changes, which win where both name a parameter. */
PRINTF_LIKE(2) void variants_add(variant_list *list, const char *format, ...);
/* Adds the base as it is. */
void variants_add_base(variant_list *list);

static inline double farther_from(double value, double a, double b) {
    return fabs(a - value) >= fabs(b - value) ? a : b;
}

typedef struct list_text {
    char text[1 + 21 * OM_MAX_RANK];
} list_text;

/* Such as "0,2,1" or "2x3", for a change of a list. */
list_text text_of_ints(const int64_t *values, int count, char separator);

#endif
