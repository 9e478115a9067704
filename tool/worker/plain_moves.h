/* The ways to copy or fill memory among which the limit picks. Buffers are aligned to a page. */
#ifndef TOOL_PLAIN_MOVES_H
#define TOOL_PLAIN_MOVES_H

#include <stddef.h>

enum { PLAIN_METHODS = 4, FILL_BYTE = 0x5a };

typedef struct plain_moves {
    struct plain_method {
        const char *name;
        /* Fills with FILL_BYTE where `from` is null. */
        void (*move)(char *to, const char *from, size_t bytes);
    } methods[PLAIN_METHODS];
} plain_moves;

#endif
