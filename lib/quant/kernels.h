/* What the quantized family's front end and its kernels say to each other. */
#ifndef OM_QUANT_KERNELS_H
#define OM_QUANT_KERNELS_H

#include <opmark/core.h>

#include "quant/loop.h"

/* How codes map to values. 8-bit codes are read as `code ^ flip`, unsigned, and `zero` is in those
 * terms, so that one kernel serves both signs. */
typedef struct quant_coding {
    float scale;
    int32_t zero;
    uint8_t flip;
} quant_coding;

/* The codes from `first` to `first + width`, in the wrapping arithmetic of their size. */
typedef struct quant_interval {
    uint32_t first, width;
} quant_interval;

/* For each 8-bit code of A, a code of B so near in value that all B's lower codes stand for less
 * and all its higher ones for more, and one bit: the answer against that code itself. */
typedef struct quant_lookup {
    uint8_t high[16], low[16], drop; /* near = high[code / 16] + low[code % 16] - drop, clamped */
    uint8_t ties[2][16];             /* bit code / 16 % 8 of ties[code / 128][code % 16] */
} quant_lookup;

typedef struct quant_parameters {
    quant_coding a, b;
    float inverse; /* for quantizing: 1 / a.scale, or NaN where only a division will do */
    quant_interval interval;
    quant_lookup lookup;
    uint8_t invert; /* 1 to negate a comparison's result */
} quant_parameters;

typedef enum quant_store {
    QUANT_STORE_CACHED,
    QUANT_STORE_STREAMED, /* past the caches; end with the fence */
    QUANT_STORE_PACKED,   /* intervals, on 64 columns or more: row r is bit r % 8 of row r / 8 */
} quant_store;

/* Rows of contiguous elements, `pitch` bytes apart. */
typedef struct quant_block {
    char *data[QUANT_OPERANDS];
    int64_t pitch[QUANT_OPERANDS];
    int64_t rows, columns;
    quant_store store;
    int64_t ahead[QUANT_OPERANDS]; /* bytes from each element to one to prefetch, or 0 */
} quant_block;

typedef void quant_kernel(const quant_parameters *parameters, const quant_block *block);

/* Ways to compare two tensors. Where the sizes differ, A has the bytes. */
typedef enum quant_method {
    QUANT_SAME_BYTES,    /* 8-bit codes that mean the same on both sides */
    QUANT_LOOKUP_BYTES,  /* any 8-bit codes, given a quant_lookup */
    QUANT_FLOAT_BYTES,   /* this and the rest dequantize in registers */
    QUANT_FLOAT_MIXED,   /* 8-bit against 32-bit */
    QUANT_FLOAT_WORDS,   /* 32-bit */
    QUANT_FLOAT_CENTRED, /* 32-bit, with both zero points 0 */
    QUANT_METHODS
} quant_method;

typedef struct quant_compare_kernels {
    struct {
        quant_kernel *less, *equal;
    } methods[QUANT_METHODS];
    bool lookup_pays; /* whether QUANT_LOOKUP_BYTES beats QUANT_FLOAT_BYTES */
} quant_compare_kernels;

typedef struct quant_interval_kernels {
    quant_kernel *bytes, *words;
} quant_interval_kernels;

typedef struct quant_convert_kernels {
    quant_kernel *to_bytes[OM_DTYPE_COUNT], *to_words[OM_DTYPE_COUNT]; /* by the input's dtype */
    quant_kernel *from_bytes, *from_words;
} quant_convert_kernels;

/* The transpose of `from`, a matrix of at least QUANT_LEAST_TURN rows and columns. */
typedef struct quant_turning {
    char *to;
    const char *from;
    int64_t to_pitch, from_pitch, rows, columns;
    int64_t ahead; /* bytes from this matrix to one to prefetch meanwhile, or 0 */
} quant_turning;

typedef void quant_turn(const quant_turning *job);
enum { QUANT_LEAST_TURN = 8, QUANT_TALLEST_STRIP = 32 };

typedef struct quant_move_kernels {
    quant_turn *turn_bytes, *turn_words;
    /* Turning bytes in two steps, for matrices of `strip` rows and columns or more. Folding writes
     * whole lines, `to_pitch` bytes for each strip of columns. Unfolding turns one such strip. */
    quant_turn *fold, *unfold;
    int64_t strip;        /* 0 where one step is better */
    quant_kernel *unpack; /* each bit of A to a byte; reads up to 16 bytes past a row */
    void (*fence)(void);
} quant_move_kernels;

#endif
