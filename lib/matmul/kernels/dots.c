/* Multiplies a few rows by a `b` whose columns are dense, as dot products. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "matmul/kernels/turn.h"

enum {
    MAX_ROWS = 5,
    MAX_STREAMS = 6,
    STEP = 2 * LANES32,
    BLOCK = MATMUL_CHAIN * LANES32,
    TURN_BYTES = 1536,        /* of each column, between turns; more would crowd the L1 cache */
    NEAR = 5 * OM_CACHE_LINE, /* further prefetches get in the way of the CPU's own */
};

/* How many columns of `b` a tile reads together: as many as the registers have room for. */
INLINE int streams_for(int64_t rows) {
    return rows == 1 ? MAX_STREAMS : rows == 2 || MANY_REGISTERS ? 4 : rows == 5 ? 2 : 3;
}

/* A stretch of the depth that is a whole number of steps. */
typedef struct stretch {
    const char *b[MAX_STREAMS];
    int64_t depth;
} stretch;

/* One tile of dot products. Its last stretch may be a padded copy of the columns' tails. */
typedef struct dots {
    const float *a;
    int64_t a_stride;
    stretch stretches[3]; /* ends with an empty one */
    int64_t ahead, pace;  /* the offset from `b` of the first prefetch, and its change per step */
    float *sums;
    int64_t sums_stride, column_step;
    bool adds;
} dots;

/* Lane k is the sum of the lanes of vector k, for up to four vectors. */
INLINE vf32 sum_each(const vf32 *vectors, int count) {
    vf32 pairs[2];
    EACH (k, 2) {
        const vu8 x = (vu8)vectors[2 * k % count], y = (vu8)vectors[(2 * k + 1) % count];
        pairs[k] = (vf32)seg_zip(x, y, 4, 0) + (vf32)seg_zip(x, y, 4, 1);
    }
    vf32 sum = (vf32)seg_zip((vu8)pairs[0], (vu8)pairs[1], 8, 0) +
               (vf32)seg_zip((vu8)pairs[0], (vu8)pairs[1], 8, 1);
    EACH (level, __builtin_ctz(SEGMENTS))
        sum += f32_swap_lanes(sum, SEGMENT_FLOATS << level);
    return sum;
}

INLINE void finish(const dots *tile, const vf32 *sums, int rows, int streams) {
    /* Passing through memory keeps this code from taking registers that the loop needs. */
    vf32 kept[MAX_ROWS * 4];
    EACH (k, rows * streams)
        kept[k] = sums[k];
    __asm__("" : "+m"(kept));
    const int fours = (rows * streams + 3) / 4;
    EACH (four, fours) {
        const int count = four + 1 < fours ? 4 : rows * streams - 4 * four;
        const vf32 totals = sum_each(kept + 4 * four, count);
        EACH (lane, count) {
            const int k = 4 * four + lane;
            float *sum =
                tile->sums + k / streams * tile->sums_stride + k % streams * tile->column_step;
            *sum = tile->adds ? *sum + totals[lane] : totals[lane];
        }
    }
}

INLINE void multiply_tile(const dots *tile, int rows, om_dtype dtype) {
    const int streams = streams_for(rows);
    vf32 sums[MAX_ROWS * 4], b[MAX_STREAMS];
    EACH (k, rows * streams)
        sums[k] = (vf32){0};
    const float *a = tile->a;
    uintptr_t ahead = (uintptr_t)tile->ahead;
    const int64_t a_stride = tile->a_stride, pace = tile->pace;
    const stretch *part = tile->stretches;
    do {
        const char *from[MAX_STREAMS];
        EACH (s, streams)
            from[s] = part->b[s];
        const int64_t depth = part->depth;
        int64_t k = 0;
        do {
            EACH (half, 2) {
                EACH (s, streams) {
                    if (half == 0)
                        __builtin_prefetch((const void *)((uintptr_t)from[s] + ahead));
                    b[s] = load_factor(from[s] + k * float_bytes(dtype), dtype);
                }
                EACH (r, rows) {
                    const vf32 factor = load_sum(a + r * a_stride);
                    EACH (s, streams)
                        sums[r * streams + s] = accumulate(sums[r * streams + s], factor, b[s]);
                }
                a += LANES32, k += LANES32;
            }
            ahead += (uintptr_t)pace;
        } while (k < depth);
    } while ((++part)->depth > 0);
    finish(tile, sums, rows, streams);
}

typedef void tile_fn(const dots *tile);

