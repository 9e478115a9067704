/* JSON messages, one a line, between the command and a worker. docs/internals/architecture.md lists
 * them. */
#ifndef TOOL_CHANNEL_H
#define TOOL_CHANNEL_H

#include <jansson.h>
#include <stdbool.h>

/* Where a worker finds its end of the channel, and a Python worker its own source. */
enum { WORKER_CHANNEL_FD = 3, WORKER_SOURCE_FD = 4 };

/* A message of one member. */
json_t *channel_answer(const char *key, const char *text);

bool channel_send(int socket, const json_t *message);

typedef enum channel_state { CHANNEL_OK, CHANNEL_CLOSED, CHANNEL_GARBLED } channel_state;

/* Waits until the socket has something to read; false gives up on the message. */
typedef bool channel_wait_fn(void *context);

/* The two sides take turns, so a message is all that there is to read. `wait` may be null. */
channel_state channel_receive(int socket, channel_wait_fn *wait, void *context, json_t **message);

#endif
