/* The loops that every kernel shares. A kernel supplies a step, a function that computes one
 * vector of output. The loops here call it for each row of a block:
 *
 *     output row   | head | cache line | cache line | ... | cache line | tail |
 *                         \________________ store_lines _______________/
 *     store_ends does the head and the tail.
 *
 * Only a streamed row has a head, as streaming stores must be aligned. All functions are
 * inlined, so the step and the flags are constants in each loop. */
#ifndef OM_QUANT_KERNELS_ROWS_H
#define OM_QUANT_KERNELS_ROWS_H

#include "core/arith.h"
#include "cpu/caches.h"
#include "quant/kernels.h"
#include "simd/vec.h"

/* Prefetches into L2. In L1, rows that are a power of two apart would evict each other. */
INLINE void prefetch(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2);
}

/* A row of an input, and its prefetch distance in bytes. */
typedef struct input {
    const char *data;
    int64_t ahead;
} input;

/* The input of one step: both rows' elements from `at` on. They fill a vector of output, unless
 * the span is `partial` and has only `count`. */
typedef struct span {
    input a, b;
    int64_t at, count;
    bool partial, prefetches;
    int within; /* elements since the start of this cache line of output */
} span;

typedef vu8 step_fn(const quant_parameters *parameters, span elements);

/* Loads `lanes` elements of `size` bytes, from element `skip` of the span. It prefetches once
 * per cache line of input. */
INLINE vu8 load_lanes(input row, span elements, int skip, int lanes, int size) {
    const char *first = row.data + (elements.at + skip) * size;
    if (elements.prefetches && (elements.within + skip) * size % OM_CACHE_LINE == 0)
        prefetch((uintptr_t)first + row.ahead);
    if (elements.partial)
        return vec_load_first(first, om_max(om_min(elements.count - skip, lanes), 0) * size);
    return lanes * size == VEC_BYTES / 4 ? vec_load_quarter(first)
           : lanes * size == VEC_BYTES   ? vec_load(first)
                                         : vec_load_first(first, lanes * size);
}

INLINE span row_of(const quant_block *block, int64_t row) {
    return (span){.a = {block->data[QUANT_A] + row * block->pitch[QUANT_A], block->ahead[QUANT_A]},
                  .b = {block->data[QUANT_B] + row * block->pitch[QUANT_B], block->ahead[QUANT_B]}};
}

/* Writes a cache line of output, from element `at` on. `size` is that of an output element. */
INLINE void store_line(step_fn *step, const quant_parameters *parameters, span row, char *out,
                       int size, int64_t at, bool streams) {
    UNROLL
    for (int done = 0; done < OM_CACHE_LINE; done += VEC_BYTES) {
        row.within = done / size;
        row.at = at + row.within;
        (streams ? vec_stream : vec_store)(out + row.at * size, step(parameters, row));
    }
}

/* The elements of a row that are written in whole cache lines. */
typedef struct line_span {
    int64_t begin, end;
} line_span;

INLINE line_span lines_of(const char *out, int64_t count, int size, bool streams) {
    const int64_t begin =
        streams ? om_min((int64_t)(-(uintptr_t)out % OM_CACHE_LINE) / size, count) : 0;
    return (line_span){begin, count - ((count - begin) & (OM_CACHE_LINE / size - 1))};
}

INLINE void store_lines(step_fn *step, const quant_parameters *parameters, const quant_block *block,
                        int size, bool streams, bool prefetches) {
    const int64_t line = OM_CACHE_LINE / size, burst = 4 * line;
    span row = row_of(block, 0);
    row.prefetches = prefetches;
    char *out = block->data[QUANT_OUT];
    for (int64_t left = block->rows; left > 0; left--) {
        const line_span lines = lines_of(out, block->columns, size, streams);
        /* Hardware prefetchers get more from memory on two streams than on one. So a streamed
         * row is read as two halves, which alternate in bursts of four cache lines. */
        const bool halves = streams && !prefetches;
        const int64_t half = halves ? (lines.end - lines.begin) / (2 * burst) * burst : 0;
        int64_t at = lines.begin;
        if (streams && prefetches &&
            lines.end - lines.begin < block->columns) { /* for store_ends */
            prefetch((uintptr_t)out);
            prefetch((uintptr_t)out + block->columns * size - 1);
        }
        for (int64_t turn = 0; turn < 2 * half / burst; turn++, at += burst)
            for (int64_t done = 0; done < burst; done += line)
                store_line(step, parameters, row, out, size,
                           lines.begin + turn / 2 * burst + (turn & 1) * half + done, true);
        for (; at < lines.end; at += line) {
            if (prefetches && !streams)
                prefetch((uintptr_t)out + at * size + block->ahead[QUANT_OUT]);
            store_line(step, parameters, row, out, size, at, streams);
        }
        row.a.data += block->pitch[QUANT_A];
        row.b.data += block->pitch[QUANT_B];
        out += block->pitch[QUANT_OUT];
    }
}

/* Writes the elements from `begin` to `end` - 1. The last vector overlaps the one before, unless
 * there is less than one vector in all. */
INLINE void store_ragged(step_fn *step, const quant_parameters *parameters, span row, char *out,
                         int size, int64_t begin, int64_t end) {
    const int64_t lanes = VEC_BYTES / size;
    if (end - begin >= lanes) {
        for (int64_t next = begin; next < end; next += lanes) {
            row.at = om_min(next, end - lanes);
            vec_store(out + row.at * size, step(parameters, row));
        }
    } else if (begin < end) {
        const span few = {row.a, row.b, begin, end - begin, .partial = true};
        vec_store_first(out + begin * size, step(parameters, few), few.count * size);
    }
}

/* Writes each row's head and tail. Without streaming, the tail may overlap the last cache line
 * and so be a whole vector. */
INLINE void store_ends(step_fn *step, const quant_parameters *parameters, const quant_block *block,
                       int size, bool streams) {
    const int64_t count = block->columns;
    for (int64_t row = 0; row < block->rows; row++) {
        char *out = block->data[QUANT_OUT] + row * block->pitch[QUANT_OUT];
        const line_span lines = lines_of(out, count, size, streams);
        const int64_t tail =
            streams ? lines.end : om_max(om_min(lines.end, count - VEC_BYTES / size), 0);
        for (int head = lines.begin > 0; head >= 0; head--)
            store_ragged(step, parameters, row_of(block, row), out, size, head ? 0 : tail,
                         head ? lines.begin : count);
    }
}

/* Each way of storing has its own loop over the rows, so that short rows cost little to start. */
INLINE void run_rows(step_fn *step, const quant_parameters *parameters, const quant_block *block,
                     int size) {
    OM_ASSERT(block->rows > 0 && block->columns > 0 && block->store != QUANT_STORE_PACKED);
    OM_ASSERT_ALIGNED(block->data[QUANT_OUT], size);
    const bool streams = block->store == QUANT_STORE_STREAMED;
    const bool prefetches = block->ahead[QUANT_OUT] | block->ahead[QUANT_A] | block->ahead[QUANT_B];
    if (!streams && !prefetches)
        store_lines(step, parameters, block, size, false, false);
    else if (!streams)
        store_lines(step, parameters, block, size, false, true);
    else if (!prefetches)
        store_lines(step, parameters, block, size, true, false);
    else
        store_lines(step, parameters, block, size, true, true);
    const uintptr_t starts =
        (uintptr_t)block->data[QUANT_OUT] | (block->rows > 1 ? block->pitch[QUANT_OUT] : 0);
    if ((block->columns * size | (streams ? starts : 0)) % OM_CACHE_LINE)
        store_ends(step, parameters, block, size, streams);
}

#endif
