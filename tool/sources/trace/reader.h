/* Streams the events out of a trace's JSON, holding one at a time. */
#ifndef TOOL_READER_H
#define TOOL_READER_H

#include "sources/source.h"
#include "sources/trace/event.h"

enum { MAX_TRACE_BYTES = 1 << 30, MAX_TRACE_DEPTH = 32 };

typedef enum event_kind {
    EVENT_OPERATOR,
    EVENT_LABEL,    /* a range that the user or PyTorch has named */
    EVENT_LAUNCH,   /* a call of a GPU's runtime or driver */
    EVENT_GPU_WORK, /* a kernel, copy or fill */
    EVENT_OTHER,    /* these are not passed on */
} event_kind;

typedef struct event_sink {
    /* The reader puts the place before a refusal's text. */
    bool (*accept)(struct event_sink *self, event_kind kind, const event *call, fault *why);
} event_sink;

/* `from` holds its first block. */
bool read_events(source *from, event_sink *sink, fault *why);

#endif
