/* Multiplies a few rows by a `b` whose columns are dense, as dot products.
 *
 * There are too few registers for one vector of sums per row and column, so 2 or 4 rows may share
 * one: lane l belongs to row l % share. A vector of `b` is multiplied `share` times, and its lanes
 * are swapped in between, so that every row meets every element. `a` is arranged to match. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "simd/segments.h"

enum {
    MAX_ROWS = 16, /* of a tile */
    MAX_VECTORS = 4,
    MAX_STREAMS = 6,
    QUAD = MATMUL_QUAD,
    NEAR = 5 * OM_CACHE_LINE, /* three times that for 4 rows or more, which take longer */
};

/* Each height takes long to compile. Only AVX2 gains enough from those in between. */
#if VEC_BYTES == 32
#define EACH_HEIGHT(f) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(12) f(14) f(16)
#else
#define EACH_HEIGHT(f) f(1) f(2) f(4) f(6) f(8) f(12) f(16)
#endif

/* The height of the tile that does some rows. */
INLINE int height_of(int64_t rows) {
#define BIT(height) | 1u << (height)
    return (int)rows + __builtin_ctz((0 EACH_HEIGHT(BIT)) >> rows);
}

INLINE int share_of(int height) {
    return height <= 3 ? 1 : height <= 8 ? 2 : 4;
}

INLINE int vectors_of(int height) {
    return (height + share_of(height) - 1) / share_of(height);
}

/* The last vector may be shared by fewer rows. */
INLINE int share_in(int height, int vector) {
    return (int)om_min(share_of(height), height - vector * share_of(height));
}

/* The columns of `b` that are read together. All turns of a call must agree on this. */
INLINE int streams_of(int height) {
    const int vectors = vectors_of(height);
    if (MANY_REGISTERS)
        return vectors <= 2 ? MAX_STREAMS : 5;
    return vectors == 1 ? MAX_STREAMS : vectors == 2 ? 4 : VEC_HAS_FMA ? 3 : 2;
}

/* More rows than a tile has are done in turns of about equal height, which start at quads. */
static int64_t next_turn(int64_t rows) {
    return om_min(rows, om_even_part(rows, MAX_ROWS, QUAD));
}

/* Takes the lanes from their order in one round to that in the next. After round r, lane l holds
 * what was in lane l ^ 1, l ^ 3 and l ^ 2, for r = 0, 1 and 2. */
INLINE vf32 next_round(vf32 value, int round) {
    return f32_swap_lanes(value, 1 + round % 2);
}

/* Arranges one step of `share` rows, of which `rows` exist. `count` elements are read from each. */
INLINE void arrange_step(float *to, const char *from, int64_t stride, int64_t rows, int64_t count,
                         int share) {
    vf32 values[QUAD];
    EACH (r, share) {
        const char *row = from + om_min(r, rows - 1) * stride;
        values[r] = count == LANES32 ? load_sum(row) : f32_load_first(row, count, OM_FLOAT32);
    }
    EACH (round, share) {
        vu32 mixed = {0};
        EACH (r, share) {
            mixed |= (vu32)values[r] & (vu32)(i32_lane_numbers() % share == r);
            values[r] = next_round(values[r], round);
        }
        store_sum(to + round * LANES32, (vf32)mixed);
    }
}

INLINE void arrange_rows(float *to, int height, matmul_matrix a, int64_t rows, int64_t depth,
                         int share) {
    const int64_t head = om_first_part(depth, LANES32);
    arrange_step(to, a.data, a.row_stride, rows, head, share);
    for (int64_t k = head; k < depth; k += LANES32)
        arrange_step(to += height * LANES32, a.data + k * (int64_t)sizeof(float), a.row_stride,
                     rows, LANES32, share);
}

/* Turn after turn, step after step, and then one vector for each row. */
static void arrange(float *to, const matmul_matrix *a, int64_t all_rows, int64_t depth) {
    for (int64_t row = 0, rows; row < all_rows; row += rows) {
        rows = next_turn(all_rows - row);
        const int height = height_of(rows);
        for (int r = 0, share; r < height; r += share) {
            share = (int)om_min(share_of(height), height - r);
            float *part = to + row * om_round_up(depth, LANES32) + r * LANES32;
            const matmul_matrix from = om_matrix_from(*a, row + om_min(r, rows - 1), 0);
            if (share == 1)
                arrange_rows(part, height, from, 1, depth, 1);
            else if (share == 2)
                arrange_rows(part, height, from, om_max(rows - r, 1), depth, 2);
            else
                arrange_rows(part, height, from, om_max(rows - r, 1), depth, 4);
        }
    }
}

