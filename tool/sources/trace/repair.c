/* No quote can be trusted to end a user's text, so its end is found from PyTorch's layout:
 *
 *     {
 *       "schemaVersion": 1,
 *       "TEXT": TEXT,
 *       "traceEvents": [
 *       {
 *         "ph": "X", "cat": "cpu_op", "name": "TEXT", "pid": 1, "tid": 1,
 *         "ts": 0, "dur": 1,
 *         "args": {
 *           "Call stack": "TEXT", "Input Dims": [[2]], "TEXT": ["TEXT"], "other": nan
 *         }
 *       }
 *       ],
 *       "traceName": "TEXT"
 *     }
 */
#include "sources/trace/repair.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define EVENT_START "\n  {"
#define EVENT_END "\n  }"

/* The end of `pattern` if the text starts with it, else null. A '~' is any white space or none,
 * and a line may end as on Windows. */
static inline char *after(char *at, const char *end, const char *pattern) {
    for (; *pattern; pattern++) {
        if (*pattern == '~') {
            while (at < end && isspace((unsigned char)*at))
                at++;
            continue;
        }
        at += *pattern == '\n' && at < end && *at == '\r';
        if (at == end || *at++ != *pattern)
            return NULL;
    }
    return at;
}

/* A user's text never runs across the edge of an event, or the zero bytes of a failed write. */
static bool is_barrier(char *at, const char *end) {
    if (*at == '\n')
        return after(at, end, EVENT_START) || after(at, end, EVENT_END);
    return at[0] == '\0' && at + 1 < end && at[1] == '\0';
}

/* Whether a search from `text` may look at `at`. */
static bool may_reach(mender *self, const char *text, char *at, const char *end) {
    if (at == end && !self->open_text)
        self->open_text = text;
    return at < end && !is_barrier(at, end);
}

/* Overwrites text with spaces. Newlines stay, so that a later error has the right line. */
static void blank(char *at, const char *end) {
    for (; at < end; at++)
        *at = *at == '\n' ? '\n' : ' ';
}

/* 0 if this backslash starts no escape of JSON. */
static int escape_length(const char *at, const char *end) {
    if (end - at >= 2 && at[1] && strchr("\"\\/bfnrt", at[1]))
        return 2;
    bool is_code = end - at >= 6 && at[1] == 'u';
    for (int k = 2; is_code && k < 6; k++)
        is_code = isxdigit((unsigned char)at[k]);
    return is_code ? 6 : 0;
}

/* Mends a string up to its next quote, or up to damage that the parser should report. */
static char *mend_characters(char *at, const char *end) {
    for (; at < end && *at != '"'; at++) {
        if (*at == '\\') {
            const int length = escape_length(at, end);
            *at = length ? '\\' : '/';
            at += length ? length - 1 : 0;
        } else if ((unsigned char)*at < ' ') {
            if (*at == '\n' || is_barrier(at, end))
                break;
            *at = '?';
        }
    }
    return at;
}

static void mend_text(char *text, const char *end) {
    while ((text = mend_characters(text, end)) < end)
        *text = '\'';
}

/* Returns the key's closing quote, or null. */
static char *mend_key(char *key, const char *end) {
    for (char *at = key; at < end && *at != ',' && *at != ':' && *at != '\n'; at++) {
        if (*at == '"' && after(at, end, "\": ")) {
            mend_text(key, at);
            return at;
        }
    }
    return memchr(key, '"', (size_t)(end - key));
}

/* A name ends at the last quote that "pid" follows, before the line with "ts". Returns the place
 * after that quote, or null. */
static char *mend_name(mender *self, char *name, const char *end) {
    char *close = NULL;
    for (char *at = name; may_reach(self, name, at, end); at++) {
        if (*at == '\n' && after(at, end, "\n    \"ts\": "))
            break;
        if (*at == '"' && after(at, end, "\",~\"pid\": "))
            close = at;
    }
    if (!close)
        return NULL;
    if (memchr(name, '\n', (size_t)(close - name))) { /* which no string may hold */
        blank(name, close + 1);
        name[-1] = '0';
        return close + 1;
    }
    mend_text(name, close);
    return close + 1;
}

static bool is_read(char *key, const char *end) {
    return after(key, end, "\"External id") || after(key, end, "\"Input ") ||
           after(key, end, "\"Concrete Inputs") || after(key, end, "\"correlation\"");
}

/* Only the inputs and the ids are read from "args", so a text is dropped with all that lies between
 * it and the next of them. Returns the place after that, or null. */
