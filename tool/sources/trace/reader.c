#include "sources/trace/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <yajl/yajl_parse.h>

#include "sources/trace/repair.h"

/* How deep the parser is, counted from the array of events. A column is one of the arrays in
 * "args", such as "Input Dims", with an entry per argument. IN_ITEM is one tensor of a list. */
enum { OUTSIDE = -1, IN_EVENTS, IN_EVENT, IN_ARGS, IN_COLUMN, IN_TENSOR, IN_ITEM };

typedef enum key {
    KEY_OTHER,
    KEY_PHASE,
    KEY_CATEGORY,
    KEY_NAME,
    KEY_PID,
    KEY_TID,
    KEY_START,
    KEY_DURATION,
    KEY_ARGS,
    KEY_DIMS,
    KEY_STRIDES,
    KEY_TYPES,
    KEY_VALUES,
    KEY_ID,
    KEY_CORRELATION,
    KEY_EVENTS,
} key;

static const char *const key_names[] = {
    [KEY_PHASE] = "ph",
    [KEY_CATEGORY] = "cat",
    [KEY_NAME] = "name",
    [KEY_PID] = "pid",
    [KEY_TID] = "tid",
    [KEY_START] = "ts",
    [KEY_DURATION] = "dur",
    [KEY_ARGS] = "args",
    [KEY_DIMS] = "Input Dims",
    [KEY_STRIDES] = "Input Strides",
    [KEY_TYPES] = "Input type",
    [KEY_VALUES] = "Concrete Inputs",
    [KEY_ID] = "External id",
    [KEY_CORRELATION] = "correlation",
    [KEY_EVENTS] = "traceEvents",
};

typedef struct reader {
    event_sink *sink;
    fault *why;
    int depth, events_depth; /* the latter is 0 outside the array of events */
    key top_key, event_key, column;
    int slot, item; /* the argument that the column has reached, and the tensor of its list */
    char phase[4], category[16], start[48], duration[48];
    event call;
    bool named;
    mender mending;
    bool advanced; /* a token has ended in this block of the file */
    size_t idle;   /* the bytes of the blocks since a token last ended */
    size_t offset; /* of the place that has been reached */
    size_t line, line_offset;
} reader;

static int level_of(const reader *self) {
    return self->events_depth ? self->depth - self->events_depth : OUTSIDE;
}

static key key_among(const unsigned char *text, size_t length, key first, key last) {
    for (key k = first; k <= last; k++)
        if (strlen(key_names[k]) == length &&
            strncasecmp(key_names[k], (const char *)text, length) == 0)
            return k;
    return KEY_OTHER;
}

/* Returns whether all of the text fitted. */
static bool keep(char *to, size_t room, const char *text, size_t length) {
    const size_t kept = length < room ? length : room - 1;
    memcpy(to, text, kept);
    to[kept] = '\0';
    return kept == length;
}

#define KEEP(array, text, length) keep(array, sizeof(array), text, length)

/* Null outside the columns, and beyond the arguments that are kept. */
static argument *slot_argument(reader *self) {
    const bool in_column =
        level_of(self) >= IN_COLUMN && self->column != KEY_OTHER && self->column < KEY_ID;
    return in_column ? event_argument(&self->call, self->slot) : NULL;
}

static void start_event(reader *self) {
    self->phase[0] = self->category[0] = self->start[0] = self->duration[0] = '\0';
    self->named = false;
    self->column = KEY_OTHER;
    event_clear(&self->call);
}

/* Microseconds since 1970 with three decimals have more digits than a double holds. */
static bool to_nanoseconds(const char *text, int64_t *nanoseconds) {
    char *end;
    const long double value = strtold(text, &end) * 1000;
    if (end == text || *end || !(fabsl(value) < 0x1p62L))
        return false;
    *nanoseconds = llroundl(value);
    return true;
}

