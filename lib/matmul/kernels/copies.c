/* Copies between tensors and float32 scratch. A matrix with dense rows goes a vector at a time, one
 * with dense columns in squares that are turned in registers, and any other element by element. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "matmul/kernels/turn.h"
#include "simd/float_rows.h"
#include "simd/math.h"

/* Loads up to a vector of elements at any stride. */
__attribute__((noinline)) static vf32 load_some(const char *from, int64_t stride, int64_t count,
                                                om_dtype dtype) {
    if (stride == float_bytes(dtype))
        return f32_load_first(from, count, dtype);
    if (stride == 0 || count == 1)
        return f32_splat(f32_load_first(from, 1, dtype)[0]);
    float elements[LANES32];
    f32_read_row(elements, from, stride, count, dtype);
    return load_sum(elements);
}

INLINE void load_rows(float *to, int64_t stride, matmul_matrix from, int64_t rows, int64_t columns,
                      om_dtype dtype) {
    for (int64_t r = 0; r < rows; r++)
        f32_read_row(to + r * stride, from.data + r * from.row_stride, from.column_stride, columns,
                     dtype);
}

/* A square that would pass the last row moves back, and one that would pass the last column repeats
 * it. `few` is the number of rows if they do not fill a square, and else 0. */
INLINE void load_squares(float *to, int64_t stride, matmul_matrix from, int64_t rows,
                         int64_t columns, int64_t few, om_dtype dtype) {
    for (int64_t c = 0; c < columns; c += LANES32) {
        const char *sources[LANES32];
        EACH (k, LANES32)
            sources[k] = from.data + om_min(c + k, columns - 1) * from.column_stride;
        for (int64_t next = 0; next < (few ? 1 : rows); next += LANES32) {
            const int64_t r = few ? 0 : om_min(next, rows - LANES32);
            vf32 square[LANES32];
            EACH (k, LANES32)
                square[k] = few ? f32_load_first(sources[k], few, dtype)
                                : f32_load(sources[k] + r * float_bytes(dtype), dtype);
            turn_square(square);
            char *row = (char *)(to + r * stride + c);
            EACH (k, LANES32) {
                if (!few || k < few)
                    store_sum(row, square[k]);
                row = next_row(row, stride * (int64_t)sizeof *to);
            }
        }
    }
}

INLINE void load_turned(float *to, int64_t stride, matmul_matrix from, int64_t rows,
                        int64_t columns, om_dtype dtype) {
    if (rows >= LANES32)
        load_squares(to, stride, from, rows, columns, 0, dtype);
    else if (rows > 0)
        load_squares(to, stride, from, rows, columns, rows, dtype);
}

static void load(float *to, int64_t stride, const matmul_matrix *from, int64_t rows,
                 int64_t columns, om_dtype dtype) {
    if (from->column_stride != float_bytes(dtype) && from->row_stride == float_bytes(dtype) &&
        rows > 2)
        WITH_FLOAT_DTYPE(dtype, load_turned, to, stride, *from, rows, columns);
    else
        WITH_FLOAT_DTYPE(dtype, load_rows, to, stride, *from, rows, columns);
}

INLINE void pack_rows(float *to, int64_t panel_stride, matmul_matrix from, int64_t rows,
                      int64_t panels, om_dtype dtype) {
    const int64_t size = float_bytes(dtype);
    for (int64_t r = 0; r < rows; r++)
        for (int64_t p = 0; p < panels; p++) {
            const char *source = from.data + r * from.row_stride + p * PANEL_COLUMNS * size;
            UNROLL
            for (int c = 0; c < PANEL_COLUMNS; c += LANES32)
                vec_store(to + p * panel_stride + r * PANEL_COLUMNS + c,
                          (vu8)f32_load(source + c * size, dtype));
        }
}

static void pack(float *to, int64_t panel_stride, const matmul_matrix *from, int64_t rows,
                 int64_t columns, om_dtype dtype) {
    int64_t panel = 0;
    if (from->column_stride == float_bytes(dtype)) {
        panel = columns / PANEL_COLUMNS;
        WITH_FLOAT_DTYPE(dtype, pack_rows, to, panel_stride, *from, rows, panel);
    }
    /* Rows with gaps are still best read from start to end, a few at a time. */
    const int64_t height = om_abs(from->column_stride) < om_abs(from->row_stride) ? 8 : rows;
    int64_t stride = PANEL_COLUMNS;
    __asm__("" : "+r"(stride)); /* or gcc would compile `load` a second time */
    for (int64_t r = 0; r < rows; r += height)
        for (int64_t c = panel * PANEL_COLUMNS; c < columns; c += PANEL_COLUMNS) {
            const matmul_matrix part = om_matrix_from(*from, r, c);
            load(to + c / PANEL_COLUMNS * panel_stride + r * stride, stride, &part,
                 om_min(height, rows - r), om_min(PANEL_COLUMNS, columns - c), dtype);
        }
}

