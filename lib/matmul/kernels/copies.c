/* Copies between tensors and float32 scratch. A matrix with dense rows goes a vector at a time, one
 * with dense columns in squares that are turned in registers, and any other element by element. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "matmul/kernels.h"
#include "matmul/kernels/registers.h"
#include "matmul/kernels/turn.h"
#include "simd/float_memory.h"
#include "simd/math.h"

/* Calls an INLINE function with its last argument, the dtype, as a constant. */
#define WITH_DTYPE(dtype, function, ...)                           \
    ((dtype) == OM_FLOAT32    ? function(__VA_ARGS__, OM_FLOAT32)  \
     : (dtype) == OM_BFLOAT16 ? function(__VA_ARGS__, OM_BFLOAT16) \
                              : function(__VA_ARGS__, OM_FLOAT16))

INLINE void copy_element(char *to, const char *from, om_dtype dtype) {
    if (dtype == OM_FLOAT32)
        memcpy(to, from, 4);
    else
        memcpy(to, from, 2);
}

/* Loads up to a vector of elements at any stride, and zeroes the other lanes. */
INLINE vf32 load_some(const char *from, int64_t stride, int64_t count, om_dtype dtype) {
    if (stride == float_bytes(dtype) || count == 1)
        return f32_load_first(from, count, dtype);
    char elements[VEC_BYTES] = {0};
#pragma GCC unroll 1
    for (int64_t k = 0; k < count; k++)
        copy_element(elements + k * float_bytes(dtype), from + k * stride, dtype);
    return f32_load(elements, dtype);
}

INLINE void store_some(char *to, int64_t stride, vf32 value, int64_t count, om_dtype dtype) {
    if (stride == float_bytes(dtype)) {
        f32_store_first(to, value, count, dtype);
        return;
    }
    char elements[VEC_BYTES];
    f32_store(elements, value, dtype);
#pragma GCC unroll 1
    for (int64_t k = 0; k < count; k++)
        copy_element(to + k * stride, elements + k * float_bytes(dtype), dtype);
}

/* Whether to go through a matrix in squares. */
static bool is_turned(const matmul_matrix *matrix, int64_t rows, om_dtype dtype) {
    return matrix->row_stride == float_bytes(dtype) && rows > 1;
}

INLINE void load_rows(float *to, int64_t stride, matmul_matrix from, int64_t rows, int64_t columns,
                      om_dtype dtype) {
    const int64_t size = float_bytes(dtype);
    const int64_t whole = from.column_stride == size ? columns & -LANES32 : 0;
    for (int64_t r = 0; r < rows; r++, to += stride) {
        const char *row = from.data + r * from.row_stride;
#pragma GCC unroll 4
        for (int64_t c = 0; c < whole; c += LANES32)
            vec_store(to + c, (vu8)f32_load(row + c * size, dtype));
        for (int64_t c = whole; c < columns; c += LANES32)
            vec_store(to + c, (vu8)load_some(row + c * from.column_stride, from.column_stride,
                                             om_min(LANES32, columns - c), dtype));
    }
}

__attribute__((noinline)) static void load_edge(float *to, int64_t stride, matmul_matrix from,
                                                int64_t rows, int64_t columns, om_dtype dtype) {
    vf32 square[LANES32];
#pragma GCC unroll 1
    for (int c = 0; c < LANES32; c++)
        square[c] = c < columns ? f32_load_first(from.data + c * from.column_stride, rows, dtype)
                                : (vf32){0};
    turn_square(square);
#pragma GCC unroll 1
    for (int64_t r = 0; r < rows; r++)
        vec_store(to + r * stride, (vu8)square[r]);
}

