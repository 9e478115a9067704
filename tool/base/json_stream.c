#include "base/json_stream.h"

#include "base/text.h"

static int margin(const json_stream *self) {
    return self->depth * (int)(self->flags & JSON_MAX_INDENT);
}

static void start_line(const json_stream *self) {
    if (self->flags & JSON_MAX_INDENT)
        fprintf(self->to, "\n%*s", margin(self), "");
}

static void put_value(const json_stream *self, json_t *value) {
    printable_json_nested(value, self->flags | JSON_ENCODE_ANY, self->escaped, margin(self),
                          self->to);
    json_decref(value);
}

static void start_member(json_stream *self, const char *key) {
    if (self->needs_comma)
        fputc(',', self->to);
    if (self->depth > 0)
        start_line(self);
    if (key) {
        put_value(self, text_to_json(key));
        fputs(self->flags & JSON_COMPACT ? ":" : ": ", self->to);
    }
}

void json_stream_open(json_stream *self, const char *key, char bracket) {
    start_member(self, key);
    fputc(bracket, self->to);
    self->depth++;
    self->needs_comma = false;
}

void json_stream_close(json_stream *self, char bracket) {
    self->depth--;
    if (self->needs_comma)
        start_line(self);
    fputc(bracket, self->to);
    self->needs_comma = true;
}

void json_stream_put(json_stream *self, const char *key, json_t *value) {
    start_member(self, key);
    put_value(self, value);
    self->needs_comma = true;
}
