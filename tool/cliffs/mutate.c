#include "cliffs/mutate.h"

#include <math.h>
#include <string.h>

#include "model/elements.h"
#include "model/tensor_param.h"
#include "model/values.h"

enum { MAX_DRAWN_RANK = 5 };

static double dice_uniform(dice *from) {
    return uniform_at(from->seed, from->position++);
}

int64_t dice_below(dice *from, int64_t count) {
    return (int64_t)(dice_uniform(from) * (double)count);
}

static bool chance(dice *from, double share) {
    return dice_uniform(from) < share;
}

/* These two return the first parameter that fits, or null. */
static const param_def *param_of_kind(const op_def *op, param_kind kind) {
    const param_def *param = op->params;
    while (param->name && param->kind != kind)
        param++;
    return param->name ? param : NULL;
}

static const param_def *strides_param(const op_def *op) {
    const param_def *param = op->params;
    while (param->name && param->role != ROLE_STRIDES)
        param++;
    return param->name ? param : NULL;
}

/* The shape to which axes and strides refer. Null if there is none. */
static json_t *shape_in(const op_def *op, const json_t *params) {
    const param_def *param = param_of_kind(op, PARAM_SHAPE);
    return param ? json_object_get(params, param->name) : NULL;
}

static json_t *shape_of(const mutant *self) {
    return shape_in(self->op, self->params);
}

/* Of the first tensor in the id, or 0. */
static int first_tensor_rank(const mutant *self) {
    const param_def *param = self->op->params;
    while (param->name && !param_is_tensor(param))
        param++;
    const json_t *value = param->name ? json_object_get(self->params, param->name) : NULL;
    const json_t *entry = json_array_get(json_object_get(value, "entries"), 0);
    return (int)json_array_size(json_object_get(entry ? entry : value, "shape"));
}

static int64_t length_at(const json_t *shape, size_t axis) {
    return json_integer_value(json_array_get(shape, axis));
}

mutant mutant_copy(const mutant *of) {
    mutant copy = *of;
    copy.params = json_deep_copy(of->params);
    return copy;
}

void mutant_free(mutant *self) {
    json_decref(self->params);
    self->params = NULL;
}

bool mutant_has_sizes(const mutant *self) {
    return self->model->sizes.count > 0 || shape_of(self);
}

bool mutant_to_case(const mutant *self, bench_case *c, fault *why) {
    case_start(c, self->op);
    json_object_update_new(c->params, json_deep_copy(self->params));
    resize_params(self->op, c->params, &self->model->sizes, self->sizes);
    json_t *tensor = self->tensor ? json_object_get(c->params, self->tensor->name) : NULL;
    const json_t *shape = tensor ? json_object_get(tensor, "shape") : shape_in(self->op, c->params);
    const int rank = (int)json_array_size(shape);
    int64_t strides[OM_MAX_RANK];
    double extent = 1;
    for (int place = rank - 1; self->strided && place >= 0; place--) {
        const int axis = self->order[place];
        strides[axis] = (int64_t)fmin(extent *= self->step[axis], 0x1p50);
        extent *= (double)length_at(shape, (size_t)axis);
    }
    if (self->strided && tensor)
        tensor_param_set_strides(tensor, json_of_ints(strides, rank));
    else if (self->strided)
        case_put_ints(c, strides_param(self->op)->name, strides, rank);
    return case_finish(c, why) && (!c->lost || REFUSE(why, "%s", c->lost));
}

static void shuffle(int *order, int count, dice *from) {
    for (int k = 0; k < count; k++) {
        const int other = (int)dice_below(from, k + 1);
        order[k] = k > other ? order[other] : 0;
        order[other] = k;
    }
}

/* Favours powers of two and short axes, where most cliffs are. */
static int64_t draw_length(dice *from, size_t rank) {
    const double exponent = dice_uniform(from) * fmin(22, 3 + 22 / (double)rank);
    return chance(from, 0.15) ? 1 + dice_below(from, 8)
                              : (int64_t)exp2(chance(from, 0.4) ? floor(exponent) : exponent);
}

/* Some operators require a certain rank or length. So unless `any_rank` is set, the rank is kept,
 * and so are some of the lengths. */
static json_t *draw_shape(const json_t *old, bool any_rank, dice *from) {
    const size_t rank =
        any_rank ? 1 + (size_t)dice_below(from, MAX_DRAWN_RANK) : json_array_size(old);
    json_t *shape = json_array();
    for (size_t axis = 0; axis < rank; axis++)
        json_array_append_new(shape, json_integer(!any_rank && chance(from, 0.4)
                                                      ? length_at(old, axis)
                                                      : draw_length(from, rank)));
    return shape;
}

static json_t *draw_choice(const param_def *param, dice *from) {
    int count = 0;
    while (param->choices[count])
        count++;
    return json_string(param->choices[dice_below(from, count)]);
}