/* The tiles of one turn. Stream s of tile j is the column j + s * length, or the last column if
 * there is no such one. */
typedef struct dots {
    const float *a;
    const char *b;
    float *sums;
    int64_t b_stride, sums_stride;
    int64_t depth, length, last_column;
    int64_t begin, end;  /* of the tiles */
    int64_t ahead, pace; /* the offset of a stream's first prefetch, and its change per step */
    bool adds;
} dots;

typedef VECTOR_OF(float, QUAD) quad;

/* Adds up the lanes of `vectors` vectors that `share` rows share, into quads of rows. */
INLINE void reduce(quad *quads, vf32 *sums, int vectors, int share) {
    EACH (level, 2) {
        if (1 << level < share)
            continue;
        EACH (v, (vectors + 1) / 2) {
            const vu8 x = (vu8)sums[2 * v], y = (vu8)sums[om_min(2 * v + 1, vectors - 1)];
            sums[v] = (vf32)seg_zip(x, y, 4 << level, 0) + (vf32)seg_zip(x, y, 4 << level, 1);
        }
        vectors = (vectors + 1) / 2;
    }
    EACH (v, vectors) {
        segment parts[SEGMENTS];
        seg_split(parts, (vu8)sums[v]);
        quads[v] = (quad)parts[0];
        EACH (s, SEGMENTS - 1)
            quads[v] += (quad)parts[s + 1];
    }
}

/* Stream s has its sums at to + s * stride. */
INLINE void finish(float *to, int64_t stride, vf32 sums[][MAX_VECTORS], bool adds, int height) {
    const int streams = streams_of(height), share = share_of(height), vectors = vectors_of(height);
    quad quads[MAX_VECTORS];
    if (height == 1) { /* the streams take the place of the rows */
        vf32 all[MAX_STREAMS];
        EACH (s, streams)
            all[s] = sums[s][0];
        reduce(quads, all, streams, 1);
        EACH (s, streams)
            to[s * stride] = quads[s / QUAD][s % QUAD] + (adds ? to[s * stride] : -0.0f);
        return;
    }
    UNROLL /* which clang would not do by itself */
    for (int s = 0; s < streams; s++) {
        EACH (level, 2) {
            if (1 << level >= share_in(height, vectors - 1) && 1 << level < share)
                sums[s][vectors - 1] += f32_swap_lanes(sums[s][vectors - 1], 1 << level);
        }
        reduce(quads, sums[s], vectors, share);
        quad *total = (quad *)(to + s * stride);
        EACH (q, (height + QUAD - 1) / QUAD)
            total[q] = adds ? total[q] + quads[q] : quads[q];
    }
}

INLINE void step(vf32 sums[][MAX_VECTORS], vf32 *b, const float *a, int height) {
    const int share = share_of(height), streams = streams_of(height);
    EACH (round, share) {
        EACH (s, streams) {
            if (round == 0)
                continue;
            b[s] = next_round(b[s], round - 1);
            PIN(b[s]);
        }
        EACH (v, vectors_of(height)) {
            if (round >= share_in(height, v))
                continue;
            const vf32 factor = load_sum(a + (v * share + round) * LANES32);
            EACH (s, streams)
                sums[s][v] = accumulate(sums[s][v], factor, b[s]);
        }
    }
}

