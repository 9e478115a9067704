/* A suite file as a YAML document, with the limits on its size and errors that name the line. */
#ifndef TOOL_DOCUMENT_H
#define TOOL_DOCUMENT_H

#include <yaml.h>

#include "sources/source.h"

enum { MAX_SUITE_KEYS = 64 };

typedef struct document {
    const char *path;
    yaml_document_t yaml;
    fault *why;
} document;

/* On success, end with yaml_document_delete. */
bool document_load(document *doc, const unsigned char *bytes, size_t size);

/* Puts the file and the node's line before the fault's text. */
void document_locate(const document *doc, const yaml_node_t *node);
#define REFUSE_AT(doc, node, ...) \
    (fault_set((doc)->why, __VA_ARGS__), document_locate(doc, node), false)

/* Null unless the node is a scalar. */
static inline const char *node_text(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

/* A sequence's items. Any other node counts as a sequence with itself as its one item. */
int node_count(const yaml_node_t *node);
const yaml_node_t *node_item(const document *doc, const yaml_node_t *node, int index);

typedef struct member {
    const char *name;
    const yaml_node_t *key, *value;
} member;

int member_count(const yaml_node_t *mapping);
member member_at(const document *doc, const yaml_node_t *mapping, int index);
/* Null if the mapping lacks the key. */
const yaml_node_t *member_value(const document *doc, const yaml_node_t *mapping, const char *name);
/* Refuses a key that is not among `names`, which end with a null. */
bool document_check_keys(const document *doc, const yaml_node_t *mapping, const char *const *names);

#endif
