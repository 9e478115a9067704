/* Streams the operator events out of a trace's JSON, holding one at a time. */
#ifndef TOOL_READER_H
#define TOOL_READER_H

#include "sources/source.h"
#include "sources/trace/event.h"

enum { MAX_TRACE_BYTES = 1 << 30, MAX_TRACE_DEPTH = 32 };

typedef struct event_sink {
    /* The reader puts the place before a refusal's text. */
    bool (*accept)(struct event_sink *self, const event *call, fault *why);
    /* A kernel, copy or fill, of which only the id and the duration are set. */
    void (*accept_gpu_work)(struct event_sink *self, const event *work);
} event_sink;

/* `from` holds its first block. */
bool read_events(source *from, event_sink *sink, fault *why);

#endif
