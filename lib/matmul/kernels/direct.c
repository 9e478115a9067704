/* Kernels that read and write the matrices where they lie, for products so small or so thin that
 * packing would take longer than the arithmetic. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "simd/float_rows.h"

enum { MAX_ROWS = 4, MAX_VECTORS = 4, CHAINS = 4 };

/* `count` is the number of columns if they do not fill a vector, and else 0. */
INLINE vf32 load_columns(const char *from, int64_t count) {
#if VEC_BYTES == 16 /* there is no masked load, and repeating the last column takes no branch */
    const float_in_memory *row = (const float_in_memory *)from;
    if (count)
        return (vf32){row[0], row[count > 1], row[om_min(2, count - 1)], row[count - 1]};
#endif
    return count ? f32_load_first(from, count, OM_FLOAT32) : load_sum(from);
}

INLINE void step(vf32 sums[][MAX_VECTORS], const matmul_product *p, const char *a, const char *b,
                 const int64_t *offsets, int64_t count, int rows, int vectors) {
    vf32 factors[MAX_VECTORS];
    EACH (v, vectors)
        factors[v] = load_columns(b + offsets[v], count);
    EACH (r, rows) {
        const vf32 factor = f32_splat(*(const float_in_memory *)(a + r * p->a.row_stride));
        EACH (v, vectors)
            sums[r][v] = f32_mul_add(factor, factors[v], sums[r][v]);
    }
}

/* A tile's vectors start at the byte offsets `offsets`. If it has few sums, each is kept in several
 * parts, so that an addition need not wait for the one before. */
INLINE void multiply_tile(const matmul_product *p, int64_t row, const int64_t *offsets,
                          int64_t count, int rows, int vectors, int parts) {
    vf32 sums[MAX_ROWS][MAX_VECTORS];
    EACH (n, parts * rows * vectors)
        sums[n / vectors][n % vectors] = (vf32){0};
    const char *a = p->a.data + row * p->a.row_stride, *b = p->b.data;
    int64_t left = p->depth;
    for (; parts > 1 && left >= parts; left -= parts) {
        EACH (part, parts) {
            step(sums + part * rows, p, a, b, offsets, count, rows, vectors);
            a += p->a.column_stride, b += p->b.row_stride;
        }
    }
#pragma GCC unroll 1
    for (; left > 0; left--, a += p->a.column_stride, b += p->b.row_stride)
        step(sums, p, a, b, offsets, count, rows, vectors);
    EACH (n, (parts - 1) * rows)
        sums[n % rows][0] += sums[rows + n][0];
    if (p->bias.data) {
        EACH (n, rows * vectors)
            sums[n / vectors][n % vectors] += load_columns(
                p->bias.data + (row + n / vectors) * p->bias.row_stride + offsets[n % vectors],
                count);
    }
    char *to = p->out.data + row * p->out.row_stride;
    EACH (r, rows) {
        EACH (v, vectors) {
            if (count)
                f32_store_first(to, sums[r][v], count, OM_FLOAT32);
            else
                store_sum(to + offsets[v], sums[r][v]);
        }
        to = next_row(to, p->out.row_stride);
    }
}

/* Vectors that would pass the last column move back, and so repeat some of the work. */
INLINE void multiply_wide(const matmul_product *p, int64_t row, int64_t columns, int rows) {
    const int vectors = rows == MAX_ROWS ? 2 : MAX_VECTORS;
    const int64_t last = (columns - LANES32) * (int64_t)sizeof(float);
    int64_t offset = 0, offsets[MAX_VECTORS];
    for (; offset < last; offset += vectors * VEC_BYTES) {
        EACH (v, vectors)
            offsets[v] = om_min(offset + v * VEC_BYTES, last);
        multiply_tile(p, row, offsets, 0, rows, vectors, 1);
    }
    if (offset < last + VEC_BYTES)
        multiply_tile(p, row, &last, 0, rows, 1, 1);
}

