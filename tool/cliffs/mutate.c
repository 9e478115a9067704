#include "cliffs/mutate.h"

#include <math.h>
#include <string.h>

#include "model/elements.h"
#include "model/values.h"

enum { MAX_DRAWN_RANK = 5 };

double dice_uniform(dice *from) {
    return uniform_at(from->seed, from->position++);
}

int64_t dice_below(dice *from, int64_t count) {
    return (int64_t)(dice_uniform(from) * (double)count);
}

static bool chance(dice *from, double share) {
    return dice_uniform(from) < share;
}

static bool has_param(const op_def *op, const char *name) {
    for (const param_def *param = op->params; param->name; param++)
        if (strcmp(param->name, name) == 0)
            return true;
    return false;
}

static json_t *shape_of(const mutant *self) {
    return json_object_get(self->params, "shape");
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

bool mutant_to_case(const mutant *self, bench_case *c) {
    case_start(c, self->op);
    json_object_update_new(c->params, json_deep_copy(self->params));
    const int rank = (int)json_array_size(shape_of(self));
    int64_t strides[OM_MAX_RANK];
    double extent = 1;
    for (int place = rank - 1; self->strided && place >= 0; place--) {
        const int axis = self->order[place];
        strides[axis] = (int64_t)fmin(extent *= self->step[axis], 0x1p50);
        extent *= (double)length_at(shape_of(self), (size_t)axis);
    }
    if (self->strided)
        case_put_ints(c, "strides", strides, rank);
    return case_finish(c, &(fault){0});
}

static void shuffle(int *order, int count, dice *from) {
    for (int k = 0; k < count; k++) {
        const int other = (int)dice_below(from, k + 1);
        order[k] = k > other ? order[other] : 0;
        order[other] = k;
    }
}

/* Powers of two and narrow axes are where most cliffs lie. */
static int64_t draw_length(dice *from, size_t rank) {
    const double exponent = dice_uniform(from) * fmin(22, 3 + 22 / (double)rank);
    return chance(from, 0.15) ? 1 + dice_below(from, 8)
                              : (int64_t)exp2(chance(from, 0.4) ? floor(exponent) : exponent);
}

/* Some operators fix a rank or a length, which only keeping the old ones finds. */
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

static json_t *draw_axes(int rank, int count, dice *from) {
    int order[OM_MAX_RANK] = {0};
    shuffle(order, rank, from);
    json_t *axes = json_array();
    for (int k = 0; k < count && k < rank; k++)
        json_array_append_new(axes, json_integer(order[k]));
    return axes;
}

/* Null keeps the old value. The shape has been drawn before any axes. */
static json_t *draw_value(const mutant *self, const param_def *param, dice *from) {
    const int rank = (int)json_array_size(shape_of(self));
    const json_t *old = json_object_get(self->params, param->name);
    if (param->kind == PARAM_SHAPE)
        return old ? draw_shape(old, old == shape_of(self) && has_param(self->op, "strides"), from)
                   : NULL;
    if (strcmp(param->name, "perm") == 0 || strcmp(param->name, "axes") == 0)
        return draw_axes(rank, *param->name == 'p' ? rank : 1 + (int)dice_below(from, rank), from);
    if (strcmp(param->name, "axis") == 0)
        return json_integer(dice_below(from, rank));
    if (param->kind == PARAM_BOOL)
        return json_boolean(chance(from, 0.3));
    if (!old || !param->choices || strcmp(param->name, "out") == 0)
        return NULL;
    return chance(from, param->kind == PARAM_DTYPE ? 0.7 : 0.3) ? draw_choice(param, from) : NULL;
}

mutant mutant_draw(const op_def *op, const json_t *params, dice *from) {
    mutant self = {op, json_deep_copy(params)};
    for (const char *const *name = NAMES("strides", "other_shape", "out"); *name; name++)
        json_object_del(self.params, *name);
    for (const param_def *param = op->params; param->name; param++) {
        json_t *value = draw_value(&self, param, from);
        if (value)
            json_object_set_new(self.params, param->name, value);
    }
    const int rank = (int)json_array_size(shape_of(&self));
    self.strided = has_param(op, "strides") && chance(from, 0.3);
    shuffle(self.order, rank, from);
    for (int axis = 0; axis < rank; axis++)
        self.step[axis] = chance(from, 0.15) ? 2 + (int)dice_below(from, 3) : 1;
    return self;
}

/* The nearest length without a prime factor above 5 or, for one of those, the next length. */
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

bool mutant_nudge(mutant *self, dice *from, const char **what) {
    json_t *shape = shape_of(self);
    const param_def *dtype = op_param(self->op, "dtype", &(fault){0});
    if (self->strided && chance(from, 0.4)) {
        *what = "layout";
        self->strided = false;
    } else if (dtype && dtype->choices && (!json_array_size(shape) || chance(from, 0.25))) {
        *what = "dtype";
        json_object_set_new(self->params, "dtype", draw_choice(dtype, from));
    } else if (json_array_size(shape)) {
        const size_t axis = (size_t)dice_below(from, (int64_t)json_array_size(shape));
        *what = "length";
        json_array_set_new(shape, axis, json_integer(nearby_length(length_at(shape, axis))));
    } else {
        return false;
    }
    return true;
}

/* The neighbour keeps its distance. */
static bool halve(json_t *shape, json_t *other, size_t axis) {
    const int64_t length = length_at(shape, axis), half = length / 2;
    const int64_t beside = other ? length_at(other, axis) - length + half : half;
    if (half < 1 || beside < 1)
        return false;
    json_array_set_new(shape, axis, json_integer(half));
    if (other)
        json_array_set_new(other, axis, json_integer(beside));
    return true;
}

static bool restore_default(mutant *self, const param_def *param) {
    json_t *fallback = param_parse(param, param->fallback, &(fault){0});
    const json_t *value = json_object_get(self->params, param->name);
    const bool differs = value && !json_equal(fallback, value);
    json_object_set_new(self->params, param->name, fallback);
    return differs;
}

bool mutant_simplify(mutant *self, mutant *neighbour, int move, bool *changed) {
    *changed = false;
    if (move-- == 0) {
        *changed = self->strided;
        self->strided = false;
        if (neighbour)
            neighbour->strided = false;
        return true;
    }
    for (const param_def *param = self->op->params; param->name; param++) {
        json_t *value = json_object_get(self->params, param->name);
        const int moves =
            param->kind == PARAM_SHAPE ? (int)json_array_size(value) : param->fallback != NULL;
        if (move >= moves) {
            move -= moves;
            continue;
        }
        if (param->kind == PARAM_SHAPE) {
            *changed =
                halve(value, neighbour ? json_object_get(neighbour->params, param->name) : NULL,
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
