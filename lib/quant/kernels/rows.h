/* The loops of every kernel. A kernel supplies a step, which makes one vector of output. */
#ifndef OM_QUANT_KERNELS_ROWS_H
#define OM_QUANT_KERNELS_ROWS_H

#include "core/arith.h"
#include "core/system.h"
#include "quant/kernels.h"
#include "simd/bytes.h"

/* Into the second cache: rows a power of two apart would evict each other from the first. */
INLINE void prefetch(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2);
}

/* A row of an input. Each load prefetches the line `ahead` bytes on, unless that is 0. */
typedef struct input {
    const char *data;
    int64_t ahead;
} input;

/* Elements [at, at + count) of both rows. Unless `partial`, they fill a vector of output. */
typedef struct span {
    input a, b;
    int64_t at, count;
    bool partial;
} span;

typedef vu8 step_fn(const quant_parameters *parameters, span elements);

/* Elements [skip, skip + lanes) of the span, where they are `size` bytes each. */
INLINE vu8 load_lanes(input row, span elements, int skip, int lanes, int size) {
    const char *first = row.data + (elements.at + skip) * size;
    if (row.ahead && skip * size % OM_CACHE_LINE == 0)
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

INLINE span whole(span row, int64_t at) {
    return (span){row.a, row.b, at, 0, false};
}

/* A ragged end is covered by a last vector that overlaps the one before. */
INLINE void store_cached(step_fn *step, const quant_parameters *parameters, span row, char *out,
                         int64_t ahead, int size, int64_t begin, int64_t end) {
    const int64_t last = end - VEC_BYTES / size;
    if (last >= begin) {
        _Pragma("GCC unroll 2") for (int64_t at = begin; at < last; at += VEC_BYTES / size) {
            if (ahead)
                prefetch((uintptr_t)out + at * size + ahead);
            vec_store(out + at * size, step(parameters, whole(row, at)));
        }
        if (ahead)
            prefetch((uintptr_t)out + last * size + ahead);
        vec_store(out + last * size, step(parameters, whole(row, last)));
    } else if (begin < end) {
        const span few = {row.a, row.b, begin, end - begin, true};
        vec_store_first(out + begin * size, step(parameters, few), few.count * size);
    }
}

/* Only whole cache lines are streamed. */
INLINE void store_streamed(step_fn *step, const quant_parameters *parameters, span row, char *out,
                           int size, int64_t count) {
    const int64_t begin = om_min((int64_t)(-(uintptr_t)out % OM_CACHE_LINE) / size, count);
    const int64_t end = count - (count - begin) % (OM_CACHE_LINE / size);
    for (int64_t at = begin; at < end; at += VEC_BYTES / size)
        vec_stream(out + at * size, step(parameters, whole(row, at)));
    for (int tail = 0; tail < 2 && end - begin < count; tail++)
        store_cached(step, parameters, row, out, 0, size, tail ? end : 0, tail ? count : begin);
}

/* `size` is that of an output element. */
INLINE void run_rows(step_fn *step, const quant_parameters *parameters, const quant_block *block,
                     int size) {
    for (int64_t row = 0; row < block->rows; row++) {
        const span in = row_of(block, row);
        char *out = block->data[QUANT_OUT] + row * block->pitch[QUANT_OUT];
        if (block->store == QUANT_STORE_STREAMED)
            store_streamed(step, parameters, in, out, size, block->columns);
        else
            store_cached(step, parameters, in, out, block->ahead[QUANT_OUT], size, 0,
                         block->columns);
    }
}

#endif
