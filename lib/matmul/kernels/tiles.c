/* Multiplies rows of `a` by packed panels of `b`, one register tile at a time. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "simd/fast_math.h"
#include "simd/float_memory.h"

enum { SHORT_ROWS = 4, MAX_VECTORS = 3, UNROLLED_STEPS = 2 * MATMUL_STEPS_PER_PREFETCH };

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

INLINE void step(vf32 sums[][MAX_VECTORS], const float_in_memory *const *a, int64_t k,
                 const float *b, int64_t panel_stride, int rows, int vectors) {
    vf32 factors[MAX_VECTORS];
    EACH (v, vectors)
        factors[v] = load_sum(b + v / TILE_VECTORS * panel_stride + v % TILE_VECTORS * LANES32);
    EACH (r, rows) {
        const vf32 factor = f32_splat(a[r][k]);
        EACH (v, vectors)
            sums[r][v] = accumulate(sums[r][v], factor, factors[v]);
    }
}

INLINE void add_matrix(vf32 sums[][MAX_VECTORS], const matmul_matrix *matrix, int64_t row,
                       int64_t offset, int rows, int vectors) {
    if (!matrix->data)
        return;
    char *from = matrix->data + row * matrix->row_stride + offset;
    EACH (r, rows) {
        EACH (v, vectors)
            sums[r][v] += load_sum(from + v * VEC_BYTES);
        from = next_row(from, matrix->row_stride);
    }
}

/* Does the last `steps` steps for some rows of a tile, and stores them. */
INLINE void finish(const matmul_block *block, vf32 sums[][MAX_VECTORS],
                   const float_in_memory *const *a, const float *b, int64_t steps, int64_t row,
                   int64_t offset, int rows, int vectors) {
#pragma GCC unroll 1
    for (int64_t k = 0; k < steps; k++, b += PANEL_COLUMNS)
        step(sums, a, k, b, block->panel_stride, rows, vectors);
    add_matrix(sums, &block->totals, row, offset, rows, vectors);
    add_matrix(sums, &block->bias, row, offset, rows, vectors);
    const int64_t stride = block->to.row_stride;
    char *to = block->to.data + row * stride + offset;
    EACH (r, rows) {
        EACH (v, vectors)
            store_sum(to + v * VEC_BYTES, sums[r][v]);
        to = next_row(to, stride);
    }
}

/* Tiles of one size: a range of rows, times a range of panels. Neither is empty. */
typedef struct area {
    int64_t row, end_row, panel, end_panel;
} area;

INLINE void multiply_tiles(const matmul_block *block, const area *part, matmul_ahead *ahead,
                           int rows, int vectors) {
    const int64_t whole = om_max(block->depth - UNROLLED_STEPS, 0) & -UNROLLED_STEPS;
    const int64_t panel_stride = block->panel_stride;
    cursor at = {ahead->next, ahead->end, ahead->pace};
    for (int64_t row = part->row; row < part->end_row; row += rows) {
        const float_in_memory *a[TILE_ROWS];
        EACH (r, rows) /* rows that are missing repeat the last one */
            a[r] = (const float_in_memory *)(block->a.data + om_min(row + r, block->rows - 1) *
                                                                 block->a.row_stride) +
                   whole;
        for (int64_t panel = part->panel; panel < part->end_panel; panel++) {
            vf32 sums[TILE_ROWS][MAX_VECTORS];
            EACH (k, rows * vectors)
                sums[k / vectors][k % vectors] = (vf32){0};
            const int64_t offset = panel * TILE_VECTORS * VEC_BYTES;
            char *to = block->to.data + row * block->to.row_stride + offset;
            EACH (r, rows) {
                EACH (line, (vectors * VEC_BYTES + OM_CACHE_LINE - 1) / OM_CACHE_LINE)
                    __builtin_prefetch(to + line * OM_CACHE_LINE);
                to = next_row(to, block->to.row_stride);
            }
            const float *b = block->panels + panel * block->panel_stride;
            for (int64_t k = -whole; k != 0; k += UNROLLED_STEPS) {
                prefetch_twice(&at, ahead);
                UNROLL
                for (int u = 0; u < UNROLLED_STEPS; u++, b += PANEL_COLUMNS)
                    step(sums, a, k + u, b, panel_stride, rows, vectors);
            }
            /* Zen's multipliers stall during a burst of more than about eight stores, so a tall
             * tile is finished in two parts. */
            const int64_t left = block->depth - whole;
            const int first = vectors > TILE_VECTORS ? rows / 2 : SHORT_ROWS;
            finish(block, sums, a, b, left, row, offset, first, vectors);
            if (rows > first)
                finish(block, sums + first, a + first, b, left, row + first, offset, rows - first,
                       vectors);
        }
    }
    ahead->next = at.next, ahead->end = at.end, ahead->pace = at.pace;
}

typedef void tiles_fn(const matmul_block *block, const area *part, matmul_ahead *ahead);

#define DEFINE(vectors)                                                                            \
    static void tall_##vectors(const matmul_block *block, const area *part, matmul_ahead *ahead) { \
        multiply_tiles(block, part, ahead, TILE_ROWS, vectors);                                    \
    }                                                                                              \
    static void short_##vectors(const matmul_block *block, const area *part,                       \
                                matmul_ahead *ahead) {                                             \
        multiply_tiles(block, part, ahead, SHORT_ROWS, vectors);                                   \
    }
DEFINE(1)
DEFINE(2)
#if MANY_REGISTERS
DEFINE(3)
#else
static void short_3(const matmul_block *block, const area *part, matmul_ahead *ahead) {
    multiply_tiles(block, part, ahead, SHORT_ROWS, 3);
}
#endif

static void multiply(const matmul_block *block, matmul_ahead *ahead) {
    static tiles_fn *const kernels[TILE_VECTORS][2] = {
        {tall_1, short_1},
        {tall_2, short_2},
#if MANY_REGISTERS
        {tall_3, short_3},
#endif
    };
    const int64_t rows = om_tiled_rows(block->rows, TILE_ROWS, SHORT_ROWS);
    int64_t tall = rows;
    while (tall % TILE_ROWS != 0)
        tall -= SHORT_ROWS;
    const int64_t vectors = om_ceil_div(block->columns, LANES32);
    /* A tile of one vector waits for its additions, so a last vector joins the panel before it. */
    const bool joins =
        !MANY_REGISTERS && VEC_HAS_FMA && vectors % 2 == 1 && vectors > 1 && rows % SHORT_ROWS == 0;
    const int64_t panels = vectors / TILE_VECTORS - joins,
                  left = joins ? 0 : vectors % TILE_VECTORS;
    for (int is_short = tall == 0; is_short <= (tall < rows); is_short++) {
        const int64_t row = is_short ? tall : 0, end = is_short ? rows : tall;
        if (panels > 0)
            kernels[TILE_VECTORS - 1][is_short](block, &(area){row, end, 0, panels}, ahead);
        if (left > 0)
            kernels[left - 1][is_short](block, &(area){row, end, panels, panels + 1}, ahead);
    }
    if (joins)
        short_3(block, &(area){0, rows, panels, panels + 1}, ahead);
}

const matmul_tile_kernels OM_PER_ISA(om_matmul_tile_kernels) = {
    .rows = TILE_ROWS, .short_rows = SHORT_ROWS, .columns = PANEL_COLUMNS, .multiply = multiply};
