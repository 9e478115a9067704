/* The interface between the CPU's driver and the kernels. In names, "bytes" are 8-bit codes and
 * "words" are 32-bit codes. README.md defines the other terms. */
#ifndef OM_QUANT_KERNELS_H
#define OM_QUANT_KERNELS_H

#include <opmark/core.h>

#include "core/assert.h"
#include "quant/loop.h"

/* How codes map to values. An 8-bit code is read as the unsigned number `code ^ flip`, and
 * `zero` is the zero point in the same terms. So one kernel serves int8 (flip = 0x80) and uint8
 * (flip = 0). */
typedef struct quant_coding {
    float scale;
    int32_t zero;
    uint8_t flip;
} quant_coding;

/* The codes c for which c - first <= width, in the wrapping unsigned arithmetic of their size. */
typedef struct quant_interval {
    uint32_t first, width;
} quant_interval;

/* Tables that give two things for each 8-bit code of A; see lookup.c. `near` is a code of B such
 * that all lower codes of B stand for smaller values, and all higher ones for larger values. The
 * tie bit is the comparison's result against `near` itself. */
typedef struct quant_lookup {
    uint8_t high[16], low[16], drop; /* near = high[code / 16] + low[code % 16] - drop, clamped */
    uint8_t ties[2][16];             /* bit code / 16 % 8 of ties[code / 128][code % 16] */
} quant_lookup;

/* Each kernel reads only the fields that it needs. */
typedef struct quant_parameters {
    quant_coding a, b;
    float inverse; /* for quantizing: 1 / a.scale, or NaN where only a division will do */
    quant_interval interval;
    quant_lookup lookup;
    uint8_t invert; /* 1 to negate a comparison's result */
} quant_parameters;

enum { QUANT_PACKED_SIDE = 64 }; /* the fewest rows and columns whose results are packed */

typedef enum quant_store {
    QUANT_STORE_CACHED,
    QUANT_STORE_STREAMED, /* bypasses the caches; the caller must end with `fence` */
    /* One bit per result: row r becomes bit r % 8 of row r / 8. It is for the interval kernels
       only. */
    QUANT_STORE_PACKED,
} quant_store;

/* One call of a kernel: each operand's rows of contiguous elements, `pitch` bytes apart. */
typedef struct quant_block {
    char *data[QUANT_OPERANDS];
    int64_t pitch[QUANT_OPERANDS];
    int64_t rows, columns;
    quant_store store;
    int64_t ahead[QUANT_OPERANDS]; /* the prefetch distance in bytes, or 0 for none */
} quant_block;

typedef void quant_kernel(const quant_parameters *parameters, const quant_block *block);

/* Ways to compare two tensors. If only one has 8-bit codes, it is A. */
typedef enum quant_compare_method {
    QUANT_SAME_BYTES,    /* 8-bit codes that mean the same on both sides */
    QUANT_LOOKUP_BYTES,  /* any 8-bit codes, given a quant_lookup */
    QUANT_FLOAT_BYTES,   /* this and the rest dequantize in registers */
    QUANT_FLOAT_MIXED,   /* 8-bit against 32-bit */
    QUANT_FLOAT_WORDS,   /* 32-bit */
    QUANT_FLOAT_CENTRED, /* 32-bit, with both zero points 0 */
    QUANT_COMPARE_METHODS
} quant_compare_method;

typedef struct quant_compare_kernels {
    struct {
        quant_kernel *less, *equal;
    } methods[QUANT_COMPARE_METHODS];
    bool lookup_pays; /* whether QUANT_LOOKUP_BYTES beats QUANT_FLOAT_BYTES */
} quant_compare_kernels;

typedef struct quant_interval_kernels {
    quant_kernel *bytes, *words;
} quant_interval_kernels;

typedef struct quant_convert_kernels {
    quant_kernel *to_bytes[OM_DTYPE_COUNT], *to_words[OM_DTYPE_COUNT]; /* by the input's dtype */
    quant_kernel *from_bytes, *from_words;
} quant_convert_kernels;

/* `from` has `rows` and `columns`, at least QUANT_MIN_TRANSPOSED_SIDE of each. `to` gets its
 * transpose. */
typedef struct quant_transpose_job {
    char *to;
    const char *from;
    int64_t to_pitch, from_pitch, rows, columns;
    /* The stride of `from`'s columns, in elements. It may exceed 1 only if both sides fill a
     * vector, and if it has no factor in common with the number of lanes minus 1. */
    int64_t step;
    int64_t lead;  /* how many rows ahead `from` is prefetched, or 0 */
    int64_t ahead; /* bytes from `from` to the next matrix, in which the prefetching goes on */
} quant_transpose_job;

typedef void quant_transpose_kernel(const quant_transpose_job *job);
enum { QUANT_MIN_TRANSPOSED_SIDE = 8, QUANT_MAX_STEP = 8 };
/* Rows that are a multiple of this many bytes apart are crowded into a few sets of each cache. */
enum { QUANT_CROWDED_PITCH = 256 };

typedef struct quant_move_kernels {
    quant_transpose_kernel *transpose_bytes, *transpose_words;
    /* The same for a matrix without gaps, with its arguments in registers. */
    void (*transpose_dense)(char *to, const char *from, int64_t rows, int64_t columns, bool words);
    int64_t vector_bytes;
    quant_kernel *unpack; /* makes a byte of each bit of A; reads up to 16 bytes past a row */
    void (*fence)(void);
} quant_move_kernels;

#endif
