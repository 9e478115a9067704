#include "cliffs/resize.h"

#include <math.h>
#include <string.h>

/* These two treat a single number or tensor as a list of one. */
static size_t entry_count(const json_t *value) {
    const json_t *list = json_is_array(value) ? value : json_object_get(value, "entries");
    return list ? json_array_size(list) : value != NULL;
}

static json_t *entry_at(json_t *value, size_t index) {
    const json_t *list = json_is_array(value) ? value : json_object_get(value, "entries");
    return list ? json_array_get(list, index) : value;
}

static bool may_hold_sizes(const param_def *param) {
    return param->kind == PARAM_SHAPE || param->role == ROLE_MAYBE_SIZE;
}

/* The size that a number is, or -1. `param` is null for the length of a tensor. */
static int find_size(const size_list *sizes, int64_t number, const param_def *param, size_t entry) {
    for (int k = 0; k < sizes->count; k++) {
        const case_size *size = &sizes->at[k];
        if (size->param ? size->param == param && size->entry == entry : size->original == number)
            return k;
    }
    return -1;
}

/* `param` is null for the shape of a tensor. */
static void add_candidates(size_list *sizes, json_t *numbers, const param_def *param) {
    for (size_t k = 0; k < entry_count(numbers) && sizes->count < MAX_SIZES; k++) {
        const int64_t number = json_integer_value(entry_at(numbers, k));
        if (number >= (param ? 1 : 2) && find_size(sizes, number, param, k) < 0)
            sizes->at[sizes->count++] = (case_size){number, param, k};
    }
}

size_list resize_candidates(const op_def *op, const json_t *params) {
    size_list sizes = {0};
    for (const param_def *param = op->params; param->name; param++) {
        json_t *tensors = param_is_tensor(param) ? json_object_get(params, param->name) : NULL;
        for (size_t k = 0; k < entry_count(tensors); k++)
            add_candidates(&sizes, json_object_get(entry_at(tensors, k), "shape"), NULL);
    }
    for (const param_def *param = op->params; param->name; param++)
        if (may_hold_sizes(param))
            add_candidates(&sizes, json_object_get(params, param->name), param);
    return sizes;
}

static void resize_numbers(json_t *numbers, const param_def *param, const size_list *sizes,
                           const int64_t *values) {
    for (size_t k = 0; k < entry_count(numbers); k++) {
        const int size = find_size(sizes, json_integer_value(entry_at(numbers, k)), param, k);
        if (size >= 0)
            json_integer_set(entry_at(numbers, k), values[size]);
    }
}

static double number_at(const json_t *list, size_t index) {
    return json_number_value(json_array_get(list, index));
}

/* The axis with the smallest stride among those that are not yet done. */
static size_t innermost_axis(const json_t *strides, const bool *done) {
    size_t best = 0;
    for (size_t axis = 1; axis < json_array_size(strides); axis++)
        if (!done[axis] && (done[best] || number_at(strides, axis) < number_at(strides, best)))
            best = axis;
    return best;
}

/* From the innermost axis outwards, stride = step * span + padding, where the span is that of the
 * axes within. The step and the padding stay. A broadcast or overlapping axis has the step 0. */
static void resize_strides(json_t *strides, const json_t *old_shape, const json_t *shape) {
    bool done[OM_MAX_RANK] = {false};
    double old_span = 1, span = 1;
    for (size_t place = 0; place < json_array_size(strides); place++) {
        const size_t axis = innermost_axis(strides, done);
        const double old_stride = number_at(strides, axis), step = floor(old_stride / old_span);
        const double stride = fmin(step * span + fmod(old_stride, old_span), 0x1p50);
        json_integer_set(json_array_get(strides, axis), (json_int_t)stride);
        done[axis] = true;
        if (step > 0 && number_at(old_shape, axis) > 1) {
            old_span = old_stride * number_at(old_shape, axis);
            span = stride * number_at(shape, axis);
        }
    }
}

/* Indices into an axis of length n have the range 0..n or -n..n. */
static void resize_range(json_t *range, const size_list *sizes, const int64_t *values) {
    for (size_t end = 0; end < json_array_size(range); end++) {
        const double bound = number_at(range, end);
        int size = 0;
        while (size < sizes->count && (double)sizes->at[size].original != (end ? bound : -bound))
            size++;
        if (size < sizes->count)
            json_real_set(json_array_get(range, end), copysign((double)values[size], bound));
    }
}

static void resize_tensor(json_t *tensor, const size_list *sizes, const int64_t *values) {
    json_t *shape = json_object_get(tensor, "shape"), *old_shape = json_deep_copy(shape);
    resize_numbers(shape, NULL, sizes, values);
    resize_strides(json_object_get(tensor, "strides"), old_shape, shape);
    if (strstr(json_text(tensor, "dtype"), "int"))
        resize_range(json_object_get(tensor, "range"), sizes, values);
    json_decref(old_shape);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

/* Makes a size of each follower, in `all` and `values`. */
static void follow_ties(size_list *all, int64_t *values) {
    const size_tie *end = all->ties + all->tie_count;
    for (const size_tie *tie = all->ties; tie < end; tie++) {
        const int64_t original = all->at[tie->leader].original;
        const int64_t step = original / common_divisor(original, tie->follower.original);
        if (tie->kind == TIE_RATIO)
            values[tie->leader] = (values[tie->leader] + step - 1) / step * step;
    }
    for (const size_tie *tie = all->ties; tie < end; tie++) {
        int k = 0;
        while (k < all->count && !resize_is_same(&all->at[k], &tie->follower))
            k++;
        if (k == MAX_SIZES)
            continue;
        if (k == all->count)
            all->at[all->count++] = tie->follower, values[k] = tie->follower.original;
        const double now = (double)values[tie->leader], was = (double)all->at[tie->leader].original;
        const double value =
            tie->kind == TIE_DIFFERENCE
                ? (double)values[k] + now - was
                : (double)values[k] * pow(now / was, tie->kind == TIE_SQUARE ? 2 : 1);
        values[k] = llround(fmin(fmax(value, 1), 0x1p50));
    }
}

void resize_params(const op_def *op, json_t *params, const size_list *leaders,
                   const int64_t *drawn) {
    size_list all = *leaders;
    const size_list *sizes = &all;
    int64_t values[MAX_SIZES] = {0};
    memcpy(values, drawn, (size_t)all.count * sizeof *values);
    follow_ties(&all, values);
    for (const param_def *param = op->params; param->name; param++) {
        json_t *value = json_object_get(params, param->name);
        if (may_hold_sizes(param))
            resize_numbers(value, param, sizes, values);
        for (size_t k = 0; param_is_tensor(param) && k < entry_count(value); k++)
            resize_tensor(entry_at(value, k), sizes, values);
    }
}
