/* Multiplies a few rows by a `b` whose rows are dense. A sweep goes along several rows of `b` at
 * once, and adds their multiples to sums that stay in the cache.
 *
 * The sums lie tile after tile. A last tile that is not whole moves back to overlap the one before
 * it in `b`, but has sums of its own. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"

enum {
    ROWS = 4, /* of a turn. Zen's multipliers stall during a burst of more than eight stores */
    MAX_STREAMS = 16,
    MAX_VECTORS = LANES32 == 16 ? 2 : 4,
    STRETCH = 1488,  /* the most rows of `b` that are cut into streams together */
    MAX_SWEEPS = 48, /* of a block. Each adds to the sums once */
    NEAR = 4 * OM_CACHE_LINE,
};

/* A turn multiplies a tile of `b` by a few rows of `a`. Each tile gets one turn, two, or more. */
typedef enum turns { ONE, TWO, MORE } turns;

static turns turns_of(int64_t rows) {
    return rows <= ROWS ? ONE : rows <= 2 * ROWS ? TWO : MORE;
}

/* The rows of `b` that are read together. Fewer are read faster, but pass over the sums more. */
INLINE int streams_of(turns count) {
    return count == MORE ? MAX_STREAMS : MAX_STREAMS / 2;
}

/* The floats that hold one row of `a` for one sweep. */
INLINE int slot_of(turns count) {
    return (int)om_max(streams_of(count), LANES32);
}

/* The columns of a tile. */
INLINE int width_of(int64_t rows, turns count) {
    return (MANY_REGISTERS || (count == ONE && rows <= 2) ? MAX_VECTORS : 2) * LANES32;
}

/* Each stream takes its own part of a stretch, so that it is one long run of memory. An odd
 * length puts the streams into different sets of the cache. The rows that are left over follow. */
static int64_t stream_length(int64_t depth, int streams) {
    return om_max(((depth >> __builtin_ctz((unsigned)streams)) - 1) | 1, 0);
}

/* Sweep after sweep, and then one slot for each row. */
static void arrange(float *to, const matmul_matrix *a, int64_t rows, int64_t depth) {
    const int streams = streams_of(turns_of(rows)), slot = slot_of(turns_of(rows));
    const int64_t size = sizeof(float), stride = rows * slot;
    for (int64_t k = 0, end = om_first_part(depth, STRETCH); k < depth; end += STRETCH) {
        const int64_t length = stream_length(end - k, streams);
        for (int64_t r = 0; r < rows; r++) {
            const matmul_matrix parts = {om_matrix_from(*a, r, k).data, size, length * size};
            COPIES.load(to + r * slot, stride, &parts, length, streams, OM_FLOAT32);
        }
        to += length * stride;
        for (k += length * streams; k < end; k = om_min(k + streams, end), to += stride) {
            const matmul_matrix left = om_matrix_from(*a, 0, k);
            memset(to, 0, (size_t)(stride * size));
            COPIES.load(to, slot, &left, rows, om_min(streams, end - k), OM_FLOAT32);
        }
    }
}

typedef struct sweep {
    const float *a;
    const char *b[MAX_STREAMS];
    float *sums;
    int64_t rows, columns;
    int64_t gap; /* bytes from the end of these columns to their start in the next sweep */
} sweep;

/* The first of several turns keeps a copy of its tile in float32, and the others read that. */
INLINE void take_turn(const float *a, const char *const *b, int64_t offset, int64_t ahead,
                      vf32 *copy, float *to, int rows, bool is_first, turns count, om_dtype dtype) {
    const int vectors = width_of(rows, count) / LANES32;
    const int64_t bytes = LANES32 * float_bytes(dtype);
    vf32 sums[ROWS][MAX_VECTORS], factors[MAX_VECTORS];
    __asm__("" : "+r"(a), "+r"(copy)); /* or the compiler would hoist the loads, and spill them */
    EACH (s, streams_of(count)) {
        EACH (v, vectors) {
            if (is_first && v * bytes % OM_CACHE_LINE == 0)
                __builtin_prefetch(
                    (const void *)((uintptr_t)b[s] + (uintptr_t)(ahead + v * bytes)));
            factors[v] = !is_first             ? copy[s * vectors + v]
                         : dtype == OM_FLOAT32 ? load_sum(b[s] + offset + v * bytes)
                                               : f32_load(b[s] + offset + v * bytes, dtype);
            PIN(factors[v]);
            if (is_first && count != ONE)
                copy[s * vectors + v] = factors[v];
        }
        EACH (r, rows) {
            vf32 factor = f32_splat(a[r * slot_of(count) + s]);
            PIN(factor);
            EACH (v, vectors)
                sums[r][v] = accumulate(s == 0 ? (vf32){0} : sums[r][v], factor, factors[v]);
        }
    }
    EACH (n, rows * vectors)
        store_sum(to + n * LANES32, load_sum(to + n * LANES32) + sums[n / vectors][n % vectors]);
}

__attribute__((noinline)) static void take_second_turn(const float *a, vf32 *copy, float *sums) {
    take_turn(a, NULL, 0, 0, copy, sums, ROWS, false, TWO, OM_FLOAT32);
}

