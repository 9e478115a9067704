/* A backend's outputs, read a window at a time, so that checking them needs no second copy. */
#ifndef TOOL_READBACK_H
#define TOOL_READBACK_H

#include <stdint.h>

/* Elements in a window: enough to hide a system call, few enough to stay in cache. */
enum { WINDOW = 1 << 13 };

typedef struct readback {
    /* Copies `count` elements of an output from position `first` on. */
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
