/* Moves of any length, made of pieces whose size is a constant. */
#ifndef OM_TRANSPOSE_PIECES_H
#define OM_TRANSPOSE_PIECES_H

#include "cpu/caches.h"
#include "simd/vec.h"

INLINE void move_piece(char *to, const char *from, int piece) {
    if (piece < VEC_BYTES) {
        memcpy(to, from, (size_t)piece);
        return;
    }
    UNROLL
    for (int done = 0; done < piece; done += VEC_BYTES)
        vec_store(to + done, vec_load(from + done));
}

/* How an element is moved by pieces of a fixed size. */
typedef enum fit {
    EXACT,      /* one piece of the element's size */
    OVERLAPPED, /* two pieces that overlap, or as many cache lines as it takes */
    SPILLED,    /* one piece of twice the size, whose excess the next element overwrites */
} fit;

INLINE void move_element(char *to, const char *from, int64_t size, int piece, fit how) {
    if (how != OVERLAPPED) {
        move_piece(to, from, how == EXACT ? piece : 2 * piece);
        return;
    }
    move_piece(to, from, piece);
    for (int64_t done = piece; piece == OM_CACHE_LINE && done < size - piece; done += piece)
        move_piece(to + done, from + done, piece);
    move_piece(to + size - piece, from + size - piece, piece);
}

/* Calls `function` with one more argument: the largest piece that fits into `bytes`. */
// clang-format off
#define BY_LARGEST_PIECE(bytes, function, ...)   \
    ((bytes) >= 64   ? function(__VA_ARGS__, 64) \
     : (bytes) >= 32 ? function(__VA_ARGS__, 32) \
     : (bytes) >= 16 ? function(__VA_ARGS__, 16) \
     : (bytes) >= 8  ? function(__VA_ARGS__, 8)  \
     : (bytes) >= 4  ? function(__VA_ARGS__, 4)  \
     : (bytes) >= 2  ? function(__VA_ARGS__, 2)  \
                     : function(__VA_ARGS__, 1))
// clang-format on

#endif