/* Does the rows that are left for tiles of this height, after the taller ones. */
INLINE void multiply_rows(const matmul_run *run, int rows, bool is_wide) {
    matmul_product p = run->first;
    const int64_t columns = run->columns, end = run->rows & -rows;
    const int64_t begin = rows == MAX_ROWS ? 0 : end - rows;
    if (columns < 1 || (!is_wide && columns > LANES32))
        __builtin_unreachable();
    for (int64_t left = run->count;; om_matmul_move(&p, run->axis, 1)) {
        int64_t row = begin;
        do {
            if (is_wide)
                multiply_wide(&p, row, columns, rows);
            else
                multiply_tile(&p, row, (int64_t[]){0}, columns, rows, 1, CHAINS / rows);
        } while ((row += rows) < end);
        if (--left == 0)
            break;
    }
}

#define DEFINE(rows)                                   \
    static void narrow_##rows(const matmul_run *run) { \
        multiply_rows(run, rows, false);               \
    }                                                  \
    static void wide_##rows(const matmul_run *run) {   \
        multiply_rows(run, rows, true);                \
    }
DEFINE(1)
DEFINE(2)
DEFINE(4)

static void multiply(const matmul_run *run) {
    const bool is_wide = run->columns > LANES32;
    if (run->rows >= 4)
        (is_wide ? wide_4 : narrow_4)(run);
    if (run->rows & 2)
        (is_wide ? wide_2 : narrow_2)(run);
    if (run->rows & 1)
        (is_wide ? wide_1 : narrow_1)(run);
}

/* Long sums go in blocks of several chains each. */
INLINE vf32 dot(const char *a, const char *b, int64_t depth, om_dtype dtype) {
    const int64_t size = float_bytes(dtype), whole = depth & -LANES32, left = depth - whole;
    const int64_t grouped = depth < 4 * CHAINS * LANES32 ? 0 : depth & -(CHAINS * LANES32);
    vf32 sum = {0};
    int64_t k = 0;
    while (k < grouped) {
        vf32 chains[CHAINS] = {0};
        const int64_t end = om_min(grouped, k + MATMUL_CHAIN * CHAINS * LANES32);
#pragma GCC unroll 1
        for (; k < end; k += CHAINS * LANES32) {
            EACH (c, CHAINS) {
                const int64_t at = (k + c * LANES32) * size;
                chains[c] =
                    f32_mul_add(f32_load(a + at, dtype), f32_load(b + at, dtype), chains[c]);
            }
        }
        sum += (chains[0] + chains[1]) + (chains[2] + chains[3]);
    }
#pragma GCC unroll 1
    for (; k < whole; k += LANES32)
        sum = f32_mul_add(f32_load(a + k * size, dtype), f32_load(b + k * size, dtype), sum);
    if (left > 0)
        sum = f32_mul_add(f32_load_first(a + whole * size, left, dtype),
                          f32_load_first(b + whole * size, left, dtype), sum);
    return f32_sum_of_lanes(sum);
}

INLINE void typed_dots(const matmul_run *run, om_dtype out_dtype, om_dtype dtype) {
    matmul_product whole = run->first;
    const int64_t rows = run->rows, columns = run->columns;
    for (int64_t left = run->count;; om_matmul_move(&whole, run->axis, 1)) {
        for (int64_t n = rows * columns, row = 0, column = 0; n > 0; n--) {
            const matmul_product p = om_product_from(whole, row, column);
            vf32 sum = dot(p.a.data, p.b.data, p.depth, dtype);
            if (p.bias.data)
                sum += f32_load_first(p.bias.data, 1, dtype);
            if (out_dtype == dtype)
                f32_store_first(p.out.data, sum, 1, dtype);
            else
                f32_store_first(p.out.data, sum, 1, OM_FLOAT32);
            if (++column == columns)
                column = 0, row++;
        }
        if (--left == 0)
            break;
    }
}

static void dots(const matmul_run *run, om_dtype dtype, om_dtype out_dtype) {
    WITH_FLOAT_DTYPE(dtype, typed_dots, run, out_dtype);
}

const matmul_direct_kernels OM_PER_ISA(om_matmul_direct_kernels) = {multiply, dots};
