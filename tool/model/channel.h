/* Carries the messages of protocol.h over a socket, as one line of JSON per message. */
#ifndef TOOL_MODEL_CHANNEL_H
#define TOOL_MODEL_CHANNEL_H

#include <jansson.h>
#include <stdbool.h>

bool channel_send(int socket, const json_t *message);

typedef enum channel_state { CHANNEL_OK, CHANNEL_CLOSED, CHANNEL_GARBLED } channel_state;

/* Waits until the socket has something to read; false gives up on the message. */
typedef bool channel_wait_fn(void *context);

/* The two sides take turns, so there is never more than one message to read. `wait` may be null. */
channel_state channel_receive(int socket, channel_wait_fn *wait, void *context, json_t **message);

#endif
