/* What the CPU schedule asks of the kernels. */
#ifndef OM_TRANSPOSE_KERNELS_H
#define OM_TRANSPOSE_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

#include "cpu/caches.h"

enum { OM_EVEN_PACE = 16, OM_AHEAD_ROWS = 4 };

/* How far the input of the next block has been prefetched. */
typedef struct om_lookahead {
    const char *in;
    const int64_t *rows;
    int64_t height, row_bytes, copies, in_copy;
    int64_t row, done; /* the first row of the current group, and the bytes done in each */
    int64_t pieces[OM_AHEAD_ROWS]; /* `rows` may point here, if a few long rows are cut up */
    int64_t pace, credit;          /* pace / OM_EVEN_PACE bytes are prefetched per byte moved */
} om_lookahead;

enum { OM_WINDOW_BYTES = 16, OM_MAX_WINDOWS = 384, OM_MAX_PATTERN_VECTOR = 32 };

/* How to gather one repeat: a part of an output row whose pattern of sources then recurs. Each
 * vector of it is put together from bytes that are picked out of a few 16-byte windows on the
 * input. */
typedef struct om_pattern {
    int64_t period, period_stride; /* elements per period, and the input bytes between periods */
    int64_t periods;               /* per repeat */
    int ends[OM_MAX_WINDOWS];      /* one past the last window of each vector */
    int64_t starts[OM_MAX_WINDOWS];
    uint8_t picks[OM_MAX_WINDOWS * OM_MAX_PATTERN_VECTOR]; /* one shuffle vector per window */
} om_pattern;

/* A matrix to transpose. Its input has `height` rows of `width` elements and its output `width`
 * rows of `height`. Rows may start anywhere, which lets one matrix span many axes of a tensor:
 *
 *     in + in_rows[y] + x * in_step   goes to   out + out_rows[x] + y * out_step */
typedef struct om_block {
    const char *in;
    char *out;
    const int64_t *in_rows, *out_rows;
    int64_t in_pitch, out_pitch; /* the distance between rows if it is always the same, or else 0 */
    int64_t width, height;
    int64_t size, in_step, out_step;   /* bytes; vector kernels need all three equal */
    int64_t copies, in_copy, out_copy; /* how many such matrices, and how far apart */
    const om_pattern *pattern;
    om_lookahead *ahead; /* if not null, what to prefetch meanwhile */
    bool stream;         /* whether to use streaming stores */
    int64_t joined_rows; /* for packing: input rows continue one another in groups of this many */
    /* The rest is for tiles only. */
    bool align_x, align_y; /* whether they should start on cache lines of the first rows */
    bool diagonal;         /* whether they go along diagonals, which suits crowded rows */
    bool prefetches_output;
    bool prefers_wide; /* whether tall tiles would open too many rows of the input at once */
    int64_t sweep;     /* input rows per sweep: a multiple of a band */
    int64_t lead;      /* if not 0, they prefetch the input this many bytes further on */
} om_block;

typedef void om_block_fn(const om_block *block);

/* Streams all but the last cache line's worth of each output row, starting where the row reaches a
 * line. The block is one matrix, at least a vector wide and whole lines high. The buffer's rows are
 * OM_ROLL_PITCH apart. They hold the first line's worth before, and the last one afterwards. */
typedef void om_roll_fn(const om_block *block, char *buffer);
enum { OM_ROLL_PITCH = 3 * OM_CACHE_LINE };

enum { OM_ELEMENT_SIZES = 5, OM_MAX_CHANNELS = 32 };

/* Kernels are indexed by the base-2 logarithm of the element size. */
typedef struct om_tile_kernels {
    int vector_bytes;
    om_block_fn *transpose[OM_ELEMENT_SIZES];
    /* These may be null. */
    om_roll_fn *roll[OM_ELEMENT_SIZES];
    om_block_fn *padded[OM_ELEMENT_SIZES]; /* for the sizes that round up to that power of two */
} om_tile_kernels;

/* The second index is the number of channels. An entry is null where tiles are as fast. */
typedef struct om_narrow_kernels {
    om_block_fn *by_size[OM_ELEMENT_SIZES][OM_MAX_CHANNELS + 1];
} om_narrow_kernels;

typedef struct om_pattern_kernels {
    int vector_bytes;
    om_block_fn *gather; /* null without a fast byte shuffle */
} om_pattern_kernels;

/* Copies the input of one matrix to contiguous rows `pitch` bytes apart. */
typedef void om_pack_fn(const om_block *block, char *buffer, int64_t pitch);

typedef struct om_gather_kernels {
    om_pack_fn *pack[OM_ELEMENT_SIZES];
    /* Contiguous output rows, from input rows that are all `in_pitch` apart. */
    om_block_fn *runs[OM_ELEMENT_SIZES];
} om_gather_kernels;

/* Output rows that wait in the staging buffer, `pitch` bytes apart. No cache line should be written
 * in two parts, so the start or end of a row that meets another block may move up to the next line.
 * To allow for that, the buffer holds `held` bytes of each row, which may be more than `bytes`. */
typedef struct om_staged_rows {
    const char *buffer;
    char *out;
    const int64_t *out_rows;
    int64_t count, pitch, bytes, held;
    om_lookahead *ahead;
    bool move_start, move_end;
} om_staged_rows;

typedef struct om_move_kernels {
    /* Any element size and steps. */
    om_block_fn *elements;
    /* For rows that are contiguous in both tensors. It does not read in_rows. */
    om_block_fn *runs;
    /* The same with a loop of vectors, which beats memcpy on some CPUs and sizes. */
    om_block_fn *runs_in_lines;
    /* Streams staged rows to the output. */
    void (*flush)(const om_staged_rows *rows);
    /* Ends a series of streaming stores. */
    void (*fence)(void);
} om_move_kernels;

/* The least n for which address + n * step starts a cache line, if there is such an n. With
 * step = odd * 2^twos, that is n = (-address / 2^twos) * odd^-1 modulo 64 / 2^twos. An odd number
 * is its own inverse modulo 8, and one Newton step, x * (2 - odd * x), extends that to modulo 64.
 */
static inline int64_t om_steps_to_line(const void *address, int64_t step) {
    const int twos = __builtin_ctzll((uint64_t)step | OM_CACHE_LINE);
    const uint64_t odd = (uint64_t)step >> twos, inverse = odd * (2 - odd * odd);
    return (int64_t)((-(uintptr_t)address >> twos) * inverse & ((OM_CACHE_LINE - 1) >> twos));
}

#endif
