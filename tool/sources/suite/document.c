#include "sources/suite/document.h"

#include <string.h>

#include "base/lookup.h"
#include "base/text.h"

void document_locate(const document *doc, const yaml_node_t *node) {
    fault_set(doc->why, "%s:%zu: %s", doc->path, node->start_mark.line + 1, doc->why->text);
}

static const yaml_node_t *node_by_id(const document *doc, int id) {
    return &doc->yaml.nodes.start[id - 1];
}

int node_count(const yaml_node_t *node) {
    if (node->type != YAML_SEQUENCE_NODE)
        return 1;
    return (int)(node->data.sequence.items.top - node->data.sequence.items.start);
}

const yaml_node_t *node_item(const document *doc, const yaml_node_t *node, int index) {
    if (node->type != YAML_SEQUENCE_NODE)
        return node;
    return node_by_id(doc, node->data.sequence.items.start[index]);
}

int member_count(const yaml_node_t *mapping) {
    return (int)(mapping->data.mapping.pairs.top - mapping->data.mapping.pairs.start);
}

member member_at(const document *doc, const yaml_node_t *mapping, int index) {
    const yaml_node_pair_t pair = mapping->data.mapping.pairs.start[index];
    const yaml_node_t *key = node_by_id(doc, pair.key);
    return (member){node_text(key), key, node_by_id(doc, pair.value)};
}

const yaml_node_t *member_value(const document *doc, const yaml_node_t *mapping, const char *name) {
    for (int k = 0; k < member_count(mapping); k++)
        if (text_same_name(member_at(doc, mapping, k).name, name))
            return member_at(doc, mapping, k).value;
    return NULL;
}

bool document_check_keys(const document *doc, const yaml_node_t *mapping,
                         const char *const *names) {
    for (int k = 0; k < member_count(mapping); k++) {
        const member setting = member_at(doc, mapping, k);
        const char *const *name = names;
        lookup search = lookup_start(setting.name);
        while (*name && !lookup_matches(&search, *name))
            name++;
        if (!*name) {
            lookup_explain(&search, "key", doc->why);
            document_locate(doc, setting.key);
            return false;
        }
    }
    return true;
}

static bool refuse_syntax(document *doc, const yaml_parser_t *parser, const unsigned char *bytes,
                          size_t size) {
    size_t line = parser->problem_mark.line + 1;
    const char *advice = "";
    if (parser->error == YAML_READER_ERROR) {
        line = 1;
        for (size_t at = 0; at < parser->problem_offset && at < size; at++)
            line += bytes[at] == '\n';
        advice = "; a suite is a YAML text file in UTF-8 or UTF-16";
    } else if (parser->buffer.pointer < parser->buffer.last && *parser->buffer.pointer == '\t') {
        advice = "; YAML is indented with spaces, not tabs";
    } else if (memmem(bytes, size, "```", 3)) {
        advice = "; the file has a Markdown fence";
    } else if (memmem(bytes, size, "\xc2\xa0", 2)) {
        advice = "; the file has a no-break space, which is no space to YAML";
    }
    fault_set(doc->why, "%s:%zu: %s", doc->path, line,
              parser->problem ? parser->problem : "no memory");
    if (parser->context && parser->context_mark.line + 1 != line)
        fault_set(doc->why, "%s %s from line %zu", doc->why->text, parser->context,
                  parser->context_mark.line + 1);
    return REFUSE(doc->why, "%s%s", doc->why->text, advice);
}

static void open_parser(yaml_parser_t *parser, const unsigned char *bytes, size_t size) {
    must(yaml_parser_initialize(parser) ? parser : NULL);
    yaml_parser_set_input_string(parser, bytes, size);
}

/* Checks the limits first, since loading takes quadratic time in the depth and in the anchors. */
static bool check_structure(document *doc, const unsigned char *bytes, size_t size) {
    enum { MAX_ANCHORS = 1000 };
    yaml_parser_t parser;
    open_parser(&parser, bytes, size);
    int depth = 0, roots = 0, anchors = 0;
    bool ok = true;
    for (yaml_event_type_t type = YAML_NO_EVENT; ok && type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            ok = refuse_syntax(doc, &parser, bytes, size);
            break;
        }
        type = event.type;
        const bool opens = type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        const bool scalar = type == YAML_SCALAR_EVENT;
        const size_t line = event.start_mark.line + 1;
        roots += depth == 0 && (opens || (scalar && event.data.scalar.length > 0));
        anchors += (opens || scalar) && event.data.scalar.anchor; /* the first field of all three */
        depth += opens - (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT);
        if (depth > MAX_SUITE_DEPTH)
            ok = REFUSE(doc->why, "%s:%zu: nested more than %d deep, the limit", doc->path, line,
                        MAX_SUITE_DEPTH);
        else if (anchors > MAX_ANCHORS)
            ok = REFUSE(doc->why, "%s:%zu: more than %d anchors, the limit", doc->path, line,
                        MAX_ANCHORS);
        else if (roots > 1)
            ok = REFUSE(doc->why, "%s:%zu: a second YAML document; a suite file holds one",
                        doc->path, line);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return ok && (roots > 0 || REFUSE(doc->why, "%s:1: the suite is empty", doc->path));
}

static bool check_keys(const document *doc, const yaml_node_t *mapping) {
    if (member_count(mapping) > MAX_SUITE_KEYS)
        return REFUSE_AT(doc, mapping, "more than %d keys, the limit", MAX_SUITE_KEYS);
    for (int k = 0; k < member_count(mapping); k++) {
        const member entry = member_at(doc, mapping, k);
        if (!entry.name)
            return REFUSE_AT(doc, entry.key, "a key must be a plain name");
        if (text_same_name(entry.name, "<<"))
            return REFUSE_AT(doc, entry.key, "'<<' is not supported; write 'with: *anchor'");
        for (int earlier = 0; earlier < k; earlier++)
            if (text_same_name(member_at(doc, mapping, earlier).name, entry.name))
                return REFUSE_AT(doc, entry.key, "'%.80s' is given twice", entry.name);
    }
    return true;
}

bool document_load(document *doc, const unsigned char *bytes, size_t size) {
    if (!check_structure(doc, bytes, size))
        return false;
    yaml_parser_t parser;
    open_parser(&parser, bytes, size);
    const bool loaded =
        yaml_parser_load(&parser, &doc->yaml) || refuse_syntax(doc, &parser, bytes, size);
    yaml_parser_delete(&parser);
    if (!loaded)
        return false;
    for (const yaml_node_t *node = doc->yaml.nodes.start; node < doc->yaml.nodes.top; node++) {
        if (node->type == YAML_MAPPING_NODE && !check_keys(doc, node)) {
            yaml_document_delete(&doc->yaml);
            return false;
        }
    }
    return true;
}
