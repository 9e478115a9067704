#include "core/arith.h"
#include "core/dispatch.h"
#include "matmul/kernels.h"
#include "simd/float_memory.h"

enum { ROWS = 128, DEPTH = 128, VECTORS = MATMUL_STRIP / LANES32 };

static float element(const char *from, om_dtype dtype) {
    if (dtype == OM_FLOAT32)
        return *(const float *)from;
    const vu16_half half = {*(const uint16_t *)from};
    return (dtype == OM_BFLOAT16 ? f32_from_bf16(half) : f32_from_f16(half))[0];
}

static void strip(const matmul_problem *p, int64_t product, int64_t column) {
    char *data[MATMUL_OPERANDS];
    om_matmul_locate(p, product, data);
    const int64_t width = om_min(MATMUL_STRIP, p->columns.length - column);
#define AT(k, i, j, d)                                                         \
    (data[k] + (i)*p->rows.stride[k] + (column + (j)) * p->columns.stride[k] + \
     (d)*p->depth.stride[k])
    for (int64_t row = 0; row < p->rows.length; row += ROWS) {
        const int64_t height = om_min(ROWS, p->rows.length - row);
        float totals[ROWS][MATMUL_STRIP], panel[DEPTH][MATMUL_STRIP];
        memset(totals, 0, (size_t)height * sizeof *totals);
        for (int64_t start = 0; start < p->depth.length; start += DEPTH) {
            const int64_t depth = om_min(DEPTH, p->depth.length - start);
            for (int64_t j = 0; j < MATMUL_STRIP; j++)
                for (int64_t d = 0; d < depth; d++)
                    panel[d][j] = j < width ? element(AT(MATMUL_B, 0, j, start + d), p->dtype) : 0;
            for (int64_t i = 0; i < height; i++) {
                vf32 sums[VECTORS] = {0};
                for (int64_t d = 0; d < depth; d++) {
                    const float factor = element(AT(MATMUL_A, row + i, 0, start + d), p->dtype);
                    UNROLL
                    for (int v = 0; v < VECTORS; v++)
                        sums[v] += factor * (vf32)vec_load(&panel[d][v * LANES32]);
                }
                for (int v = 0; v < VECTORS; v++) {
                    float *total = &totals[i][v * LANES32];
                    vec_store(total, (vu8)(sums[v] + (vf32)vec_load(total)));
                }
            }
        }
        for (int64_t i = 0; i < height; i++)
            for (int64_t j = 0; j < width; j++) {
                const float bias =
                    data[MATMUL_BIAS] ? element(AT(MATMUL_BIAS, row + i, j, 0), p->dtype) : 0;
                f32_store_first(AT(MATMUL_OUT, row + i, j, 0), (vf32){totals[i][j] + bias}, 1,
                                p->dtype);
            }
    }
}

const matmul_kernels OM_PER_ISA(om_matmul_kernels) = {.strip = strip};