/* A PyTorch operator takes any dtype in its id, but seldom runs on all. */
static json_t *draw_dtype(const mutant *self, const param_def *param, dice *from) {
    static const char *const floats[] = {"float32", "bfloat16", "float16", "float64"};
    static const char *const others[] = {"int64", "int32", "int16", "uint8"};
    const char *old = json_text(self->params, param->name);
    if (!param->of_schema)
        return draw_choice(param, from);
    if (text_starts_with(old, "complex"))
        return json_string(chance(from, 0.5) ? "complex64" : "complex128");
    return json_string(
        (strstr(old, "float") ? floats : others)[dice_below(from, COUNT_OF(floats))]);
}

/* One of a schema's dense tensors that has several axes, each with the same chance, or null. */
static const param_def *any_dense_tensor(const mutant *self, dice *from) {
    const param_def *chosen = NULL;
    int seen = 0;
    for (const param_def *param = self->op->params; param->name; param++) {
        const json_t *value = json_object_get(self->params, param->name);
        if (param->of_schema && json_array_size(json_object_get(value, "shape")) > 1 &&
            !json_object_get(value, "strides") && dice_below(from, ++seen) == 0)
            chosen = param;
    }
    return chosen;
}

static json_t *draw_axes(int rank, int count, dice *from) {
    int order[OM_MAX_RANK] = {0};
    shuffle(order, rank, from);
    json_t *axes = json_array();
    for (int k = 0; k < count && k < rank; k++)
        json_array_append_new(axes, json_integer(order[k]));
    return axes;
}

/* An optional shape often has to fit another one, which it does when it is left out. */
static void draw_shapes(mutant *self, dice *from) {
    for (const param_def *param = self->op->params; param->name; param++) {
        const json_t *old = json_object_get(self->params, param->name);
        if (param->kind != PARAM_SHAPE || !old)
            continue;
        const bool any_rank = old == shape_of(self) && strides_param(self->op);
        if (param->optional && chance(from, 0.5))
            json_object_del(self->params, param->name);
        else
            json_object_set_new(self->params, param->name, draw_shape(old, any_rank, from));
    }
}

/* Sizes often depend on each other, so some of them are kept. */
static void draw_sizes(mutant *self, dice *from) {
    const size_list *sizes = &self->model->sizes;
    const size_t rank = 1 + (size_t)dice_below(from, sizes->count);
    for (int k = 0; k < sizes->count; k++) {
        const int64_t original = sizes->at[k].original;
        if (chance(from, 0.4))
            self->sizes[k] = original;
        else if (self->model->is_length[k])
            self->sizes[k] = draw_length(from, rank);
        else
            self->sizes[k] = 1 + dice_below(from, original < INT32_MAX ? original + 2 : original);
    }
}

/* Returns null to keep the old value. */
static json_t *draw_value(const mutant *self, const param_def *param, dice *from) {
    const int rank =
        shape_of(self) ? (int)json_array_size(shape_of(self)) : first_tensor_rank(self);
    const bool names_axes =
        param->role == ROLE_PERMUTATION || param->role == ROLE_AXES || param->role == ROLE_AXIS;
    /* The tensors of an id may fit no other axis than the one that they were written for. */
    if (names_axes && !shape_of(self) && (rank == 0 || chance(from, 0.5)))
        return NULL;
    if (param->role == ROLE_PERMUTATION)
        return draw_axes(rank, rank, from);
    if (param->role == ROLE_AXES)
        return draw_axes(rank, 1 + (int)dice_below(from, rank), from);
    if (param->role == ROLE_AXIS)
        return json_integer(dice_below(from, rank));
    const json_t *old = json_object_get(self->params, param->name);
    if (param->kind == PARAM_BOOL) /* a schema's flags often have to suit its tensors */
        return json_boolean(chance(from, 0.3) != (param->of_schema && json_is_true(old)));
    if (param->of_schema)
        return old && !param->keyword && param->choices && chance(from, 0.5)
                   ? draw_dtype(self, param, from)
                   : NULL;
    if (!param->choices || !old)
        return NULL;
    return chance(from, param->kind == PARAM_DTYPE ? 0.7 : 0.3) ? draw_choice(param, from) : NULL;
}

mutant mutant_draw(const op_def *op, const json_t *params, const size_model *model, dice *from) {
    mutant self = {op, json_deep_copy(params), .model = model};
    const param_def *strides = strides_param(op);
    if (strides)
        json_object_del(self.params, strides->name);
    json_object_del(self.params, "out"); /* out=fresh would measure the allocator */
    if (model->sizes.count > 0)
        draw_sizes(&self, from);
    else
        draw_shapes(&self, from);
    for (const param_def *param = op->params; param->name; param++) {
        json_t *value = draw_value(&self, param, from);
        if (value)
            json_object_set_new(self.params, param->name, value);
    }
    self.tensor = any_dense_tensor(&self, from);
    const json_t *tensor = self.tensor ? json_object_get(self.params, self.tensor->name) : NULL;
    const int rank =
        (int)json_array_size(tensor ? json_object_get(tensor, "shape") : shape_of(&self));
    self.strided = (strides || tensor) && chance(from, 0.3);
    shuffle(self.order, rank, from);
    for (int axis = 0; axis < rank; axis++)
        self.step[axis] = chance(from, 0.15) ? 2 + (int)dice_below(from, 3) : 1;
    return self;
}

