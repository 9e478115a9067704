/* The quantized operators on every kind of layout, and by every traversal. */
#include "quant_support.h"

static void exchange_axes(om_tensor *view) {
    const om_tensor old = *view;
    for (int axis = 0; axis < old.rank; axis++) {
        view->shape[axis] = old.shape[old.rank - 1 - axis];
        view->strides[axis] = old.strides[old.rank - 1 - axis];
    }
}

typedef enum arrangement { SCATTERED, DENSE_OR_TRANSPOSED } arrangement;

static check_tensor draw_operand(check_rng *rng, operand *drawn, const om_tensor *out,
                                 arrangement how, bool may_broadcast) {
    const bool transposed = how == DENSE_OR_TRANSPOSED && check_between(rng, 0, 1);
    om_tensor like = *out;
    if (transposed)
        exchange_axes(&like);
    const int dropped = may_broadcast ? (int)check_between(rng, 0, like.rank) : 0;
    for (int axis = 0; may_broadcast && axis < like.rank; axis++)
        like.shape[axis] = check_between(rng, 0, 2) ? like.shape[axis] : 1;
    check_tensor codes =
        draw_codes(rng, drawn->codes.dtype, drawn->quantization.zero_point, like.rank - dropped,
                   like.shape + dropped, how == SCATTERED ? CHECK_INPUT : CHECK_DENSE);
    drawn->codes = codes.view;
    if (transposed)
        exchange_axes(&drawn->codes);
    return codes;
}

static void compare_on(check_rng *rng, int rank, const int64_t *shape, arrangement how) {
    check_tensor out =
        check_tensor_new(rng, OM_BOOL, rank, shape, how == SCATTERED ? CHECK_OUTPUT : CHECK_DENSE);
    operand a, b;
    draw_types(rng, &a, &b);
    const int64_t narrow = how == SCATTERED ? check_between(rng, 0, 3) : -1;
    check_tensor first = draw_operand(rng, &a, &out.view, how, narrow == 0);
    check_tensor second = draw_operand(rng, &b, &out.view, how, narrow == 1);
    const om_comparison comparison = (om_comparison)check_between(rng, OM_EQ, OM_GE);
    const bool scalar = narrow != 0 && check_between(rng, 0, 2) == 0;
    check_comparison(comparison, &a, scalar ? NULL : &b, draw_scalar(rng, &a), &out.view, 1);
    check_tensor_free(&first);
    check_tensor_free(&second);
    check_tensor_free(&out);
}

static void any_layout_trial(check_rng *rng) {
    int64_t shape[OM_MAX_RANK];
    const int rank = draw_shape(rng, shape);
    compare_on(rng, rank, shape, SCATTERED);
}

static void transposed_trial(check_rng *rng) {
    static const int64_t sides[] = {3, 8, 9, 16, 31, 64, 65, 100, 128, 200, 530, 1100};
    int64_t shape[] = {PICK(rng, sides), check_between(rng, 0, 3) ? 1 : 2, PICK(rng, sides)};
    while (shape[0] * shape[2] > 150000)
        shape[2 * check_between(rng, 0, 1)] = PICK(rng, sides);
    compare_on(rng, 3, shape, DENSE_OR_TRANSPOSED);
}

/* Several boxes, ragged ones among them, whatever the layout. */
static void many_axes_trial(check_rng *rng) {
    int64_t shape[5], elements = 1;
    const int rank = (int)check_between(rng, 1, COUNT(shape));
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = 1;
    while (elements < 70000) {
        int64_t *length = &shape[check_between(rng, 0, rank - 1)];
        elements /= *length;
        *length += check_between(rng, 1, *length);
        elements *= *length;
    }
    compare_on(rng, rank, shape, SCATTERED);
}

/* A transposed input with gaps between its elements, forwards or backwards. Its first and last
 * elements are those of its memory, so a load that strays meets a guard page. */
