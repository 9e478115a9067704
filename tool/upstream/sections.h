/* Other benchmarks' formats know only one backend, one setting and no failures. So the rows that
 * are ok are split into sections, each with one backend, setting and run. */
#ifndef TOOL_UPSTREAM_SECTIONS_H
#define TOOL_UPSTREAM_SECTIONS_H

#include "report/analysis/report.h"

typedef struct section {
    char *name; /* what tells it from the others, such as "torch/threads:2"; "" if nothing does */
    size_t *places, count; /* of its rows, for report_row */
} section;

typedef struct section_list {
    section *sections;
    size_t count;
} section_list;

/* Says on stderr how many rows are left out. End with sections_free. */
section_list sections_of(const report *from);
void sections_free(section_list *list);

/* Writes the line "# NAME", unless the name is "". */
void section_put_heading(const section *self, FILE *to);

/* The suite's name for a row's case, or else its id. */
const char *upstream_name(const result_row *row);

/* The originals report a backward pass under the name of its forward operator. */
bool upstream_is_backward(const result_row *row);
/* That name. The caller frees it. */
char *upstream_operator(const result_row *row);

#endif
