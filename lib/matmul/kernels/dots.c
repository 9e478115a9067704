/* Multiplies a few rows by a `b` whose columns are dense, as dot products. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "matmul/kernels/turn.h"
#include "simd/fast_math.h"

enum {
    MAX_ROWS = 4,
    STREAMS = MANY_REGISTERS ? 4 : 3, /* columns that are read together */
    NEAR = 8 * OM_CACHE_LINE,
    STEP = 2 * LANES32,
    BLOCK = MATMUL_CHAIN * LANES32,
};

/* A stretch of the depth that is a whole number of steps. */
typedef struct stretch {
    const char *b[STREAMS];
    int64_t depth;
} stretch;

/* One tile of dot products. The second stretch, if there is one, is a padded copy of the tail. */
typedef struct dots {
    const float *a;
    int64_t a_stride;
    stretch stretches[3]; /* ends with an empty one */
    int64_t ahead, pace;  /* the offset from `b` of the next prefetch, and its change per step */
    float *sums;
    int64_t sums_stride, column_step;
    bool adds;
} dots;

INLINE void step(vf32 sums[][STREAMS], const float *a, int64_t a_stride, const vf32 b[STREAMS],
                 int rows) {
    UNROLL
    for (int r = 0; r < rows; r++) {
        const vf32 factor = load_sum(a + r * a_stride);
        UNROLL
        for (int s = 0; s < STREAMS; s++)
            sums[r][s] = accumulate(sums[r][s], factor, b[s]);
    }
}

/* Lane s is the sum of the lanes of vector s. */
INLINE vf32 sum_each(const vf32 vectors[STREAMS]) {
    vf32 pairs[2];
    UNROLL
    for (int k = 0; k < 2; k++) {
        const vu8 x = (vu8)vectors[2 * k], y = (vu8)vectors[k ? STREAMS - 1 : 1];
        pairs[k] = (vf32)seg_zip(x, y, 4, 0) + (vf32)seg_zip(x, y, 4, 1);
    }
    vf32 sum = (vf32)seg_zip((vu8)pairs[0], (vu8)pairs[1], 8, 0) +
               (vf32)seg_zip((vu8)pairs[0], (vu8)pairs[1], 8, 1);
    UNROLL
    for (int distance = SEGMENT_FLOATS; distance < LANES32; distance *= 2)
        sum += f32_swap_lanes(sum, distance);
    return sum;
}

INLINE void multiply_tile(const dots *tile, int rows, om_dtype dtype) {
    /* Few rows have too few sums to hide the latency of an addition, so they get two sets. */
    const int sets = 2 * rows <= MAX_ROWS ? 2 : 1;
    const int64_t size = float_bytes(dtype), a_stride = tile->a_stride;
    vf32 sums[MAX_ROWS][STREAMS], b[STREAMS];
    UNROLL
    for (int k = 0; k < sets * rows * STREAMS; k++)
        sums[k / STREAMS][k % STREAMS] = (vf32){0};
    const float *a = tile->a;
    int64_t ahead = tile->ahead;
    const stretch *part = tile->stretches;
    do {
        int64_t k = 0;
        do {
            UNROLL
            for (int half = 0; half < 2; half++, a += LANES32, k += LANES32) {
                UNROLL
                for (int s = 0; s < STREAMS; s++) {
                    if (half == 0 && rows > 2)
                        __builtin_prefetch(
                            (const void *)((uintptr_t)part->b[s] + (uintptr_t)ahead));
                    b[s] = load_factor(part->b[s] + k * size, dtype);
                }
                step(sums + half % sets * rows, a, a_stride, b, rows);
            }
            ahead += tile->pace;
        } while (k < part->depth);
    } while ((++part)->depth > 0);
    /* Passing through memory keeps the code below from taking the loop's registers. */
    vf32 kept[MAX_ROWS][STREAMS];
    UNROLL
    for (int k = 0; k < sets * rows * STREAMS; k++)
        kept[k / STREAMS][k % STREAMS] = sums[k / STREAMS][k % STREAMS];
    __asm__("" : "+m"(kept));
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int s = 0; s < STREAMS * (sets - 1); s++)
            kept[r][s] += kept[rows + r][s];
        const vf32 totals = sum_each(kept[r]);
        UNROLL
        for (int s = 0; s < STREAMS; s++) {
            float *sum = tile->sums + r * tile->sums_stride + s * tile->column_step;
            *sum = tile->adds ? *sum + totals[s] : totals[s];
        }
    }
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

INLINE void pad(char to[2 * VEC_BYTES], const char *from, int64_t bytes) {
    vec_store(to, floats_load_first(from, (size_t)om_min(bytes, VEC_BYTES)));
    vec_store(to + VEC_BYTES, bytes > VEC_BYTES
                                  ? floats_load_first(from + VEC_BYTES, (size_t)bytes - VEC_BYTES)
                                  : (vu8){0});
}

/* Each stream takes its own part of the columns, so that it is one long run of memory. */
static void multiply(const matmul_stream *stream) {
    static tile_fn *const kernels[][MAX_ROWS] = {[OM_FLOAT32] = {f32_1, f32_2, f32_3, f32_4},
                                                 [OM_BFLOAT16] = {bf16_1, bf16_2, bf16_3, bf16_4},
                                                 [OM_FLOAT16] = {f16_1, f16_2, f16_3, f16_4}};
    const int64_t size = float_bytes(stream->dtype), length = om_ceil_div(stream->columns, STREAMS);
    const int64_t passes = om_ceil_div(stream->rows, MAX_ROWS);
    const int64_t height = stream->rows / passes, taller = stream->rows % passes;
    for (int64_t r = 0; r < stream->rows; r++)
        store_sum(stream->a + r * stream->a_stride + om_round_up(stream->depth, LANES32),
                  (vf32){0});
    dots tile = {.a_stride = stream->a_stride,
                 .pace = om_ceil_div(2 * LANES32 * size, passes),
                 .sums_stride = stream->sums_stride,
                 .column_step = length};
    _Alignas(VEC_BYTES) char tails[STREAMS][2 * VEC_BYTES];
    for (int64_t column = 0; column < length; column++)
        for (int64_t k = 0; k < stream->depth; k += BLOCK) {
            const int64_t depth = om_min(BLOCK, stream->depth - k), whole = depth & -STEP;
            stretch *body = tile.stretches, *tail = body + (whole > 0);
            for (int s = 0; s < STREAMS; s++)
                body->b[s] =
                    stream->b.data + k * size +
                    om_min(column + s * length, stream->columns - 1) * stream->b.column_stride;
            body->depth = whole;
            tail->depth = depth > whole ? STEP : 0;
            tail[1].depth = 0;
            for (int s = 0; s < STREAMS && depth > whole; s++) {
                pad(tails[s], body->b[s] + whole * size, (depth - whole) * size);
                tail->b[s] = tails[s];
            }
            tile.adds = stream->adds || k > 0;
            tile.ahead = passes == 1                 ? NEAR
                         : k + BLOCK < stream->depth ? BLOCK * size
                                                     : stream->b.column_stride - k * size;
            for (int64_t pass = 0, row = 0; pass < passes; pass++) {
                const int64_t rows = height + (pass < taller);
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
