/* Products so small that planning and packing would take longer than the arithmetic. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"

enum { SIDE = MATMUL_SMALL_SIDE, ROWS = 4 };

extern const matmul_copy_kernels OM_PER_ISA(om_matmul_copy_kernels);

/* Does `count` columns, from 1 to LANES32. All the matrices are float32, and all but `a` have dense
 * rows. */
INLINE void multiply_columns(const matmul_product *p, int64_t rows, int64_t column, int64_t count) {
    const int64_t offset = column * (int64_t)sizeof(float);
    for (int64_t row = 0; row < rows; row += ROWS) {
        int64_t a_rows[ROWS];
        vf32 sums[ROWS];
        EACH (r, ROWS) { /* rows that are missing repeat the last one */
            a_rows[r] = om_min(row + r, rows - 1) * p->a.row_stride;
            sums[r] = (vf32){0};
        }
#pragma GCC unroll 1
        for (int64_t k = 0; k < p->depth; k++) {
            const char *a = p->a.data + k * p->a.column_stride,
                       *b = p->b.data + k * p->b.row_stride + offset;
            const vf32 factors =
                count == LANES32 ? load_sum(b) : f32_load_first(b, count, OM_FLOAT32);
            EACH (r, ROWS)
                sums[r] = accumulate(sums[r], f32_splat(*(const float_in_memory *)(a + a_rows[r])),
                                     factors);
        }
        EACH (r, ROWS) {
            if (row + r >= rows)
                continue;
            if (p->bias.data)
                sums[r] += f32_load_first(p->bias.data + (row + r) * p->bias.row_stride + offset,
                                          count, OM_FLOAT32);
            f32_store_first(p->out.data + (row + r) * p->out.row_stride + offset, sums[r], count,
                            OM_FLOAT32);
        }
    }
}

static void multiply_floats(const matmul_product *product, int64_t rows, int64_t columns) {
    int64_t column = 0;
    for (; column + LANES32 <= columns; column += LANES32)
        multiply_columns(product, rows, column, LANES32);
    if (column < columns)
        multiply_columns(product, rows, column, (columns - column) & (LANES32 - 1));
}

static void multiply(const matmul_product *product, int64_t rows, int64_t columns, om_dtype dtype) {
    const bool reads_b = om_has_float_rows(product->b, dtype),
               writes = om_writes_in_place(product, dtype);
    if (reads_b && writes) {
        multiply_floats(product, rows, columns);
        return;
    }
    const matmul_copy_kernels *copies = &OM_PER_ISA(om_matmul_copy_kernels);
    _Alignas(VEC_BYTES) float a[SIDE * SIDE], b[SIDE * SIDE], sums[SIDE * SIDE];
    matmul_product floats = *product;
    if (dtype != OM_FLOAT32) {
        copies->load(a, SIDE, &product->a, rows, product->depth, dtype);
        floats.a = om_scratch_matrix(a, SIDE);
    }
    if (!reads_b) {
        copies->load(b, SIDE, &product->b, product->depth, columns, dtype);
        floats.b = om_scratch_matrix(b, SIDE);
    }
    if (!writes) {
        floats.out = om_scratch_matrix(sums, SIDE);
        floats.bias.data = NULL;
    }
    multiply_floats(&floats, rows, reads_b || writes ? columns : om_round_up(columns, LANES32));
    if (!writes)
        copies->store(&product->out, &product->bias, sums, SIDE, rows, columns, dtype);
}

INLINE vf32 dot(const char *a, const char *b, int64_t depth, om_dtype dtype) {
    const int64_t size = float_bytes(dtype), whole = depth & -LANES32, left = depth - whole;
    vf32 sum = {0};
    for (int64_t k = 0; k < whole; k += LANES32)
        sum = accumulate(sum, f32_load(a + k * size, dtype), f32_load(b + k * size, dtype));
    if (left > 0)
        sum = accumulate(sum, f32_load_first(a + whole * size, left, dtype),
                         f32_load_first(b + whole * size, left, dtype));
    return f32_sum_of_lanes(sum);
}

INLINE void typed_dots(const matmul_product *product, int64_t rows, int64_t columns,
                       om_dtype dtype) {
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++) {
            const matmul_product p = om_product_from(*product, row, column);
            vf32 sum = dot(p.a.data, p.b.data, p.depth, dtype);
            if (p.bias.data)
                sum += f32_load_first(p.bias.data, 1, dtype);
            f32_store_first(p.out.data, sum, 1, dtype);
        }
    }
}

static void dots(const matmul_product *product, int64_t rows, int64_t columns, om_dtype dtype) {
    if (dtype == OM_FLOAT32)
        typed_dots(product, rows, columns, OM_FLOAT32);
    else if (dtype == OM_BFLOAT16)
        typed_dots(product, rows, columns, OM_BFLOAT16);
    else
        typed_dots(product, rows, columns, OM_FLOAT16);
}

const matmul_small_kernels OM_PER_ISA(om_matmul_small_kernels) = {multiply, dots};
