#include "model/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/text.h"

/* Several times the longest real message, which has the most tensors that a case may have. */
enum { MAX_MESSAGE_BYTES = 8 << 20 };

bool channel_send(int socket, const json_t *message) {
    char *text = must(json_dumps(message, JSON_COMPACT));
    const size_t length = strlen(text) + 1;
    text[length - 1] = '\n';
    size_t done = 0;
    while (done < length) {
        const ssize_t sent = send(socket, text + done, length - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            break;
        done += sent < 0 ? 0 : (size_t)sent;
    }
    free(text);
    return done == length;
}

channel_state channel_receive(int socket, channel_wait_fn *wait, void *context, json_t **message) {
    static char *text; /* kept, so that a worker's heap looks the same during every sample */
    static size_t room;
    size_t length = 0;
    *message = NULL;
    while (length == 0 || text[length - 1] != '\n') {
        if (length == MAX_MESSAGE_BYTES)
            return CHANNEL_GARBLED;
        if (length == room)
            text = must(realloc(text, room = room ? 2 * room : MAX_MESSAGE_BYTES >> 7));
        if (wait && !wait(context))
            return CHANNEL_CLOSED;
        const ssize_t got = recv(socket, text + length, room - length, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return CHANNEL_CLOSED;
        length += got < 0 ? 0 : (size_t)got;
    }
    *message = json_loadb(text, length, 0, NULL);
    return *message ? CHANNEL_OK : CHANNEL_GARBLED;
}
