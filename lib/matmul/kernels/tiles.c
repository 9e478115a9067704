/* Multiplies a strip of `a` by packed panels of `b`, one register tile at a time. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "simd/fast_math.h"
#include "simd/float_memory.h"

enum { SHORT_ROWS = 4, UNROLLED_STEPS = 2 * MATMUL_STEPS_PER_PREFETCH };

typedef vf32 tile[TILE_ROWS][TILE_VECTORS];

/* The part of a matmul_ahead that stays in registers. */
typedef struct cursor {
    uintptr_t next, end;
    int64_t pace;
} cursor;

INLINE void start_next_run(cursor *at, matmul_ahead *ahead) {
    if (ahead->count == 0) {
        *at = (cursor){(uintptr_t)ahead, UINTPTR_MAX, 0};
        return;
    }
    matmul_region *region = &ahead->regions[ahead->count - 1];
    at->next = region->start & -(uintptr_t)OM_CACHE_LINE;
    at->end = (region->start + (uintptr_t)region->bytes - 1) | (OM_CACHE_LINE - 1);
    region->start += (uintptr_t)region->stride;
    ahead->count -= --region->runs == 0;
}

INLINE void prefetch_twice(cursor *at, matmul_ahead *ahead) {
    if (__builtin_expect(at->next > at->end, 0))
        start_next_run(at, ahead);
    __builtin_prefetch((const void *)at->next, 0, 2);
    __builtin_prefetch((const void *)(at->next + (uintptr_t)at->pace), 0, 2);
    at->next += 2 * (uintptr_t)at->pace;
}

INLINE void step(tile sums, const float *const *a, int64_t k, const float *b, int rows,
                 int vectors) {
    vf32 factors[TILE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        factors[v] = (vf32)vec_load_once(b + v * LANES32);
    UNROLL
    for (int r = 0; r < rows; r++) {
        const vf32 factor = f32_splat(a[r][k]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = accumulate(sums[r][v], factor, factors[v]);
    }
}

INLINE char *vector_at(const matmul_matrix *matrix, int64_t row, int64_t column) {
    return matrix->data + row * matrix->row_stride + column * (int64_t)sizeof(float);
}

INLINE void add_matrix(tile sums, const matmul_matrix *matrix, int64_t column, int rows,
                       int vectors) {
    if (!matrix->data)
        return;
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] += (vf32)vec_load(vector_at(matrix, r, column + v * LANES32));
    }
}

/* Finishes a tile that reaches beyond the strip's last row or column. */
__attribute__((noinline)) static void finish_edge(const matmul_strip *strip, tile sums,
                                                  int64_t first) {
    for (int v = 0; v < TILE_VECTORS && first + v * LANES32 < strip->columns; v++) {
        const int64_t column = first + v * LANES32;
        const int64_t count = om_min(LANES32, strip->columns - column);
        for (int64_t r = 0; r < strip->rows; r++) {
            vf32 sum = sums[r][v];
            if (strip->totals.data)
                sum += f32_load_first(vector_at(&strip->totals, r, column), count, OM_FLOAT32);
            if (strip->bias.data)
                sum += f32_load_first(vector_at(&strip->bias, r, column), count, OM_FLOAT32);
            f32_store_first(vector_at(&strip->to, r, column), sum, count, OM_FLOAT32);
        }
    }
}

INLINE void finish(const matmul_strip *strip, tile sums, int64_t column, int rows, int vectors) {
    const bool is_whole = strip->rows == rows && column + vectors * LANES32 <= strip->columns;
    tile spilled;
    matmul_matrix to = {(char *)spilled, sizeof *spilled, 0};
    if (is_whole) {
        add_matrix(sums, &strip->totals, column, rows, vectors);
        add_matrix(sums, &strip->bias, column, rows, vectors);
        to = (matmul_matrix){vector_at(&strip->to, 0, column), strip->to.row_stride, 0};
    }
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            vec_store(vector_at(&to, r, v * LANES32), (vu8)sums[r][v]);
    }
    if (!is_whole)
        finish_edge(strip, spilled, column);
}

/* Does the panels that start from `column` up to `end`. */
INLINE void multiply_panels(matmul_strip *strip, int64_t column, int64_t end, int rows,
                            int vectors) {
    const float *a[TILE_ROWS];
    UNROLL
    for (int r = 0; r < rows; r++) /* rows that are missing repeat the last one */
        a[r] = (const float *)vector_at(&strip->a, om_min(r, strip->rows - 1), 0);
    matmul_ahead *ahead = &strip->ahead;
    cursor at = {ahead->next, ahead->end, ahead->pace};
    const float *panel = strip->panels + column / PANEL_COLUMNS * strip->panel_stride;
    for (; column < end; column += PANEL_COLUMNS, panel += strip->panel_stride) {
        tile sums;
        UNROLL
        for (int k = 0; k < rows * vectors; k++)
            sums[k / vectors][k % vectors] = (vf32){0};
        const float *b = panel;
        int64_t k = 0;
        for (const int64_t whole = strip->depth & -UNROLLED_STEPS; k < whole; k += UNROLLED_STEPS) {
            prefetch_twice(&at, ahead);
            UNROLL
            for (int u = 0; u < UNROLLED_STEPS; u++, b += PANEL_COLUMNS) {
                step(sums, a, k + u, b, rows, vectors);
            }
        }
#pragma GCC unroll 1
        for (; k < strip->depth; k++, b += PANEL_COLUMNS)
            step(sums, a, k, b, rows, vectors);
        finish(strip, sums, column, rows, vectors);
    }
    ahead->next = at.next, ahead->end = at.end, ahead->pace = at.pace;
}

typedef void panels_fn(matmul_strip *strip, int64_t column, int64_t end);

#define DEFINE(vectors)                                                             \
    static void short_##vectors(matmul_strip *strip, int64_t column, int64_t end) { \
        multiply_panels(strip, column, end, SHORT_ROWS, vectors);                   \
    }                                                                               \
    static void tall_##vectors(matmul_strip *strip, int64_t column, int64_t end) {  \
        multiply_panels(strip, column, end, TILE_ROWS, vectors);                    \
    }
DEFINE(1)
DEFINE(2)
#if MANY_REGISTERS
DEFINE(3)
#endif

static void multiply(matmul_strip *strip) {
    static panels_fn *const kernels[TILE_VECTORS][2] = {
        {short_1, tall_1},
        {short_2, tall_2},
#if MANY_REGISTERS
        {short_3, tall_3},
#endif
    };
    const bool is_tall = strip->rows > SHORT_ROWS;
    const int64_t vectors = om_ceil_div(strip->columns, LANES32), left = vectors % TILE_VECTORS;
    const int64_t whole = (vectors - left) * LANES32;
    if (whole > 0)
        kernels[TILE_VECTORS - 1][is_tall](strip, 0, whole);
    if (left > 0)
        kernels[left - 1][is_tall](strip, whole, strip->columns);
}

const matmul_tile_kernels OM_PER_ISA(om_matmul_tile_kernels) = {
    .rows = TILE_ROWS, .short_rows = SHORT_ROWS, .columns = PANEL_COLUMNS, .multiply = multiply};