static extents row_major_strides(const extents *dims) {
    extents strides = {dims->count};
    double stride = 1;
    for (int axis = dims->count - 1; axis >= 0; axis--) {
        strides.at[axis] = (int64_t)stride;
        stride = fmin(stride * (double)dims->at[axis], 0x1p53);
    }
    return strides;
}

static void assume_row_major(event *call) {
    for (int k = 0; k < call->argument_count; k++)
        call->arguments[k].strides = row_major_strides(&call->arguments[k].dims);
    for (int k = 0; k < call->item_count; k++)
        call->items[k].strides = row_major_strides(&call->items[k].dims);
}

static event_kind kind_of(const char *category) {
    /* The names with capitals are those of 2021 and earlier. */
    static const struct {
        const char *category;
        event_kind kind;
    } kinds[] = {{"cpu_op", EVENT_OPERATOR},      {"Operator", EVENT_OPERATOR},
                 {"cuda_runtime", EVENT_LAUNCH},  {"cuda_driver", EVENT_LAUNCH},
                 {"Runtime", EVENT_LAUNCH},       {"kernel", EVENT_GPU_WORK},
                 {"gpu_memcpy", EVENT_GPU_WORK},  {"gpu_memset", EVENT_GPU_WORK},
                 {"Memcpy", EVENT_GPU_WORK},      {"Memset", EVENT_GPU_WORK},
                 {"user_annotation", EVENT_LABEL}};
    for (int k = 0; k < COUNT_OF(kinds); k++)
        if (text_same_name(category, kinds[k].category))
            return kinds[k].kind;
    return EVENT_OTHER;
}

static bool finish_event(reader *self) {
    event *call = &self->call;
    const event_kind kind =
        text_same_name(self->phase, "X") ? kind_of(self->category) : EVENT_OTHER;
    if (kind == EVENT_OTHER)
        return true;
    const bool has_start = to_nanoseconds(self->start, &call->start_ns);
    const bool has_time =
        to_nanoseconds(self->duration, &call->duration_ns) && call->duration_ns >= 0;
    if (kind != EVENT_OPERATOR)
        return !has_start || !has_time || self->sink->accept(self->sink, kind, call, self->why);
    if (!self->named)
        return REFUSE(self->why, "the operator that ends here has no 'name'");
    if (!has_start)
        return REFUSE(self->why, "the operator that ends here has no valid 'ts', its start in µs");
    if (!has_time)
        return REFUSE(self->why, "the operator that ends here has no valid 'dur', its time in µs");
    if (!call->has_strides)
        assume_row_major(call);
    return self->sink->accept(self->sink, kind, call, self->why);
}

static void keep_field(reader *self, const char *text, size_t length) {
    event *call = &self->call;
    const struct {
        char *to;
        size_t room;
    } fields[KEY_ARGS + 1] = {[KEY_PHASE] = {self->phase, sizeof self->phase},
                              [KEY_CATEGORY] = {self->category, sizeof self->category},
                              [KEY_NAME] = {call->name, sizeof call->name},
                              [KEY_PID] = {call->pid, sizeof call->pid},
                              [KEY_TID] = {call->tid, sizeof call->tid},
                              [KEY_START] = {self->start, sizeof self->start},
                              [KEY_DURATION] = {self->duration, sizeof self->duration}};
    self->named |= self->event_key == KEY_NAME;
    if (fields[self->event_key].to)
        keep(fields[self->event_key].to, fields[self->event_key].room, text, length);
}

static void keep_extent(reader *self, argument *tensor, const char *text, size_t length) {
    extents *list = self->column == KEY_DIMS ? &tensor->dims : &tensor->strides;
    if (level_of(self) == IN_ITEM) {
        list_item *item = event_item(&self->call, tensor, self->item);
        if (!item)
            return;
        list = self->column == KEY_DIMS ? &item->dims : &item->strides;
    }
    short_text digits;
    double value;
    if (!KEEP(digits.text, text, length) || !text_to_real(digits.text, &value) ||
        value != floor(value))
        self->call.damaged = tensor->unfit = true;
    else if (value < 0 || value > 0x1p53 || list->count == OM_MAX_RANK)
        tensor->unfit = true;
    else
        list->at[list->count++] = (int64_t)value;
}

