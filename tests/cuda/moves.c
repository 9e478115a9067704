/* Transposes, sums and quantized operators. */
#include <math.h>

#include "core/dtype.h"
#include "twins.h"

static check_layout often_dense(check_rng *rng, check_layout otherwise) {
    return check_between(rng, 0, 1) ? CHECK_DENSE : otherwise;
}

static void compare_transpose(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape,
                              const int *perm, bool dense) {
    int64_t permuted[OM_MAX_RANK];
    for (int k = 0; k < rank; k++)
        permuted[k] = shape[perm[k]];
    twin in = twin_new(rng, dtype, rank, shape, dense ? CHECK_DENSE : CHECK_INPUT);
    twin out = twin_new(rng, dtype, rank, permuted, dense ? CHECK_DENSE : CHECK_OUTPUT);
    check_ok(om_transpose(&out.host.view, &in.host.view, perm));
    check_ok(om_transpose(&out.gpu, &in.gpu, perm));
    twin_check(&out, 0, 0);
    twin_check(&in, 0, 0);
}

/* Half of the shapes have lengths that let elements travel in packs. */
static void transpose_trial(check_rng *rng) {
    static const int64_t lengths[] = {2, 2, 3, 4, 6, 8, 8, 16, 20, 24, 40, 72, 136};
    const int rank = (int)check_between(rng, 0, 6);
    const bool packable = check_between(rng, 0, 1);
    int64_t shape[OM_MAX_RANK], elements = 1;
    int perm[OM_MAX_RANK];
    check_shape(rng, rank, 20000, shape);
    for (int k = 0; packable && k < rank; elements *= shape[k++])
        for (shape[k] = lengths[check_between(rng, 0, 12)];
             shape[k] > 2 && elements * shape[k] > 20000;)
            shape[k] /= 2;
    check_permutation(rng, rank, perm);
    compare_transpose(rng, (om_dtype)check_between(rng, 0, OM_DTYPE_COUNT - 1), rank, shape, perm,
                      packable || check_between(rng, 0, 1));
}

static void transposes_agree(void **state) {
    (void)state;
    twin_trials(600, transpose_trial);
}

/* Stacks of matrices that fill tiles or have one narrow axis, with and without whole packs. */
static void matrix_trial(check_rng *rng) {
    static const om_dtype dtypes[] = {OM_UINT8, OM_FLOAT16, OM_FLOAT32, OM_FLOAT64, OM_COMPLEX128};
    const om_dtype dtype = dtypes[check_between(rng, 0, 4)];
    const int64_t unit = check_between(rng, 0, 2) ? 16 : 1,
                  most = om_dtype_size(dtype) < 8 ? 272 : 80;
    int64_t shape[] = {check_between(rng, 1, 2), check_between(rng, most / 3, most) / unit * unit,
                       check_between(rng, most / 3, most) / unit * unit};
    if (check_between(rng, 0, 1)) {
        const int narrow = (int)check_between(rng, 1, 2);
        shape[narrow] = check_between(rng, 2, check_between(rng, 0, 1) ? 5 : 40);
        shape[3 - narrow] = check_between(rng, 20 * most, 130 * most) / shape[narrow] / unit * unit;
    }
    compare_transpose(rng, dtype, 3, shape, (int[]){0, 2, 1}, check_between(rng, 0, 5));
}

static void matrices_agree(void **state) {
    (void)state;
    twin_trials(200, matrix_trial);
}

static void compare_cumsum(check_rng *rng, om_dtype from, om_dtype to, int rank,
                           const int64_t *shape, int axis, bool dense) {
    const unsigned flags = (unsigned)check_between(rng, 0, 3);
    const bool in_place = from == to && check_between(rng, 0, 3) == 0;
    twin in = dense ? twin_aligned(rng, from, rank, shape)
                    : twin_new(rng, from, rank, shape,
                               often_dense(rng, in_place ? CHECK_OUTPUT : CHECK_INPUT));
    twin out = dense ? twin_aligned(rng, to, rank, shape)
                     : twin_new(rng, to, rank, shape, often_dense(rng, CHECK_OUTPUT));
    if (from == OM_BOOL || !om_dtype_is_integer(to))
        twin_fill(&in, rng, om_dtype_is_float(from) ? -2 : 0, 2);
    twin *target = in_place ? &in : &out;
    check_ok(om_cumsum(&target->host.view, &in.host.view, axis, flags));
    check_ok(om_cumsum(&target->gpu, &in.gpu, axis, flags));
    const double tolerance = om_dtype_is_integer(to)                   ? 0
                             : to == OM_FLOAT64 || to == OM_COMPLEX128 ? 1e-12
                             : to == OM_FLOAT16                        ? 0x1p-10
                             : to == OM_BFLOAT16                       ? 0x1p-7
                                                                       : 0x1p-23;
    twin_check(&out, tolerance, 1);
    twin_check(&in, in_place ? tolerance : 0, 1);
}

