#include "model/protocol.h"

#include <string.h>

#include "base/text.h"

#define ACTION_NAME(name) #name,
static const char *const action_names[] = {PROTOCOL_ACTIONS(ACTION_NAME)};

json_t *request_to(request_action what, json_t *fields) {
    json_object_set_new(fields, "do", json_string(action_names[what]));
    return fields;
}

request_action action_of(const json_t *request) {
    request_action what = 0;
    while (what < DO_UNKNOWN && strcmp(action_names[what], json_text(request, "do")) != 0)
        what++;
    return what;
}

/* Each gives null for a value that is left out, and json_object_set_new then does nothing. */
#define ENCODE_TEXT(value) ((value) ? text_to_json(value) : NULL)
#define ENCODE_INT(value) ((value) ? json_integer(value) : NULL)
#define ENCODE_REAL(value) ((value) != 0 ? json_real(value) : NULL)
#define ENCODE_FLAG(value) ((value) ? json_true() : NULL)
#define ENCODE_JSON(value) (value)
#define ENCODE_FIELD(kind, name) json_object_set_new(json, #name, ENCODE_##kind(fields.name));

#define DECODE_TEXT json_text
#define DECODE_INT(json, key) json_integer_value(json_object_get(json, key))
#define DECODE_REAL(json, key) json_number_value(json_object_get(json, key))
#define DECODE_FLAG json_flag
#define DECODE_JSON json_object_get
#define DECODE_FIELD(kind, name) .name = DECODE_##kind(json, #name),

#define DEFINE_FUNCTIONS(message)                                   \
    json_t *message##_encode(message##_message fields) {            \
        json_t *json = must(json_object());                         \
        FIELDS_##message(ENCODE_FIELD) return json;                 \
    }                                                               \
    message##_message message##_decode(const json_t *json) {        \
        return (message##_message){FIELDS_##message(DECODE_FIELD)}; \
    }
PROTOCOL_MESSAGES(DEFINE_FUNCTIONS)