#define DEFINE(rows)                            \
    static void f32_##rows(const dots *tile) {  \
        multiply_tile(tile, rows, OM_FLOAT32);  \
    }                                           \
    static void bf16_##rows(const dots *tile) { \
        multiply_tile(tile, rows, OM_BFLOAT16); \
    }                                           \
    static void f16_##rows(const dots *tile) {  \
        multiply_tile(tile, rows, OM_FLOAT16);  \
    }
DEFINE(1)
DEFINE(2)
DEFINE(3)
DEFINE(4)
DEFINE(5)

/* Copies less than a step of a column, and fills up with zeros. */
INLINE void pad(vu8 to[2], const char *from, size_t bytes) {
    to[0] = floats_load_first(from, bytes < VEC_BYTES ? bytes : VEC_BYTES);
    to[1] = bytes > VEC_BYTES ? floats_load_first(from + VEC_BYTES, bytes - VEC_BYTES) : (vu8){0};
}

/* Sets the stretches for `depth` elements of the columns that are in the first stretch. */
INLINE void cut(dots *tile, vu8 tails[][2], int streams, int64_t depth, int64_t size) {
    const int64_t whole = depth & -STEP;
    stretch *body = tile->stretches, *tail = body + (whole > 0);
    body->depth = whole;
    tail->depth = depth > whole ? STEP : 0;
    tail[1].depth = 0;
    for (int s = 0; s < streams && depth > whole; s++) {
        pad(tails[s], body->b[s] + whole * size, (size_t)((depth - whole) * size));
        tail->b[s] = (const char *)tails[s];
    }
}

/* Each stream takes its own part of the columns, so that it is one long run of memory. More rows
 * than fit a tile take several turns on each column, and each turn prefetches part of the next. */
static void multiply(const matmul_stream *stream) {
    static tile_fn *const kernels[][MAX_ROWS] = {
        [OM_FLOAT32] = {f32_1, f32_2, f32_3, f32_4, f32_5},
        [OM_BFLOAT16] = {bf16_1, bf16_2, bf16_3, bf16_4, bf16_5},
        [OM_FLOAT16] = {f16_1, f16_2, f16_3, f16_4, f16_5}};
    const int streams = streams_for(stream->rows);
    const int64_t size = float_bytes(stream->dtype), stride = stream->b.column_stride;
    int64_t length = om_ceil_div(stream->columns, streams);
    length |= length > 16; /* so that the streams fall into different sets of the cache */
    const int64_t turns = stream->rows <= MAX_ROWS ? 1 : om_ceil_div(stream->rows, 4);
    const int64_t height = om_ceil_div(stream->rows, turns);
    for (int64_t r = 0; r < stream->rows; r++)
        store_sum(stream->a + r * stream->a_stride + om_round_up(stream->depth, LANES32),
                  (vf32){0});
    dots tile;
    tile.a_stride = stream->a_stride;
    tile.pace = om_ceil_div(STEP * size, turns);
    tile.sums_stride = stream->sums_stride;
    tile.column_step = length;
    vu8 tails[MAX_STREAMS][2];
    for (int64_t column = 0; column < length; column++)
        for (int64_t k = 0, depth; k < stream->depth; k += depth) {
            depth = om_min(BLOCK - k % BLOCK, stream->depth - k);
            if (turns > 1 && depth * size > TURN_BYTES * 3 / 2)
                depth = size == 4 ? TURN_BYTES / 4 : TURN_BYTES / 2;
            for (int s = 0; s < streams; s++)
                tile.stretches->b[s] = stream->b.data + k * size +
                                       om_min(column + s * length, stream->columns - 1) * stride;
            cut(&tile, tails, streams, depth, size);
            tile.adds = stream->adds || k > 0;
            tile.ahead = turns == 1                  ? NEAR
                         : k + depth < stream->depth ? depth * size
                                                     : stride - k * size;
            for (int64_t turn = 0, row = 0; turn < turns; turn++) {
                /* Tiles of 3 and of 4 rows have the same streams, so those two can be mixed. */
                const int64_t rows =
                    height - (turns > 1 && height > 3 && stream->rows - row == (turns - turn) * 3);
                tile.a = stream->a + row * stream->a_stride + k;
                tile.sums = stream->sums + row * stream->sums_stride + column;
                kernels[stream->dtype][rows - 1](&tile);
                tile.ahead += depth / STEP * tile.pace;
                row += rows;
            }
        }
}

const matmul_stream_kernels OM_PER_ISA(om_matmul_dot_kernels) = {.block = BLOCK,
                                                                 .multiply = multiply};