static void cumsum_trial(check_rng *rng) {
    static const om_dtype pairs[][2] = {
        {OM_FLOAT32, OM_FLOAT32}, {OM_FLOAT32, OM_FLOAT32},     {OM_FLOAT64, OM_FLOAT64},
        {OM_FLOAT16, OM_FLOAT16}, {OM_BFLOAT16, OM_BFLOAT16},   {OM_INT32, OM_INT64},
        {OM_INT8, OM_INT16},      {OM_UINT64, OM_UINT64},       {OM_BOOL, OM_INT64},
        {OM_UINT8, OM_FLOAT32},   {OM_COMPLEX64, OM_COMPLEX128}};
    const om_dtype *pair = pairs[check_between(rng, 0, 10)];
    const int rank = (int)check_between(rng, 0, 4);
    int64_t shape[OM_MAX_RANK];
    check_shape(rng, rank, 12000, shape);
    compare_cumsum(rng, pair[0], pair[1], rank, shape,
                   rank ? (int)check_between(rng, 0, rank - 1) : 0, false);
}

static void sums_agree(void **state) {
    (void)state;
    twin_trials(200, cumsum_trial);
}

/* Lines of whole packs, at each length at which the runs or the teams change. */
static void packed_sums_agree(void **state) {
    (void)state;
    static const om_dtype dtypes[] = {OM_FLOAT32, OM_FLOAT64, OM_FLOAT16, OM_BFLOAT16, OM_INT32};
    static const int64_t lengths[] = {4, 8, 16, 40, 520, 1032, 8200};
    check_rng rng = {4};
    for (int trial = 0; trial < 5 * 7 * 4; trial++) {
        const om_dtype from = dtypes[trial % 5];
        const int64_t length = lengths[trial % 7];
        compare_cumsum(&rng, from, from == OM_INT32 ? OM_INT64 : from, 2,
                       (int64_t[]){1 + 3000 / length, length}, 1, true);
    }
}

/* Lines of one to three levels of totals, and columns that are cut into parts. */
static void long_sums_agree(void **state) {
    (void)state;
    static const int64_t shapes[][3] = {
        {1, 4096 * 1025 + 5, 1}, {3, 4096 * 33, 1}, {5, 4097, 1}, {7, 1025, 1},
        {1, 20000, 3},           {2, 3000, 40},     {1, 9, 9000}};
    check_rng rng = {1};
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++)
        compare_cumsum(&rng, k % 2 ? OM_FLOAT32 : OM_INT32, k % 2 ? OM_FLOAT32 : OM_INT64, 3,
                       shapes[k], 1, true);
}

static void sums_have_the_same_bits_each_time(void **state) {
    (void)state;
    enum { LENGTH = 4096 * 40 };
    static double first[LENGTH], again[LENGTH];
    check_rng rng = {2};
    twin in = twin_new(&rng, OM_FLOAT64, 1, (int64_t[]){LENGTH}, CHECK_DENSE);
    twin out = twin_new(&rng, OM_FLOAT64, 1, (int64_t[]){LENGTH}, CHECK_DENSE);
    twin_fill(&in, &rng, -1, 1);
    for (int run = 0; run < 4; run++) {
        check_ok(om_cumsum(&out.gpu, &in.gpu, 0, 0));
        check_ok(om_cuda_copy(0, run ? again : first, out.gpu.data, sizeof first));
        assert_memory_equal(run ? again : first, first, sizeof first);
    }
    check_ok(om_cumsum(&out.host.view, &in.host.view, 0, 0));
    twin_check(&out, 1e-10, 1);
    twin_check(&in, 0, 0);
}

static om_quantization draw_coding(check_rng *rng, om_dtype dtype) {
    const int64_t least = dtype == OM_INT32 ? INT32_MIN : dtype == OM_INT8 ? -128 : 0;
    const bool plain = check_between(rng, 0, 1);
    return (om_quantization){plain ? 1 : (float)(0.1 + check_uniform(rng)),
                             plain ? 0
                                   : (int32_t)check_between(rng, least, least ? -least - 1 : 255)};
}