INLINE void load_turned(float *to, int64_t stride, matmul_matrix from, int64_t rows,
                        int64_t columns, om_dtype dtype) {
    for (int64_t c = 0; c < columns; c += LANES32) {
        const char *source = from.data + c * from.column_stride;
        const int64_t whole = c + LANES32 <= columns ? rows & -LANES32 : 0;
        for (int64_t r = 0; r < whole; r += LANES32) {
            vf32 square[LANES32];
            load_turned_square(square, source + r * float_bytes(dtype), from.column_stride, dtype);
            EACH (k, LANES32)
                vec_store(to + (r + k) * stride + c, (vu8)square[k]);
        }
        for (int64_t r = whole; r < rows; r += LANES32)
            load_edge(to + r * stride + c, stride, om_matrix_from(from, r, c),
                      om_min(LANES32, rows - r), columns - c, dtype);
    }
}

static void load(float *to, int64_t stride, const matmul_matrix *from, int64_t rows,
                 int64_t columns, om_dtype dtype) {
    if (from->column_stride != float_bytes(dtype) && is_turned(from, rows, dtype))
        WITH_DTYPE(dtype, load_turned, to, stride, *from, rows, columns);
    else
        WITH_DTYPE(dtype, load_rows, to, stride, *from, rows, columns);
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
        WITH_DTYPE(dtype, pack_rows, to, panel_stride, *from, rows, panel);
    }
    for (; panel * PANEL_COLUMNS < columns; panel++) {
        const matmul_matrix part = om_matrix_from(*from, 0, panel * PANEL_COLUMNS);
        load(to + panel * panel_stride, PANEL_COLUMNS, &part, rows,
             om_min(PANEL_COLUMNS, columns - panel * PANEL_COLUMNS), dtype);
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
            store_some(to + c * out.column_stride, out.column_stride, value, count, dtype);
        }
    }
}

__attribute__((noinline)) static void store_by_rows(const matmul_matrix *out,
                                                    const matmul_matrix *bias, const float *sums,
                                                    int64_t stride, int64_t rows, int64_t columns,
                                                    om_dtype dtype) {
    WITH_DTYPE(dtype, store_rows, *out, *bias, sums, stride, rows, columns);
}

INLINE void store_turned(matmul_matrix out, matmul_matrix bias, const float *sums, int64_t stride,
                         int64_t rows, int64_t columns, om_dtype dtype) {
    const int64_t size = float_bytes(dtype);
    const bool is_plain = !bias.data || (bias.row_stride == size && bias.column_stride == 0);
    for (int64_t c = 0; c < columns; c += LANES32) {
        const int64_t whole = is_plain ? rows & -LANES32 : 0, width = om_min(LANES32, columns - c);
        vf32 square[LANES32], edge[LANES32];
        for (int64_t r = 0; r < whole; r += LANES32) {
            const vf32 added = bias.data ? f32_load(bias.data + r * size, dtype) : f32_splat(-0.0f);
            load_turned_square(square, (const char *)(sums + r * stride + c),
                               stride * (int64_t)sizeof *sums, OM_FLOAT32);
            EACH (k, LANES32) {
                if (k < width)
                    f32_store(out.data + r * size + (c + k) * out.column_stride, square[k] + added,
                              dtype);
            }
        }
        for (int64_t r = whole; r < rows; r += LANES32) {
            const int64_t height = om_min(LANES32, rows - r);
            const matmul_matrix from = {(char *)(sums + r * stride + c), sizeof *sums,
                                        stride * (int64_t)sizeof *sums};
            const matmul_matrix to = om_matrix_transposed(om_matrix_from(out, r, c));
            const matmul_matrix added = om_matrix_transposed(om_matrix_from(bias, r, c));
            load((float *)edge, LANES32, &from, width, height, OM_FLOAT32);
            store_by_rows(&to, &added, (float *)edge, LANES32, width, height, dtype);
        }
    }
}

static void store(const matmul_matrix *out, const matmul_matrix *bias, const float *sums,
                  int64_t stride, int64_t rows, int64_t columns, om_dtype dtype) {
    if (is_turned(out, rows, dtype))
        WITH_DTYPE(dtype, store_turned, *out, *bias, sums, stride, rows, columns);
    else
        store_by_rows(out, bias, sums, stride, rows, columns, dtype);
}

const matmul_copy_kernels OM_PER_ISA(om_matmul_copy_kernels) = {
    .lanes = LANES32, .load = load, .pack = pack, .store = store};
