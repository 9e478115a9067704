/* Multiplies a few rows by a `b` whose rows are dense. A sweep goes along several rows of `b` at
 * once, and adds their multiples to sums that stay in the cache. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "simd/fast_math.h"
#include "simd/float_memory.h"

enum {
    MAX_ROWS = 4,
    VECTORS = MANY_REGISTERS ? 4 : 3,
    WIDTH = VECTORS * LANES32,
    STREAMS = 8,
    NEAR = 8 * OM_CACHE_LINE
};

typedef struct sweep {
    const float *a;
    const char *b;
    int64_t a_stride, a_step, b_step; /* from row to row of `a`; from stream to stream */
    int64_t streams, columns;
    int64_t ahead, pace; /* the offset from `b` of the next prefetch, and its change per tile */
    float *sums;
    int64_t sums_stride;
} sweep;

/* `left` is the number of columns, if the tile is not whole. */
INLINE void multiply_tile(const sweep *work, int64_t column, int64_t ahead, int64_t left, int rows,
                          int vectors, om_dtype dtype) {
    const int64_t size = float_bytes(dtype);
    vf32 sums[MAX_ROWS][VECTORS];
    UNROLL
    for (int k = 0; k < rows * vectors; k++) {
        const float *sum = work->sums + k / vectors * work->sums_stride + k % vectors * LANES32;
        sums[k / vectors][k % vectors] = load_sum(sum + column);
    }
    int64_t in_a = 0, in_b = column * size;
    int64_t streams = work->streams;
    do {
        vf32 factors[VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const char *from = work->b + in_b + v * LANES32 * size;
            if (!left && rows > 2 && v * LANES32 * size % OM_CACHE_LINE == 0)
                __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)ahead));
            factors[v] = left ? f32_load_first(from, left, dtype) : load_factor(from, dtype);
        }
        UNROLL
        for (int r = 0; r < rows; r++) {
            const vf32 factor = f32_splat(work->a[r * work->a_stride + in_a]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[r][v] = accumulate(sums[r][v], factor, factors[v]);
        }
        in_a += work->a_step, in_b += work->b_step;
    } while (--streams > 0);
    UNROLL
    for (int k = 0; k < rows * vectors; k++)
        store_sum(work->sums + k / vectors * work->sums_stride + k % vectors * LANES32 + column,
                  sums[k / vectors][k % vectors]);
}

INLINE void sweep_rows(const sweep *given, int rows, om_dtype dtype) {
    sweep work = *given;
    __asm__("" : "+r"(work.a_step));
    int64_t column = 0;
    for (int64_t ahead = work.ahead; column + WIDTH <= work.columns; ahead += work.pace) {
        multiply_tile(&work, column, ahead, 0, rows, VECTORS, dtype);
        column += WIDTH;
    }
    for (; column < work.columns; column += LANES32)
        multiply_tile(&work, column, 0, om_min(LANES32, work.columns - column), rows, 1, dtype);
}

typedef void sweep_fn(const sweep *work);

#define DEFINE(rows)                             \
    static void f32_##rows(const sweep *work) {  \
        sweep_rows(work, rows, OM_FLOAT32);      \
    }                                            \
    static void bf16_##rows(const sweep *work) { \
        sweep_rows(work, rows, OM_BFLOAT16);     \
    }                                            \
    static void f16_##rows(const sweep *work) {  \
        sweep_rows(work, rows, OM_FLOAT16);      \
    }
DEFINE(1)
DEFINE(2)
DEFINE(3)
DEFINE(4)

/* Each stream takes its own part of the block's rows, so that it is one long run of memory. */
static void multiply_block(const matmul_stream *stream, int64_t start, int64_t depth, float *sums) {
    static sweep_fn *const kernels[][MAX_ROWS] = {[OM_FLOAT32] = {f32_1, f32_2, f32_3, f32_4},
                                                  [OM_BFLOAT16] = {bf16_1, bf16_2, bf16_3, bf16_4},
                                                  [OM_FLOAT16] = {f16_1, f16_2, f16_3, f16_4}};
    const int64_t size = float_bytes(stream->dtype), length = om_ceil_div(depth, STREAMS);
    const int64_t passes = om_ceil_div(stream->rows, MAX_ROWS);
    const int64_t height = stream->rows / passes, taller = stream->rows % passes;
    const int64_t streams = depth / length, longer = depth % length;
    sweep work = {.a_stride = stream->a_stride,
                  .a_step = length,
                  .b_step = length * stream->b.row_stride,
                  .sums_stride = stream->sums_stride};
    const int64_t piece = passes == 1 ? stream->columns : 8 * WIDTH;
    work.pace = passes == 1 ? 0 : WIDTH * size / passes - WIDTH * size;
    for (int64_t r = 0; r < stream->rows; r++)
        memset(sums + r * stream->sums_stride, 0,
               (size_t)om_round_up(stream->columns, LANES32) * sizeof *sums);
    for (int64_t k = 0; k < length; k++) {
        work.streams = streams + (k < longer);
        for (int64_t column = 0; column < stream->columns; column += piece) {
            work.b = om_matrix_from(stream->b, start + k, column).data;
            work.columns = om_min(piece, stream->columns - column);
            for (int64_t pass = 0, row = 0; pass < passes; pass++) {
                const int64_t rows = height + (pass < taller);
                work.a = stream->a + row * stream->a_stride + start + k;
                work.sums = sums + row * stream->sums_stride + column;
                work.ahead = passes == 1 ? NEAR : piece * size + pass * piece * size / passes;
                kernels[stream->dtype][rows - 1](&work);
                row += rows;
            }
        }
    }
}

static void multiply(const matmul_stream *stream) {
    for (int64_t k = 0; k < stream->depth; k += MATMUL_CHAIN) {
        const bool adds = stream->adds || k > 0;
        multiply_block(stream, k, om_min(MATMUL_CHAIN, stream->depth - k),
                       adds ? stream->partial : stream->sums);
        for (int64_t r = 0; adds && r < stream->rows; r++)
            for (int64_t c = 0; c < stream->columns; c += LANES32) {
                const int64_t at = r * stream->sums_stride + c;
                vec_store(stream->sums + at, (vu8)((vf32)vec_load(stream->sums + at) +
                                                   (vf32)vec_load(stream->partial + at)));
            }
    }
}

const matmul_stream_kernels OM_PER_ISA(om_matmul_sweep_kernels) = {.block = MATMUL_CHAIN,
                                                                   .multiply = multiply};