static void quant_trial(check_rng *rng) {
    static const om_dtype codes[] = {OM_UINT8, OM_INT8, OM_INT32};
    static const double special[] = {NAN, INFINITY, -INFINITY, 0.5, -2.5, 1e30};
    const int rank = (int)check_between(rng, 0, 4);
    int64_t shape[OM_MAX_RANK];
    check_shape(rng, rank, 6000, shape);
    twin a =
        twin_new(rng, codes[check_between(rng, 0, 2)], rank, shape, often_dense(rng, CHECK_INPUT));
    const int skipped = check_between(rng, 0, 3) ? 0 : (int)check_between(rng, 0, rank);
    twin b = twin_new(rng, codes[check_between(rng, 0, 2)], rank - skipped, shape + skipped,
                      often_dense(rng, CHECK_INPUT));
    const om_quantization of_a = draw_coding(rng, a.gpu.dtype),
                          of_b = draw_coding(rng, b.gpu.dtype);
    const om_comparison comparison = (om_comparison)check_between(rng, OM_EQ, OM_GE);
    const float scalar = (float)(check_between(rng, 0, 1) ? 3 : special[check_between(rng, 0, 5)]);
    twin x = twin_new(rng, (om_dtype)check_between(rng, OM_FLOAT16, OM_FLOAT64), rank, shape,
                      often_dense(rng, CHECK_INPUT));
    twin_fill(&x, rng, -300, 300);
    for (int64_t k = 0; k < 6 && k < om_tensor_elements(&x.gpu); k++)
        check_write(x.gpu.dtype, check_element(&x.host.view, k), special[k]);
    twin_upload(&x);
    twin outs[4];
    for (int k = 0; k < 4; k++)
        outs[k] = twin_new(rng,
                           k < 2    ? OM_BOOL
                           : k == 2 ? OM_FLOAT32
                                    : a.gpu.dtype,
                           rank, shape, often_dense(rng, CHECK_OUTPUT));
    for (int gpu = 0; gpu < 2; gpu++) {
        check_ok(om_qcompare(comparison, ON(gpu, a), of_a, ON(gpu, b), of_b, ON(gpu, outs[0])));
        check_ok(om_qcompare_scalar(comparison, ON(gpu, a), of_a, scalar, ON(gpu, outs[1])));
        check_ok(om_dequantize(ON(gpu, a), of_a, ON(gpu, outs[2])));
        check_ok(om_quantize(ON(gpu, x), of_a, ON(gpu, outs[3])));
    }
    twin *all[] = {&outs[0], &outs[1], &outs[2], &outs[3], &a, &b, &x};
    for (int k = 0; k < 7; k++)
        twin_check(all[k], 0, 0);
}

/* Makes a square matrix column-major. */
static void turn(twin *matrix) {
    for (int gpu = 0; gpu < 2; gpu++) {
        int64_t *strides = (gpu ? &matrix->gpu : &matrix->host.view)->strides;
        strides[2] = strides[1];
        strides[1] = 1;
    }
}

/* Operands of one width, each row-major or column-major. A huge scale gives infinite values. */
static void dense_comparison_trial(check_rng *rng) {
    const bool wide = check_between(rng, 0, 2) == 0;
    const int64_t side = 16 * check_between(rng, 5, 13) + (check_between(rng, 0, 3) == 0);
    const int64_t shape[] = {check_between(rng, 1, 2), side, side};
    twin all[4];
    om_quantization codings[2];
    for (int k = 0; k < 4; k++) {
        const om_dtype code = wide ? OM_INT32 : check_between(rng, 0, 1) ? OM_UINT8 : OM_INT8;
        all[k] = twin_aligned(rng, k < 2 ? code : OM_BOOL, 3, shape);
        if (k < 2) {
            codings[k] = draw_coding(rng, code);
            codings[k].scale *= check_between(rng, 0, 3) ? 1 : 1e37f;
        }
        if (check_between(rng, 0, 1))
            turn(&all[k]);
    }
    const om_comparison is = (om_comparison)check_between(rng, OM_EQ, OM_GE);
    const float scalar = (float[]){3, 3, NAN, INFINITY}[check_between(rng, 0, 3)];
    for (int gpu = 0; gpu < 2; gpu++) {
        check_ok(om_qcompare(is, ON(gpu, all[0]), codings[0], ON(gpu, all[1]), codings[1],
                             ON(gpu, all[2])));
        check_ok(om_qcompare_scalar(is, ON(gpu, all[0]), codings[0], scalar, ON(gpu, all[3])));
    }
    for (int k = 0; k < 4; k++)
        twin_check(&all[k], 0, 0);
}

static void quantized_operators_agree(void **state) {
    (void)state;
    twin_trials(150, quant_trial);
    twin_trials(60, dense_comparison_trial);
}

const struct CMUnitTest move_tests[] = {cmocka_unit_test(transposes_agree),
                                        cmocka_unit_test(matrices_agree),
                                        cmocka_unit_test(sums_agree),
                                        cmocka_unit_test(packed_sums_agree),
                                        cmocka_unit_test(long_sums_agree),
                                        cmocka_unit_test(sums_have_the_same_bits_each_time),
                                        cmocka_unit_test(quantized_operators_agree),
                                        {0}};
