/* The layout normaliser must visit exactly the elements that plain indexing does. */
#include "checker.h"

#include <stdlib.h>

#include "core/layout.h"

enum { OPERANDS = 3, MAX_ELEMENTS = 600 };

typedef struct addresses {
    char *of[OPERANDS];
} addresses;

static addresses visited(const om_layout *layout, const check_tensor *tensors, int64_t position) {
    addresses at;
    for (int k = 0; k < OPERANDS; k++) {
        at.of[k] = (char *)tensors[k].view.data + layout->start[k];
        int64_t rest = position;
        for (int d = 0; d < layout->rank; rest /= layout->axes[d++].length)
            at.of[k] += rest % layout->axes[d].length * layout->axes[d].stride[k];
    }
    return at;
}

/* `tensor` may lack leading axes of `like`, and have length 1 on others. */
static char *indexed(const om_tensor *tensor, const om_tensor *like, int64_t position) {
    int64_t offset = 0;
    for (int d = like->rank - 1, own = tensor->rank - 1; own >= 0; d--, own--) {
        offset += position % like->shape[d] % tensor->shape[own] * tensor->strides[own];
        position /= like->shape[d];
    }
    return (char *)tensor->data + offset * (int64_t)om_dtype_size(tensor->dtype);
}

static int by_first_operand(const void *left, const void *right) {
    const char *a = ((const addresses *)left)->of[0], *b = ((const addresses *)right)->of[0];
    return (a > b) - (a < b);
}

static void layout_trial(check_rng *rng) {
    const int rank = (int)check_between(rng, 0, 6), missing = (int)check_between(rng, 0, rank);
    int64_t shape[OM_MAX_RANK], smaller[OM_MAX_RANK];
    check_shape(rng, rank, MAX_ELEMENTS, shape);
    for (int d = missing; d < rank; d++)
        smaller[d - missing] = check_between(rng, 0, 3) ? shape[d] : 1;
    check_tensor tensors[OPERANDS] = {
        check_tensor_new(rng, OM_FLOAT32, rank, shape, CHECK_OUTPUT),
        check_tensor_new(rng, OM_UINT8, rank, shape, CHECK_INPUT),
        check_tensor_new(rng, OM_INT64, rank - missing, smaller, CHECK_INPUT)};
    const om_tensor *views[OPERANDS] = {&tensors[0].view, &tensors[1].view, &tensors[2].view};
    const int64_t count = om_tensor_elements(views[0]);
    addresses expected[MAX_ELEMENTS];
    for (int64_t position = 0; position < count; position++)
        for (int k = 0; k < OPERANDS; k++)
            expected[position].of[k] = indexed(views[k], views[0], position);

    for (om_visit_order order = OM_ROW_MAJOR_ORDER; order <= OM_MEMORY_ORDER; order++) {
        if (order == OM_MEMORY_ORDER)
            qsort(expected, (size_t)count, sizeof *expected, by_first_operand);
        om_layout layout;
        om_layout_of(&layout, OPERANDS, views, rank, shape, order);
        int64_t product = 1;
        for (int d = 0; d < layout.rank; d++) {
            assert_true(layout.axes[d].length > 1);
            product *= layout.axes[d].length;
        }
        assert_int_equal(product, count);
        for (int64_t position = 0; position < count; position++)
            assert_memory_equal(visited(&layout, tensors, position).of, expected[position].of,
                                sizeof(addresses));
    }
    for (int k = 0; k < OPERANDS; k++)
        check_tensor_free(&tensors[k]);
}

static void every_element_is_visited_in_order(void **state) {
    (void)state;
    check_trials(300, layout_trial);
}

static void dense_tensors_become_one_loop_in_any_order_of_axes(void **state) {
    (void)state;
    const om_tensor x = {
        .dtype = OM_INT32, .rank = 4, .shape = {3, 1, 4, 5}, .strides = {-1, 77, 15, 3}};
    om_layout layout;
    om_layout_of(&layout, 3, (const om_tensor *[]){&x, &x, NULL}, 4, x.shape, OM_MEMORY_ORDER);
    assert_int_equal(layout.rank, 1);
    assert_int_equal(layout.axes[0].length, 60);
    assert_memory_equal(layout.axes[0].stride, ((int64_t[]){4, 4, 0}), 3 * sizeof(int64_t));
    assert_memory_equal(layout.start, ((int64_t[]){-8, -8, 0}), 3 * sizeof(int64_t));
}

static void reduced_axes_merge_only_with_one_another(void **state) {
    (void)state;
    om_tensor in, out;
    check_ok(om_tensor_init(&in, NULL, OM_INT32, 3, (int64_t[]){2, 3, 4}, NULL));
    check_ok(om_tensor_init(&out, NULL, OM_INT64, 3, (int64_t[]){2, 1, 1}, NULL));
    om_layout layout;
    om_layout_of(&layout, 2, (const om_tensor *[]){&in, &out}, 3, in.shape, OM_MEMORY_ORDER);
    assert_int_equal(layout.rank, 2);
    assert_true(layout.axes[0].length == 12 && layout.axes[0].stride[1] == 0);
    assert_true(layout.axes[1].length == 2 && layout.axes[1].stride[1] == 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_element_is_visited_in_order),
        cmocka_unit_test(dense_tensors_become_one_loop_in_any_order_of_axes),
        cmocka_unit_test(reduced_axes_merge_only_with_one_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
