/* A backend's outputs, read a window at a time, so that checking them needs no second copy. */
#ifndef TOOL_READBACK_H
#define TOOL_READBACK_H

#include <stdint.h>

/* Elements in a window: few enough to stay in cache. Declare an array of this length `static`: a
 * few of them would overflow a small stack, and the command has only one thread. */
enum { WINDOW = 1 << 13 };

typedef struct readback {
    /* Copies `count` elements of an output from position `first` of its buffer on. */
    void (*read)(struct readback *self, int output, int64_t first, int64_t count, void *to);
} readback;

static inline int64_t window_at(int64_t first, int64_t total) {
    return total - first < WINDOW ? total - first : WINDOW;
}

/* Room for a window of any dtype. */
typedef struct window_bytes {
    _Alignas(16) unsigned char at[WINDOW * 16];
} window_bytes;

#endif