/* The nearest length with no prime factor above 5. If `length` is such a one, the next length. */
static int64_t nearby_length(int64_t length) {
    for (int64_t distance = 0;; distance = distance > 0 ? -distance : 1 - distance) {
        int64_t rest = length + distance;
        for (int64_t factor = 2; factor <= 5; factor++)
            while (rest > 1 && rest % factor == 0)
                rest /= factor;
        if (rest <= 1)
            return length + (distance ? distance : 1);
    }
}

/* One of the mutant's shapes that has an axis, each with the same chance. Null if there is none. */
static json_t *any_shape(const mutant *self, dice *from) {
    json_t *chosen = NULL;
    int seen = 0;
    for (const param_def *param = self->op->params; param->name; param++) {
        json_t *value = json_object_get(self->params, param->name);
        if (param->kind == PARAM_SHAPE && json_array_size(value) && dice_below(from, ++seen) == 0)
            chosen = value;
    }
    return chosen;
}

/* The same for the lengths among the sizes of its model. */
static int64_t *any_length(mutant *self, dice *from) {
    int64_t *chosen = NULL;
    for (int k = 0, seen = 0; k < self->model->sizes.count; k++)
        if (self->model->is_length[k] && dice_below(from, ++seen) == 0)
            chosen = &self->sizes[k];
    return chosen;
}

const char *mutant_nudge(mutant *self, dice *from) {
    if (self->strided && chance(from, 0.4)) {
        self->strided = false;
        return "layout";
    }
    int64_t *length = any_length(self, from);
    json_t *shape = self->model->sizes.count > 0 ? NULL : any_shape(self, from);
    const param_def *dtype = param_of_kind(self->op, PARAM_DTYPE);
    if (dtype && dtype->choices && ((!shape && !length) || chance(from, 0.25))) {
        json_object_set_new(self->params, dtype->name, draw_dtype(self, dtype, from));
        return "dtype";
    }
    if (length)
        *length = nearby_length(*length);
    if (!shape)
        return length ? "length" : NULL;
    const size_t axis = (size_t)dice_below(from, (int64_t)json_array_size(shape));
    json_array_set_new(shape, axis, json_integer(nearby_length(length_at(shape, axis))));
    return "length";
}

/* The neighbour's length shrinks by the same amount, so that their difference stays. */
static bool halve(int64_t *length, int64_t *other) {
    const int64_t half = *length / 2, beside = other ? *other - *length + half : half;
    if (half < 1 || beside < 1)
        return false;
    *length = half;
    if (other)
        *other = beside;
    return true;
}

static bool halve_axis(json_t *shape, json_t *other, size_t axis) {
    int64_t length = length_at(shape, axis), beside = length_at(other, axis);
    const bool halved = halve(&length, other ? &beside : NULL);
    json_array_set_new(shape, axis, json_integer(length));
    if (other)
        json_array_set_new(other, axis, json_integer(beside));
    return halved;
}

static bool restore_default(mutant *self, const param_def *param) {
    json_t *fallback = param_parse(param, param->fallback, &(fault){0});
    const json_t *value = json_object_get(self->params, param->name);
    const bool differs = value && !json_equal(fallback, value);
    json_object_set_new(self->params, param->name, fallback);
    return differs;
}

/* Move 0 makes the layout dense. The next ones each halve a size of the model. The others follow
 * the order of the parameters: one per axis of a shape, which halves it, and one per parameter with
 * a default, which restores that. */
bool mutant_simplify(mutant *self, mutant *neighbour, int move, bool *changed) {
    *changed = false;
    if (move-- == 0) {
        *changed = self->strided;
        self->strided = false;
        if (neighbour)
            neighbour->strided = false;
        return true;
    }
    const int sizes = self->model->sizes.count;
    if (move < sizes) {
        *changed = halve(&self->sizes[move], neighbour ? &neighbour->sizes[move] : NULL);
        return true;
    }
    move -= sizes;
    for (const param_def *param = self->op->params; param->name; param++) {
        json_t *value = json_object_get(self->params, param->name);
        const int axes = sizes > 0 ? 0 : (int)json_array_size(value);
        const int moves = param->kind == PARAM_SHAPE ? axes : param->fallback != NULL;
        if (move >= moves) {
            move -= moves;
            continue;
        }
        if (param->kind == PARAM_SHAPE) {
            *changed = halve_axis(
                value, neighbour ? json_object_get(neighbour->params, param->name) : NULL,
                (size_t)move);
        } else {
            *changed = restore_default(self, param);
            if (neighbour)
                restore_default(neighbour, param);
        }
        return true;
    }
    return false;
}
