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
    STREAMS = MANY_REGISTERS ? 8 : 6, /* rows of `b` that are read together */
    VECTORS = MANY_REGISTERS ? 3 : 2,
    WIDTH = VECTORS * LANES32,
};

typedef struct sweep {
    float a[MATMUL_MAX_STREAMED_ROWS][STREAMS];
    const char *b;
    int64_t rows, columns, b_stride, sums_stride;
    uintptr_t ahead; /* how many bytes ahead to prefetch */
    float *sums;
} sweep;

/* Keeps a tile of `b` in registers, and adds its multiples to every row of sums. `left` is the
 * number of columns if the tile is not whole, and else 0. */
INLINE void multiply_tile(const sweep *work, int64_t column, int64_t left, int streams, int vectors,
                          om_dtype dtype) {
    const int64_t size = float_bytes(dtype), stride = work->sums_stride, rows = work->rows;
    const int64_t b_stride = work->b_stride;
    const uintptr_t ahead = work->ahead;
    const char *from = work->b + column * size;
    vf32 b[STREAMS][VECTORS];
    EACH (s, streams) {
        __builtin_prefetch((const void *)((uintptr_t)from + ahead));
        EACH (v, vectors)
            b[s][v] = left ? f32_load_first(from, left, dtype)
                           : load_factor(from + v * LANES32 * size, dtype);
        from += b_stride;
    }
    float *sums = work->sums + column;
#pragma GCC unroll 1
    for (int64_t r = 0; r < rows; r++, sums += stride) {
        vf32 sum[VECTORS];
        EACH (v, vectors)
            sum[v] = load_sum(sums + v * LANES32);
        EACH (s, streams) {
            const vf32 factor = f32_splat(work->a[r][s]);
            EACH (v, vectors)
                sum[v] = accumulate(sum[v], factor, b[s][v]);
        }
        EACH (v, vectors)
            store_sum(sums + v * LANES32, sum[v]);
    }
}

INLINE void sweep_rows(const sweep *work, int streams, om_dtype dtype) {
    int64_t column = 0;
    for (; column + WIDTH <= work->columns; column += WIDTH)
        multiply_tile(work, column, 0, streams, VECTORS, dtype);
    for (; column < work->columns; column += LANES32)
        multiply_tile(work, column, om_min(LANES32, work->columns - column), streams, 1, dtype);
}

#define DEFINE(name, dtype)                     \
    static void one_##name(const sweep *work) { \
        sweep_rows(work, 1, dtype);             \
    }                                           \
    static void all_##name(const sweep *work) { \
        sweep_rows(work, STREAMS, dtype);       \
    }
DEFINE(f32, OM_FLOAT32)
DEFINE(bf16, OM_BFLOAT16)
DEFINE(f16, OM_FLOAT16)

/* Each stream takes its own part of the block's rows, so that it is one long run of memory. The
 * rows that are left over go one by one. */
static void multiply_block(const matmul_stream *stream, int64_t start, int64_t depth, float *sums) {
    static void (*const kernels[][2])(const sweep *) = {[OM_FLOAT32] = {one_f32, all_f32},
                                                        [OM_BFLOAT16] = {one_bf16, all_bf16},
                                                        [OM_FLOAT16] = {one_f16, all_f16}};
    const int64_t length = depth / STREAMS;
    sweep work;
    work.rows = stream->rows, work.columns = stream->columns;
    work.b_stride = length * stream->b.row_stride;
    /* With many rows, the sums would evict the prefetched lines before their use. */
    work.ahead = stream->rows <= 4 ? 6 * OM_CACHE_LINE : 0;
    work.sums = sums, work.sums_stride = stream->sums_stride;
    for (int64_t r = 0; r < stream->rows; r++)
        memset(sums + r * stream->sums_stride, 0,
               (size_t)om_round_up(stream->columns, LANES32) * sizeof *sums);
    for (int64_t k = 0; k < depth; k = k + 1 == length ? STREAMS * length : k + 1) {
        for (int64_t r = 0; r < stream->rows; r++) {
            EACH (s, STREAMS)
                work.a[r][s] =
                    stream->a[r * stream->a_stride + start + k + (k < length ? s * length : 0)];
        }
        work.b = stream->b.data + (start + k) * stream->b.row_stride;
        kernels[stream->dtype][k < length](&work);
    }
}

static void multiply(const matmul_stream *stream) {
    for (int64_t k = 0; k < stream->depth; k += stream->block) {
        const bool adds = stream->adds || k > 0;
        multiply_block(stream, k, om_min(stream->block, stream->depth - k),
                       adds ? stream->partial : stream->sums);
        for (int64_t r = 0; adds && r < stream->rows; r++)
            for (int64_t c = 0; c < stream->columns; c += LANES32) {
                const int64_t at = r * stream->sums_stride + c;
                vec_store(stream->sums + at, (vu8)((vf32)vec_load(stream->sums + at) +
                                                   (vf32)vec_load(stream->partial + at)));
            }
    }
}

const matmul_stream_kernels OM_PER_ISA(om_matmul_sweep_kernels) = {.multiply = multiply};
