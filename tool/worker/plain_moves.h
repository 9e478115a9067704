/* The methods of copying or filling memory that the limit tries. Buffers must be page-aligned. */
#ifndef TOOL_PLAIN_MOVES_H
#define TOOL_PLAIN_MOVES_H

#include <stdbool.h>
#include <stddef.h>

enum { PLAIN_METHODS = 4, MOST_MOVE_TRIALS = 5, FILL_BYTE = 0x5a };

typedef struct plain_moves {
    struct plain_method {
        const char *name;
        /* Fills with FILL_BYTE if `from` is null. */
        void (*move)(char *to, const char *from, size_t bytes);
    } methods[PLAIN_METHODS];
    /* Reads each byte and overwrites it. */
    void (*update)(char *data, size_t bytes, bool is_cold);
    /* Reads a word of each cache line. */
    void (*read)(const char *data, size_t bytes);
} plain_moves;

#endif