static char *drop_text(mender *self, char *value, const char *end) {
    for (char *at = value; may_reach(self, value, at, end); at++) {
        if ((*at == '\n' && after(at, end, "\n    }")) ||
            (*at == ',' && is_read(after(at, end, ",~"), end))) {
            blank(value, at);
            *value = '0';
            return at;
        }
    }
    return NULL;
}

/* At a string within an event of PyTorch's layout. If it is the key of a user's text, returns the
 * place after that text; else null. */
static char *mend_member(mender *self, char *key, const char *end) {
    if (self->depth == self->event_depth) {
        self->after_category |= after(key, end, "\"cat\": ") != NULL;
        self->in_arguments = after(key, end, "\"args\": {\n");
        char *name = self->after_name ? NULL : after(key, end, "\"name\": \"");
        self->after_name |= name != NULL;
        return name && self->after_category ? mend_name(self, name, end) : NULL;
    }
    if (self->depth != self->event_depth + 1 || !self->in_arguments || is_read(key, end))
        return NULL;
    char *close = mend_key(key + 1, end);
    char *value = close ? after(close, end, "\": ") : NULL;
    if (!value || !(after(value, end, "\"") || after(value, end, "[\"")))
        return NULL;
    char *next = drop_text(self, value, end);
    self->in_arguments = next; /* never search the same bytes twice */
    return next;
}

/* All before the events is metadata, which may be any text at all. */
static void drop_header(mender *self, char *text, const char *end) {
    char *open = after(text, end, "~{");
    if (!open || !after(open, end, "\n ~\"schemaVersion\": "))
        return;
    for (char *line = open; (line = memchr(line, '\n', (size_t)(end - line)));) {
        line = after(line, end, "~");
        if (after(line, end, "\"traceEvents\": [\n")) {
            blank(open, line);
            self->has_header = true;
            return;
        }
        if (after(line, end, "\"traceEvents\": [~{"))
            return;
    }
    self->open_text = open;
}

/* After the events come the file's name and the profiler's log, up to a brace that starts a line.
 */
static void drop_footer(mender *self, char *footer, const char *end) {
    self->has_header = false;
    if (!after(footer, end, ","))
        return;
    for (char *at = footer; may_reach(self, footer, at, end); at++) {
        if (after(at, end, "\n}")) {
            blank(footer, at);
            return;
        }
    }
}

/* NaN and the infinities, as Python and C++ spell them, become empty strings. */
static char *mend_word(char *word, const char *end) {
    char *letters = word + (*word == '-'), *stop = letters;
    while (stop < end && isalpha((unsigned char)*stop))
        stop++;
    const size_t length = (size_t)(stop - letters);
    for (const char *const *name = NAMES("nan", "inf", "infinity"); *name; name++) {
        if (length == strlen(*name) && strncasecmp(letters, *name, length) == 0) {
            blank(word, stop);
            word[0] = word[1] = '"';
        }
    }
    return stop;
}

/* Handles the next token outside a string, and returns the place after it. */
static char *step(mender *self, char *at, const char *end) {
    switch (*at) {
    case '"': {
        char *next = self->event_depth ? mend_member(self, at, end) : NULL;
        self->in_string = !next;
        return next ? next : at + 1;
    }
    case '\n':
        if (after(at, end, EVENT_START "\n    \"")) {
            self->event_depth = self->depth + 1;
            self->after_category = self->after_name = self->in_arguments = false;
        }
        return at + 1;
    case '{':
    case '[':
        self->depth++;
        return at + 1;
    case '}':
    case ']':
        if (self->depth-- == self->event_depth)
            self->event_depth = 0;
        if (self->depth == 1 && self->has_header)
            drop_footer(self, at + 1, end);
        return at + 1;
    default:
        return *at == '-' || (*at > ':' && isalpha((unsigned char)*at)) ? mend_word(at, end)
                                                                        : at + 1;
    }
}

/* How many bytes to mend now: those before the last event, so that each event is seen whole.
 * Failing that, up to a place where no word or escape is split. */
static size_t whole_part(char *text, size_t size) {
    for (char *at = text + size; (at = memrchr(text, '\n', (size_t)(at - text))) && at > text;)
        if (after(at, text + size, EVENT_START))
            return (size_t)(at - text);
    const char *comma = memrchr(text, ',', size);
    return comma ? (size_t)(comma + 1 - text) : size;
}

size_t mend(mender *self, char *text, size_t size, bool is_last) {
    self->open_text = NULL;
    if (!self->started)
        drop_header(self, text, text + size);
    self->started = true;
    const char *end = text + (is_last ? size : whole_part(text, size));
    for (char *at = text; at < end;) {
        if (!self->in_string) {
            at = step(self, at, end);
        } else if ((at = mend_characters(at, end)) < end) {
            self->in_string = false;
            at++;
        }
    }
    return (size_t)(end - text);
}
