/* Writes a JSON document one member at a time, so that a large one is never in memory as a whole.
 * The text is the same as printable_json would give. */
#ifndef TOOL_BASE_JSON_STREAM_H
#define TOOL_BASE_JSON_STREAM_H

#include "base/printable.h"

/* The caller sets the first three members, and leaves the others zero. */
typedef struct json_stream {
    FILE *to;
    size_t flags;        /* Jansson's, with either JSON_COMPACT or JSON_INDENT */
    const char *escaped; /* as for printable_json */
    int depth;
    bool needs_comma;
} json_stream;

/* `key` is null in an array and at the top level. `bracket` is '[' or '{', and then ']' or '}'. */
void json_stream_open(json_stream *self, const char *key, char bracket);
void json_stream_close(json_stream *self, char bracket);
/* Takes over `value`. */
void json_stream_put(json_stream *self, const char *key, json_t *value);

#endif