INLINE void store_rows(matmul_matrix out, matmul_matrix bias, const float *sums, int64_t stride,
                       int64_t rows, int64_t columns, om_dtype dtype) {
    const int64_t size = float_bytes(dtype);
    const bool bias_is_dense = bias.data && bias.column_stride == size;
    const bool is_plain = out.column_stride == size && (bias_is_dense || bias.column_stride == 0);
    const int64_t whole = is_plain ? columns & -LANES32 : 0;
    for (int64_t r = 0; r < rows; r++, sums += stride) {
        char *to = out.data + r * out.row_stride;
        const char *added = om_matrix_from(bias, r, 0).data;
        if (bias_is_dense) {
            for (int64_t c = 0; c < whole; c += LANES32)
                f32_store(to + c * size,
                          (vf32)vec_load(sums + c) + f32_load(added + c * size, dtype), dtype);
        } else {
            const vf32 constant = f32_splat(added ? f32_load_first(added, 1, dtype)[0] : -0.0f);
            for (int64_t c = 0; c < whole; c += LANES32)
                f32_store(to + c * size, (vf32)vec_load(sums + c) + constant, dtype);
        }
        for (int64_t c = whole; c < columns; c += LANES32) {
            const int64_t count = om_min(LANES32, columns - c);
            vf32 value = (vf32)vec_load(sums + c);
            if (added)
                value +=
                    load_some(added + c * bias.column_stride, bias.column_stride, count, dtype);
            f32_store_strided(to + c * out.column_stride, out.column_stride, value, count, dtype);
        }
    }
}

__attribute__((noinline)) static void store_by_rows(const matmul_matrix *out,
                                                    const matmul_matrix *bias, const float *sums,
                                                    int64_t stride, int64_t rows, int64_t columns,
                                                    om_dtype dtype) {
    WITH_FLOAT_DTYPE(dtype, store_rows, *out, *bias, sums, stride, rows, columns);
}

INLINE void store_turned(matmul_matrix out, matmul_matrix bias, const float *sums, int64_t stride,
                         int64_t rows, int64_t columns, om_dtype dtype) {
    const int64_t size = float_bytes(dtype);
    const bool is_plain =
        !bias.data || (bias.row_stride == size && (bias.column_stride == 0 || columns == 1));
    for (int64_t c = 0; c < columns; c += MATMUL_QUAD) {
        const int64_t width = om_min(MATMUL_QUAD, columns - c);
        char *to = out.data + c * out.column_stride;
        vf32 quad[MATMUL_QUAD];
        for (int64_t next = 0; next < rows; next += LANES32) {
            const int64_t r = om_min(next, rows - LANES32); /* the last vector overlaps */
            const vf32 added =
                bias.data && is_plain ? f32_load(bias.data + r * size, dtype) : f32_splat(-0.0f);
            f32_load_columns(quad, sums + r * stride + c, stride);
            EACH (k, MATMUL_QUAD) {
                if (k >= width)
                    continue;
                const vf32 value =
                    quad[k] + (is_plain ? added
                                        : load_some(om_matrix_from(bias, r, c + k).data,
                                                    bias.row_stride, LANES32, dtype));
                f32_store(to + r * size + k * out.column_stride, value, dtype);
            }
        }
    }
}

static void store(const matmul_matrix *out, const matmul_matrix *bias, const float *sums,
                  int64_t stride, int64_t rows, int64_t columns, om_dtype dtype) {
    if (out->row_stride == float_bytes(dtype) && rows >= LANES32)
        WITH_FLOAT_DTYPE(dtype, store_turned, *out, *bias, sums, stride, rows, columns);
    else
        store_by_rows(out, bias, sums, stride, rows, columns, dtype);
}

const matmul_copy_kernels OM_PER_ISA(om_matmul_copy_kernels) = {
    .lanes = LANES32, .load = load, .pack = pack, .store = store};
