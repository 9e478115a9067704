#include "sources/file_kind.h"

#include <string.h>
#include <strings.h>
#include <yajl/yajl_parse.h>

typedef struct sniffer {
    int objects; /* how many are open */
    bool after_type;
    file_kind kind;
} sniffer;

/* Keys that show a file's kind, if the outermost object has them. In a bare array, that is an
 * entry. */
static const struct {
    const char *key;
    file_kind kind;
} telltales[] = {
    {"traceEvents", FILE_TRACE}, {"schemaVersion", FILE_TRACE}, {"ph", FILE_TRACE},
    {"results", FILE_RESULTS},   {"cases", FILE_SUITE},         {"op", FILE_SUITE},
    {"operator", FILE_SUITE},
};

static bool is(const char *word, const unsigned char *text, size_t length) {
    return strlen(word) == length && strncasecmp(word, (const char *)text, length) == 0;
}

static int on_open(void *context) {
    return ++((sniffer *)context)->objects <= MAX_SUITE_DEPTH;
}

static int on_close(void *context) {
    ((sniffer *)context)->objects--;
    return true;
}

static int on_key(void *context, const unsigned char *key, size_t length) {
    sniffer *self = context;
    self->kind = FILE_OTHER_JSON;
    self->after_type = self->objects == 1 && is("type", key, length);
    for (int k = 0; self->objects == 1 && k < COUNT_OF(telltales); k++)
        if (is(telltales[k].key, key, length))
            self->kind = telltales[k].kind;
    return self->kind == FILE_OTHER_JSON;
}

static int on_string(void *context, const unsigned char *text, size_t length) {
    sniffer *self = context;
    if (self->after_type && (is("run", text, length) || is("result", text, length)))
        self->kind = FILE_RESULTS;
    return self->kind != FILE_RESULTS;
}

file_kind file_kind_of(const source *from) {
    static const char wide_key[] = "\"\0t\0r\0a\0c\0e\0E\0v\0e\0n\0t\0s\0\"";
    if (memmem(from->bytes, from->size, wide_key, sizeof wide_key - 1))
        return FILE_UTF16_TRACE;
    static const yajl_callbacks callbacks = {.yajl_string = on_string,
                                             .yajl_start_map = on_open,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_close};
    sniffer self = {.kind = FILE_NOT_JSON};
    yajl_handle parser = must(yajl_alloc(&callbacks, NULL, &self));
    yajl_config(parser, yajl_dont_validate_strings, 1);
    const size_t mark = source_mark_length(from);
    const yajl_status status = yajl_parse(parser, from->bytes + mark, from->size - mark);
    yajl_free(parser);
    /* Metadata that is not JSON may come before any such key. */
    static const char key[] = "\"traceEvents\":";
    if (status == yajl_status_error && self.kind == FILE_OTHER_JSON &&
        memmem(from->bytes, from->size, key, sizeof key - 1))
        return FILE_TRACE;
    return self.kind;
}