static void transposed_gaps_trial(check_rng *rng) {
    static const int64_t sides[] = {16, 31, 32, 33, 64, 70, 129, 256, 300};
    const int64_t shape[] = {PICK(rng, sides), PICK(rng, sides)}, step = check_between(rng, 1, 9);
    const int64_t column = (shape[0] - 1) * step + 1;
    const int64_t pitch = check_between(rng, 0, 1) ? column : (column | 255) + 1;
    const int64_t length = (shape[1] - 1) * pitch + column;
    const bool backwards = check_between(rng, 0, 2) == 0;
    operand a, b;
    draw_types(rng, &a, &b);
    check_tensor codes =
        draw_codes(rng, a.codes.dtype, a.quantization.zero_point, 1, &length, CHECK_DENSE);
    check_tensor other =
        draw_codes(rng, b.codes.dtype, b.quantization.zero_point, 2, shape, CHECK_DENSE);
    check_tensor out = check_tensor_new(rng, OM_BOOL, 2, shape, CHECK_DENSE);
    check_ok(om_tensor_init(&a.codes, check_element(&codes.view, backwards ? column - 1 : 0),
                            a.codes.dtype, 2, shape, (int64_t[]){backwards ? -step : step, pitch}));
    b.codes = other.view;
    check_comparison(OM_LT, &a, check_between(rng, 0, 2) ? &b : NULL, draw_scalar(rng, &a),
                     &out.view, 1);
    check_tensor_free(&codes);
    check_tensor_free(&other);
    check_tensor_free(&out);
}

/* Codes that are stepped and transposed, against a short row that is broadcast. */
static void stepped_trial(check_rng *rng) {
    const int64_t step = check_between(rng, 2, 9), rows = check_between(rng, 257, 300);
    const int64_t shape[] = {rows, check_between(rng, 20, 90), 3},
                  length = step * rows * shape[1] * 3;
    const om_dtype dtype = PICK(rng, code_types);
    operand a = {.quantization = {1, 0}}, b = {.quantization = {1, 0}};
    check_tensor codes = draw_codes(rng, dtype, 0, 1, &length, CHECK_DENSE);
    check_tensor row = draw_codes(rng, dtype, 0, 1, &shape[2], CHECK_DENSE);
    check_tensor out = check_tensor_new(rng, OM_BOOL, 3, shape, CHECK_DENSE);
    const int64_t strides[] = {step, step * rows * 3, step * rows};
    check_ok(om_tensor_init(&a.codes, codes.view.data, dtype, 3, shape, strides));
    b.codes = row.view;
    check_comparison(OM_LT, &a, &b, 0, &out.view, 1);
    check_tensor_free(&codes);
    check_tensor_free(&row);
    check_tensor_free(&out);
}

static void convert_trial(check_rng *rng) {
    static const om_dtype real_types[] = {OM_FLOAT16, OM_BFLOAT16, OM_FLOAT32, OM_FLOAT64};
    int64_t shape[OM_MAX_RANK];
    const int rank = draw_shape(rng, shape);
    const om_dtype dtype = PICK(rng, code_types);
    const om_quantization quantization = draw_quantization(rng, dtype);
    check_tensor x = check_tensor_new(rng, PICK(rng, real_types), rank, shape, CHECK_INPUT);
    /* Ties at every magnitude, among the random bits with their NaNs and huge values. */
    for (int64_t at = om_tensor_elements(&x.view) - 1; at >= 0; at -= check_between(rng, 1, 2)) {
        const int64_t halves = (int64_t)check_bits(rng) >> (at % 2 ? 54 : 30 + at % 31);
        check_write(x.view.dtype, check_element(&x.view, at), 0.5 * halves * quantization.scale);
    }
    check_tensor_protect(&x);
    check_tensor codes = check_tensor_new(rng, dtype, rank, shape, CHECK_OUTPUT);
    check_tensor values = check_tensor_new(rng, OM_FLOAT32, rank, shape, CHECK_OUTPUT);
    check_round_trip(&x.view, quantization, &codes.view, &values.view, 1);
    check_tensor_free(&x);
    check_tensor_free(&codes);
    check_tensor_free(&values);
}

