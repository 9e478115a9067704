/* Multiplies a few rows by a `b` whose columns are dense, as dot products. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "matmul/kernels/turn.h"

enum {
    MAX_ROWS = 4,
    /* The columns of `b` that are read together, for one row, for two, and for more. */
    MAX_STREAMS = 6,
    PAIR_STREAMS = 4,
    STREAMS = MANY_REGISTERS ? 4 : 3,
    MAX_SUMS = 4 * MAX_ROWS,
    STEP = 2 * LANES32,
    TURN_BYTES = 1536,        /* of a column between turns, so that prefetches stay near */
    NEAR = 5 * OM_CACHE_LINE, /* further prefetches get in the way of the CPU's own */
};

/* Tiles of dot products over one block. Stream s of tile j is the column j + s * length, or the
 * last column if there is no such one. */
typedef struct dots {
    const float *a;
    const char *b;
    float *sums;
    int64_t a_stride, b_stride, sums_stride;
    int64_t depth, length, last_column;
    int64_t begin, end;  /* of the tiles */
    int64_t ahead, pace; /* the offset of a stream's first prefetch, and its change per step */
    bool adds;
} dots;

/* Lane k is the sum of the lanes of vector k. */
INLINE vf32 sum_four(const volatile vf32 *vectors) {
    vf32 pairs[2];
    EACH (k, 2) {
        const vu8 x = (vu8)vectors[2 * k], y = (vu8)vectors[2 * k + 1];
        pairs[k] = (vf32)seg_zip(x, y, 4, 0) + (vf32)seg_zip(x, y, 4, 1);
    }
    vf32 sum = (vf32)seg_zip((vu8)pairs[0], (vu8)pairs[1], 8, 0) +
               (vf32)seg_zip((vu8)pairs[0], (vu8)pairs[1], 8, 1);
    EACH (level, __builtin_ctz(SEGMENTS))
        sum += f32_swap_lanes(sum, SEGMENT_FLOATS << level);
    return sum;
}

INLINE void finish(const dots *work, int64_t tile, const vf32 *sums, int rows, int streams) {
    /* Passing through memory keeps this code from taking registers that the loop needs. */
    volatile vf32 kept[MAX_SUMS];
    const int fours = (rows * streams + 3) / 4;
    EACH (k, 4 * fours)
        kept[k] = k < rows * streams ? sums[k] : (vf32){0};
    float totals[MAX_SUMS] = {0};
    EACH (k, fours) {
        const vf32 four = sum_four(kept + 4 * k);
        EACH (lane, 4)
            totals[4 * k + lane] = four[lane];
    }
    const bool adds = work->adds;
    EACH (r, rows) {
        EACH (s, streams) {
            float *sum = work->sums + r * work->sums_stride + s * work->length + tile;
            *sum = adds ? *sum + totals[r * streams + s] : totals[r * streams + s];
        }
    }
}

/* Copies less than a step of a column, and fills up with zeros. */
INLINE void pad(vu8 to[2], const char *from, size_t bytes) {
    to[0] = to[1] = (vu8){0};
    if (bytes >= VEC_BYTES)
        to[0] = vec_load(from);
    to[bytes / VEC_BYTES] = floats_load_first(from + (bytes & VEC_BYTES), bytes % VEC_BYTES);
}

/* The tails of the columns go through the same loop, as padded copies. A loop of their own would
 * make gcc spill the sums. */
INLINE void multiply_tile(const dots *work, int64_t tile, int rows, int streams, om_dtype dtype) {
    const int64_t size = float_bytes(dtype), a_stride = work->a_stride, pace = work->pace;
    const int64_t whole = work->depth & -STEP;
    const char *from[MAX_STREAMS];
    vu8 tails[MAX_STREAMS][2];
    EACH (s, streams)
        from[s] = work->b + om_min(tile + s * work->length, work->last_column) * work->b_stride;
    vf32 sums[MAX_SUMS], b[MAX_STREAMS];
    EACH (k, rows * streams)
        sums[k] = (vf32){0};
    const float *a = work->a;
    uintptr_t ahead = (uintptr_t)work->ahead;
    for (int64_t depth = whole, tail = work->depth - whole;; depth = STEP, tail = 0) {
        for (int64_t k = 0; k < depth; ahead += (uintptr_t)pace) {
            EACH (half, 2) {
                EACH (s, streams) {
                    if (half == 0)
                        __builtin_prefetch((const void *)((uintptr_t)from[s] + ahead));
                    b[s] = load_factor(from[s] + k * size, dtype);
                }
                EACH (r, rows) {
                    const vf32 factor = load_sum(a + r * a_stride);
                    EACH (s, streams)
                        sums[r * streams + s] = accumulate(sums[r * streams + s], factor, b[s]);
                }
                a += LANES32, k += LANES32;
            }
        }
        __asm__ volatile("" : "+r"(tail)); /* or the compiler would make that second loop */
        if (tail == 0)
            break;
        EACH (s, streams) {
            pad(tails[s], from[s] + whole * size, (size_t)(tail * size));
            from[s] = (const char *)tails[s];
        }
    }
    finish(work, tile, sums, rows, streams);
}