__attribute__((noinline)) static void take_more_turns(const float *a, vf32 *copy, float *sums,
                                                      int64_t rows) {
    for (; rows > 0; rows -= ROWS, a += ROWS * slot_of(MORE), sums += ROWS * width_of(ROWS, MORE))
        take_turn(a, NULL, 0, 0, copy, sums, ROWS, false, MORE, OM_FLOAT32);
}

/* The first turn on a tile has `rows` rows, and any others have ROWS. */
INLINE void sweep_tiles(const sweep *given, int rows, turns count, om_dtype dtype) {
    const sweep work = *given;
    const int width = width_of(rows, count);
    const int64_t bytes = width * float_bytes(dtype), end = work.columns * float_bytes(dtype);
    const int64_t near = om_min(NEAR, end);
    vf32 copy[MAX_STREAMS * MAX_VECTORS];
    float *sums = work.sums;
    for (int64_t next = 0; next < end; next += bytes, sums += work.rows * width) {
        const int64_t offset = om_min(next, end - bytes);
        const int64_t ahead = offset + near + (offset + near < end ? 0 : work.gap);
        take_turn(work.a, work.b, offset, ahead, copy, sums, rows, true, count, dtype);
        const float *others = work.a + rows * slot_of(count);
        if (count == TWO)
            take_second_turn(others, copy, sums + rows * width);
        if (count == MORE)
            take_more_turns(others, copy, sums + rows * width, work.rows - rows);
    }
}

#define EACH_HEIGHT(f, count) f(count, 1) f(count, 2) f(count, 3) f(count, 4)
#define EACH_KERNEL(f) EACH_HEIGHT(f, ONE) EACH_HEIGHT(f, TWO) EACH_HEIGHT(f, MORE)
#define DEFINE(count, rows) DEFINE_FOR_DTYPES(count##_##rows, sweep, sweep_tiles, rows, count)
#define ENTRY(count, rows) [count][(rows)-1] = FOR_DTYPES(count##_##rows),
EACH_KERNEL(DEFINE)

/* Does sweep number n of a stretch. Rows of `b` that are missing from the last sweep are zeros. */
static void take_sweep(const matmul_stream *stream, sweep *work, int64_t start, int64_t depth,
                       int64_t n) {
    static void (*const kernels[][ROWS][DTYPES])(const sweep *) = {EACH_KERNEL(ENTRY)};
    const turns count = turns_of(stream->rows);
    const int streams = streams_of(count);
    const int64_t length = stream_length(depth, streams), apart = n < length ? length : 1;
    if ((n + 1) * streams > depth)
        memset(stream->zeros, 0, (size_t)(stream->columns * float_bytes(stream->dtype)));
    for (int64_t s = 0, k = n < length ? n : n * streams; s < streams; s++, k += apart)
        work->b[s] =
            k < depth ? stream->b.data + (start + k) * stream->b.row_stride : (char *)stream->zeros;
    kernels[count][(stream->rows - 1) % ROWS][dtype_index(stream->dtype)](work);
    work->a += stream->rows * slot_of(count);
}

static void multiply(const matmul_stream *stream) {
    const turns count = turns_of(stream->rows);
    const int64_t floats =
        stream->rows * om_round_up(stream->columns, width_of(stream->rows, count));
    sweep work = {.a = stream->a,
                  .rows = stream->rows,
                  .columns = stream->columns,
                  .gap = stream->b.row_stride - stream->columns * float_bytes(stream->dtype)};
    bool adds = stream->adds;
    for (int64_t k = 0, end = om_first_part(stream->depth, STRETCH); k < stream->depth;
         k = end, end += STRETCH) {
        const int64_t sweeps = om_ceil_div(end - k, streams_of(count));
        const int64_t block = om_even_part(sweeps, MAX_SWEEPS, 1);
        for (int64_t first = 0; first < sweeps; first += block, adds = true) {
            work.sums = adds ? stream->partial : stream->sums;
            memset(work.sums, 0, (size_t)floats * sizeof(float));
            for (int64_t n = first; n < om_min(first + block, sweeps); n++)
                take_sweep(stream, &work, k, end - k, n);
            for (int64_t n = 0; adds && n < floats; n += LANES32)
                store_sum(stream->sums + n, load_sum(stream->sums + n) + load_sum(work.sums + n));
        }
    }
}

static void store(const matmul_stream *stream, const matmul_product *product, om_dtype dtype) {
    const int64_t width = width_of(stream->rows, turns_of(stream->rows));
    for (int64_t next = 0, count; next < stream->columns; next += count) {
        /* The tiles of one row lie as that row does. */
        count = stream->rows == 1 ? om_max((stream->columns - next) & -width, width) : width;
        const matmul_product to =
            om_product_from(*product, 0, om_min(next, stream->columns - width));
        COPIES.store(&to.out, &to.bias, stream->sums + next * stream->rows, width, stream->rows,
                     count, dtype);
    }
}

const matmul_stream_kernels OM_PER_ISA(om_matmul_sweep_kernels) = {
    .block = STRETCH,
    .step = MAX_STREAMS,
    .slot = LANES32 == 16 ? 2 * LANES32 : MAX_STREAMS,
    .columns = MAX_VECTORS * LANES32,
    .arrange = arrange,
    .multiply = multiply,
    .store = store};