/* Outputs beyond the last cache are streamed. Inputs whose rows overlap keep the memory small. */
static void test_streamed(void **state) {
    (void)state;
    check_rng rng = {1};
    const int64_t side = (int64_t)sqrt((double)om_cache_sizes()->last / 2) | 1;
    const int64_t shape[] = {side, side}, part[] = {side / 2, side}, length = 70 * side;
    check_tensor bytes = draw_codes(&rng, OM_INT8, 0, 1, &length, CHECK_DENSE);
    check_tensor reals = check_tensor_new(&rng, OM_FLOAT16, 1, &length, CHECK_DENSE);
    check_tensor out = check_tensor_new(&rng, OM_BOOL, 2, shape, CHECK_DENSE);
    check_tensor codes = check_tensor_new(&rng, OM_INT32, 2, part, CHECK_DENSE);
    check_tensor values = check_tensor_new(&rng, OM_FLOAT32, 2, part, CHECK_DENSE);
    operand plain = {.quantization = {0.1f, 3}}, transposed = {.quantization = {0.3f, -7}};
    operand also_transposed = {.quantization = {0.3f, -7}};
    check_ok(om_tensor_init(&also_transposed.codes, bytes.view.data, OM_INT8, 2, shape,
                            (int64_t[]){1, 3}));
    operand stepped = {.quantization = {0.1f, 3}};
    check_ok(om_tensor_init(&stepped.codes, bytes.view.data, OM_INT8, 2, shape, (int64_t[]){5, 2}));
    om_tensor x;
    check_ok(om_tensor_init(&plain.codes, bytes.view.data, OM_INT8, 2, shape, (int64_t[]){67, 1}));
    check_ok(
        om_tensor_init(&transposed.codes, bytes.view.data, OM_INT8, 2, shape, (int64_t[]){1, 65}));
    check_ok(om_tensor_init(&x, reals.view.data, OM_FLOAT16, 2, part, (int64_t[]){3, 1}));
    for (om_isa isa = 0; isa < OM_ISA_COUNT; isa++) {
        if (om_set_isa(isa) != OM_OK)
            continue;
        check_ok(om_set_num_threads(1 + (int)isa));
        check_comparison(OM_LT, &plain, NULL, 1, &out.view, 31);
        check_comparison(OM_GT, &transposed, NULL, 1, &out.view, 31);
        check_comparison(OM_LE, &transposed, &plain, 0, &out.view, 31);
        check_comparison(OM_NE, &transposed, &also_transposed, 0, &out.view, 31);
        check_comparison(OM_GE, &stepped, &plain, 0, &out.view, 31);
        check_round_trip(&x, (om_quantization){0.1f, (int32_t)isa}, &codes.view, &values.view, 31);
    }
    check_tensor *const all[] = {&bytes, &reals, &out, &codes, &values};
    for (int k = 0; k < COUNT(all); k++)
        check_tensor_free(all[k]);
}

static void test_forced_methods(void **state) {
    (void)state;
    static const char *const traversals[] = {"blocks", "boxes", "streamed"};
    for (int k = 0; k < COUNT(traversals); k++) {
        check_forced(traversals[k], 0.8, 100, any_layout_trial);
        check_forced(traversals[k], 1, 20, transposed_trial);
        check_forced(traversals[k], 1, 20, transposed_gaps_trial);
        check_forced(traversals[k], 0.8, 60, convert_trial);
    }
    check_forced("floats", 0.3, 100, any_layout_trial);
    check_forced("lookup", 0.1, 200, any_layout_trial);
}

TRIALS(any_layout, 1200)
TRIALS(transposed, 300)
TRIALS(transposed_gaps, 150)
TRIALS(many_axes, 24)
TRIALS(stepped, 10)
TRIALS(convert, 600)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_layout),
        cmocka_unit_test(test_transposed),
        cmocka_unit_test(test_transposed_gaps),
        cmocka_unit_test(test_many_axes),
        cmocka_unit_test(test_stepped),
        cmocka_unit_test(test_convert),
        cmocka_unit_test(test_streamed),
        cmocka_unit_test_teardown(test_forced_methods, stop_forcing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