static void keep_id(reader *self, const char *text, size_t length) {
    short_text digits;
    int64_t id;
    if (KEEP(digits.text, text, length) && text_to_int(digits.text, &id))
        *(self->column == KEY_ID ? &self->call.id : &self->call.correlation) = (uint32_t)id;
}

static bool holds_extents(key column) {
    return column == KEY_DIMS || column == KEY_STRIDES;
}

static void next_slot(reader *self) {
    self->slot++;
    self->item = 0;
}

static bool check_entry(reader *self, bool is_array, bool is_object) {
    if (self->depth == 1 && self->top_key == KEY_EVENTS && !is_array)
        return REFUSE(self->why, "'traceEvents' must be an array");
    return level_of(self) != IN_EVENTS || is_object ||
           REFUSE(self->why, "an event must be a JSON object");
}

static int on_scalar(void *context, const char *text, size_t length) {
    reader *self = context;
    const int level = level_of(self);
    argument *slot = slot_argument(self);
    self->advanced = true;
    if (level == IN_EVENT) {
        keep_field(self, text, length);
    } else if (level == IN_ARGS && self->column >= KEY_ID) {
        keep_id(self, text, length);
    } else if (level == IN_COLUMN) {
        if (slot && self->column == KEY_TYPES)
            KEEP(slot->type, text, length);
        else if (slot && self->column == KEY_VALUES && !KEEP(slot->value, text, length))
            slot->value[0] = '\0', slot->unfit = true;
        self->call.damaged |= holds_extents(self->column);
        next_slot(self);
    } else if ((level == IN_TENSOR || level == IN_ITEM) && slot && holds_extents(self->column)) {
        keep_extent(self, slot, text, length);
    }
    return check_entry(self, false, false);
}

static int on_string(void *context, const unsigned char *text, size_t length) {
    return on_scalar(context, (const char *)text, length);
}

static int on_boolean(void *context, int value) {
    return on_scalar(context, value ? "1" : "0", 1);
}

static int on_null(void *context) {
    return on_scalar(context, "", 0);
}

static int on_key(void *context, const unsigned char *text, size_t length) {
    reader *self = context;
    const int level = level_of(self);
    if (self->depth == 1) {
        self->top_key = key_among(text, length, KEY_EVENTS, KEY_EVENTS);
    } else if (level == IN_EVENT) {
        self->event_key = key_among(text, length, KEY_PHASE, KEY_ARGS);
        self->column = KEY_OTHER;
    } else if (level == IN_ARGS && self->event_key == KEY_ARGS) {
        self->column = key_among(text, length, KEY_DIMS, KEY_CORRELATION);
        self->slot = self->item = 0;
        self->call.has_shapes |= self->column == KEY_DIMS;
        self->call.has_strides |= self->column == KEY_STRIDES;
        self->call.has_values |= self->column == KEY_VALUES;
    }
    return true;
}

static bool open_container(reader *self, bool is_array) {
    if (!check_entry(self, is_array, !is_array))
        return false;
    if (is_array && (self->depth == 0 || (self->depth == 1 && self->top_key == KEY_EVENTS)))
        self->events_depth = self->depth + 1;
    self->depth++;
    self->advanced = true;
    const int level = level_of(self);
    argument *slot = level >= IN_TENSOR ? slot_argument(self) : NULL;
    if (level == IN_EVENT)
        start_event(self);
    else if (slot && level == IN_ITEM && is_array && holds_extents(self->column))
        event_item(&self->call, slot, self->item); /* a 0-d tensor counts too */
    else if (slot && level > IN_TENSOR)
        slot->unfit = true;
    return self->depth <= MAX_TRACE_DEPTH ||
           REFUSE(self->why, "nested more than %d deep, the limit", MAX_TRACE_DEPTH);
}

static int on_array(void *context) {
    return open_container(context, true);
}