INLINE void multiply_tiles(const dots *work, int rows, int streams, om_dtype dtype) {
    for (int64_t tile = work->begin; tile < work->end; tile++)
        multiply_tile(work, tile, rows, streams, dtype);
}

typedef void tiles_fn(const dots *work);

#define DEFINE(name, rows, streams)                       \
    static void f32_##name(const dots *work) {            \
        multiply_tiles(work, rows, streams, OM_FLOAT32);  \
    }                                                     \
    static void bf16_##name(const dots *work) {           \
        multiply_tiles(work, rows, streams, OM_BFLOAT16); \
    }                                                     \
    static void f16_##name(const dots *work) {            \
        multiply_tiles(work, rows, streams, OM_FLOAT16);  \
    }
DEFINE(one, 1, MAX_STREAMS)
DEFINE(pair, 2, PAIR_STREAMS)
DEFINE(2, 2, STREAMS)
DEFINE(3, 3, STREAMS)
DEFINE(4, 4, STREAMS)

/* Each stream takes its own part of the columns, so that it is one long run of memory. More rows
 * than fit a tile take several turns on each column, and each turn prefetches part of the next. */
static void multiply(const matmul_stream *stream) {
    static tiles_fn *const kernels[][1 + MAX_ROWS] = {
        [OM_FLOAT32] = {f32_one, f32_pair, f32_2, f32_3, f32_4},
        [OM_BFLOAT16] = {bf16_one, bf16_pair, bf16_2, bf16_3, bf16_4},
        [OM_FLOAT16] = {f16_one, f16_pair, f16_2, f16_3, f16_4}};
    const int streams = stream->rows == 1   ? MAX_STREAMS
                        : stream->rows == 2 ? PAIR_STREAMS
                                            : STREAMS;
    const int64_t size = float_bytes(stream->dtype), stride = stream->b.column_stride;
    int64_t length = om_ceil_div(stream->columns, streams);
    length |= length > 16; /* so that the streams fall into different sets of the cache */
    const int64_t turns = om_ceil_div(stream->rows, MAX_ROWS);
    const int64_t height = om_ceil_div(stream->rows, turns);
    for (int64_t r = 0; r < stream->rows; r++)
        store_sum(stream->a + r * stream->a_stride + om_round_up(stream->depth, LANES32),
                  (vf32){0});
    dots work = {.a_stride = stream->a_stride,
                 .b_stride = stride,
                 .sums_stride = stream->sums_stride,
                 .length = length,
                 .last_column = stream->columns - 1,
                 .pace = om_ceil_div(STEP * size, turns)};
    const int64_t part = (turns > 2 ? 2 * TURN_BYTES : TURN_BYTES) / size;
    const int64_t together = turns == 1 && stream->depth <= stream->block ? length : 1;
    for (; work.begin < length; work.begin = work.end) {
        work.end = work.begin + together;
        for (int64_t k = 0, end = 0; k < stream->depth; k += work.depth) {
            if (k == end)
                end = om_min(k + stream->block, stream->depth);
            work.depth = end - k;
            if (turns > 1 && work.depth > part * 3 / 2)
                work.depth = part;
            work.b = stream->b.data + k * size;
            work.adds = stream->adds || k > 0;
            work.ahead = turns == 1                       ? NEAR
                         : k + work.depth < stream->depth ? work.depth * size
                                                          : stride - k * size;
            for (int64_t turn = 0, row = 0; turn < turns; turn++) {
                /* The last turns are a row shorter, if the rows do not divide evenly. */
                const int64_t rows = height - (stream->rows - row == (turns - turn) * (height - 1));
                work.a = stream->a + row * stream->a_stride + k;
                work.sums = stream->sums + row * stream->sums_stride;
                kernels[stream->dtype][rows - (stream->rows <= 2)](&work);
                work.ahead += work.depth / STEP * work.pace;
                row += rows;
            }
        }
    }
}

const matmul_stream_kernels OM_PER_ISA(om_matmul_dot_kernels) = {.multiply = multiply};
