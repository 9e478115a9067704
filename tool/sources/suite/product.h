/* Expands one entry of a suite, a mapping whose lists form a cross product, into cases. */
#ifndef TOOL_PRODUCT_H
#define TOOL_PRODUCT_H

#include "model/case.h"
#include "sources/fuzz/fuzzer.h"
#include "sources/suite/document.h"

typedef struct product_sink {
    /* `name` may be null. */
    bool (*accept)(struct product_sink *self, const bench_case *c, const json_t *tags,
                   const char *name);
    const fuzz_options *fuzz;
} product_sink;

/* Checks the entry's form, and adds the most cases that it can make to `count`. */
bool product_count(const document *doc, const yaml_node_t *entry, const fuzz_options *fuzz,
                   double *count);

/* For an entry that has passed product_count. Each case starts with `tags`. */
bool product_expand(const document *doc, const yaml_node_t *entry, const json_t *tags,
                    product_sink *sink);

/* Adds the tags that a node lists: a sequence, or names between commas. */
bool product_read_tags(const document *doc, const yaml_node_t *node, json_t *tags);

#endif