static int on_object(void *context) {
    return open_container(context, false);
}

static int on_close(void *context) {
    reader *self = context;
    const int level = level_of(self);
    self->depth--;
    if (level == IN_EVENTS)
        self->events_depth = 0;
    else if (level == IN_TENSOR)
        next_slot(self);
    else if (level == IN_ITEM)
        self->item++;
    return level != IN_EVENT || finish_event(self);
}

/* Advances the line and the offset, which errors name, past these bytes. */
static void pass_over(reader *self, const unsigned char *bytes, size_t size) {
    for (const unsigned char *at = bytes; (at = memchr(at, '\n', size - (size_t)(at - bytes)));) {
        self->line++;
        self->line_offset = self->offset + (size_t)(++at - bytes);
    }
    self->offset += size;
}

static void explain_syntax(yajl_handle parser, fault *why) {
    unsigned char *message = yajl_get_error(parser, 0, NULL, 0);
    fault_set(why, "not valid JSON: %s", text_trim((char *)message));
    yajl_free_error(parser, message);
}

static bool refuse_size(fault *why) {
    return REFUSE(why, "the trace is larger than %d GiB, the limit; record fewer steps",
                  MAX_TRACE_BYTES >> 30);
}

static bool parse_block(reader *self, yajl_handle parser, const unsigned char *bytes, size_t size,
                        bool is_last) {
    if (self->offset + size > MAX_TRACE_BYTES)
        return refuse_size(self->why);
    self->advanced = false;
    const yajl_status status = yajl_parse(parser, bytes, size);
    /* The parser would keep an endless token in memory, and scan it again with each block. */
    self->idle = self->advanced ? 0 : self->idle + size;
    if (status == yajl_status_ok && self->idle >= SOURCE_BLOCK)
        return REFUSE(self->why, "a string or a gap is longer than %d MiB, the limit",
                      SOURCE_BLOCK >> 20);
    const size_t used = status == yajl_status_ok ? size : yajl_get_bytes_consumed(parser);
    const char *open_text = is_last ? self->mending.open_text : NULL;
    if (status == yajl_status_error && self->depth > 0 && open_text &&
        (const char *)bytes + used >= open_text) {
        pass_over(self, bytes, size); /* the real fault is that the file is truncated */
        return true;
    }
    if (status == yajl_status_error)
        explain_syntax(parser, self->why);
    pass_over(self, bytes, used < size ? used : size);
    return status == yajl_status_ok;
}

static bool refuse_here(const reader *self, const char *path) {
    return REFUSE(self->why, "%s:%zu:%zu: %s", path, self->line + 1,
                  self->offset - self->line_offset + 1, self->why->text);
}

static bool parse_all(reader *self, yajl_handle parser, source *from) {
    for (size_t mark = source_mark_length(from); from->size > 0; mark = 0) {
        unsigned char *bytes = from->bytes + mark;
        const bool is_last = from->size < SOURCE_BLOCK;
        const size_t size = mend(&self->mending, (char *)bytes, from->size - mark, is_last);
        if (!parse_block(self, parser, bytes, size, is_last))
            return refuse_here(self, from->path);
        if (!source_next(from, mark + size, self->why))
            return false;
    }
    if (self->depth == 0)
        return true;
    fault_set(self->why, "the trace is truncated: it ends before its JSON is complete");
    return refuse_here(self, from->path);
}

bool read_events(source *from, event_sink *sink, fault *why) {
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_scalar,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_close,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_close};
    struct stat status;
    if (stat(from->path, &status) == 0 && status.st_size > MAX_TRACE_BYTES)
        return refuse_size(why) || REFUSE(why, "%s: %s", from->path, why->text);
    reader self = {sink, why, .call = event_create()};
    yajl_handle parser = must(yajl_alloc(&callbacks, NULL, &self));
    /* PyTorch writes paths and labels in whatever encoding they have. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    const bool ok = parse_all(&self, parser, from);
    yajl_free(parser);
    event_free(&self.call);
    return ok;
}
