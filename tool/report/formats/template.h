/* The pages in report/page, which are built into the command. */
#ifndef TOOL_REPORT_TEMPLATE_H
#define TOOL_REPORT_TEMPLATE_H

#include <stdio.h>

typedef void template_filler(const char *name, const void *context, FILE *to);

/* Writes a page, with each {{name}} replaced by the file of that name or, if there is none, by what
 * `fill` writes. */
void template_write(const char *page, template_filler *fill, const void *context, FILE *to);

#endif