/* The step that is not whole comes first, so that its load can take in a part of the next. */
INLINE void multiply_tiles(const dots *work, int height, om_dtype dtype) {
    const int streams = streams_of(height);
    const int64_t size = float_bytes(dtype), block = MATMUL_CHAIN / share_of(height) * LANES32;
    const int64_t head = om_first_part(work->depth, LANES32), pace = work->pace;
    const int64_t first_block = om_first_part(work->depth, block);
    for (int64_t tile = work->begin; tile < work->end; tile++) {
        const char *from[MAX_STREAMS];
        EACH (s, streams)
            from[s] = work->b + om_min(tile + s * work->length, work->last_column) * work->b_stride;
        const float *a = work->a;
        uintptr_t ahead = (uintptr_t)work->ahead;
        int64_t k = 0, count = head;
        for (int64_t end = first_block; end <= work->depth; end += block, count = LANES32) {
            vf32 sums[MAX_STREAMS][MAX_VECTORS], b[MAX_STREAMS];
            EACH (s, streams)
                b[s] = (vf32)((vi32)f32_load(from[s] + k * size, dtype) &
                              (i32_lane_numbers() < (int)count));
            EACH (s, streams)
                PIN(b[s]);
            EACH (n, streams * MAX_VECTORS)
                sums[n / MAX_VECTORS][n % MAX_VECTORS] = (vf32){0};
            for (k += count;; k += LANES32, ahead += (uintptr_t)pace) {
                step(sums, b, a, height);
                a += height * LANES32;
                if (k == end)
                    break;
                /* So short a step can afford prefetches only every other time. */
                if (height <= 2 && k + LANES32 < end) {
                    EACH (s, streams)
                        b[s] = load_factor(from[s] + k * size, dtype);
                    step(sums, b, a, height);
                    a += height * LANES32, k += LANES32, ahead += (uintptr_t)pace;
                }
                EACH (s, streams) {
                    __builtin_prefetch((const void *)((uintptr_t)from[s] + ahead));
                    b[s] = load_factor(from[s] + k * size, dtype);
                }
            }
            EACH (s, streams) { /* or gcc would spill sums in the loop above */
                EACH (v, vectors_of(height))
                    PIN(sums[s][v]);
            }
            finish(work->sums + tile * work->sums_stride, work->length * work->sums_stride, sums,
                   work->adds || end > first_block, height);
        }
    }
}

#define DEFINE(height) DEFINE_FOR_DTYPES(height, dots, multiply_tiles, height)
#define ENTRY(height) [height] = FOR_DTYPES(height),
EACH_HEIGHT(DEFINE)

/* The sums lie column after column. */
static int64_t sums_per_column(int64_t rows) {
    return rows == 1 ? 1 : om_round_up(rows, QUAD);
}

/* Each stream takes its own part of the columns, so that it is one long run of memory. Prefetches
 * stay near, or they would get in the way of the CPU's own. But if there are
 * several turns, each prefetches a part of the next column. */
static void multiply(const matmul_stream *stream) {
    static void (*const kernels[][DTYPES])(const dots *) = {EACH_HEIGHT(ENTRY)};
    const int64_t turns = om_ceil_div(stream->rows, MAX_ROWS), depth = stream->depth;
    const int64_t steps = om_ceil_div(depth, LANES32), size = float_bytes(stream->dtype);
    int64_t length = om_ceil_div(stream->columns, streams_of(height_of(next_turn(stream->rows))));
    length |= length > 32; /* so that the streams fall into different sets of the cache */
    dots work = {.b = stream->b.data,
                 .b_stride = stream->b.column_stride,
                 .sums_stride = sums_per_column(stream->rows),
                 .depth = depth,
                 .length = length,
                 .last_column = stream->columns - 1,
                 .pace = om_ceil_div(LANES32 * size, turns),
                 .adds = stream->adds};
    for (; work.begin < length; work.begin = work.end) {
        work.end = turns == 1 ? length : work.begin + 1;
        work.ahead = turns > 1 ? work.b_stride : stream->rows < QUAD ? NEAR : 3 * NEAR;
        for (int64_t row = 0, rows; row < stream->rows; row += rows) {
            rows = next_turn(stream->rows - row);
            work.a = stream->a + row * steps * LANES32;
            work.sums = stream->sums + row;
            kernels[height_of(rows)][dtype_index(stream->dtype)](&work);
            work.ahead += steps * work.pace;
        }
    }
}

static void store(const matmul_stream *stream, const matmul_product *product, om_dtype dtype) {
    const int64_t rows = stream->rows, columns = stream->columns;
    const matmul_product turned = om_product_transposed(*product);
    if (rows == 1)
        COPIES.store(&product->out, &product->bias, stream->sums, 0, 1, columns, dtype);
    else
        COPIES.store(&turned.out, &turned.bias, stream->sums, sums_per_column(rows), columns, rows,
                     dtype);
}

const matmul_stream_kernels OM_PER_ISA(om_matmul_dot_kernels) = {.block = MATMUL_CHAIN * LANES32,
                                                                 .step = LANES32,
                                                                 .slot = LANES32,
                                                                 .columns = 1,
                                                                 .arrange = arrange,
                                                                 .multiply = multiply,
                                                                 .store = store};
