#include "fft/rescue.h"

#include <float.h>
#include <math.h>

#include "core/dtype.h"
#include "fft/planner.h"
#include "fft/run.h"

/* The factor by which the input is scaled down. No method makes a sum grow by much more than the
 * square of the number of points. */
static const double HEADROOM = 0x1p80;

/* One transform of the batch, in the input or the output. */
typedef struct item {
    om_tensor given, dense; /* their batch axes have length 1 */
    int real_bytes, parts;  /* an element has two parts if it is complex */
} item;

static item first_item(const om_fft_plan *plan, const om_tensor *whole, const bool *transformed) {
    item self = {*whole, *whole, plan->kernels->real_bytes, 1 + om_dtype_is_complex(whole->dtype)};
    int64_t stride = 1;
    for (int axis = whole->rank - 1; axis >= 0; stride *= self.dense.shape[axis--]) {
        if (!transformed[axis])
            self.given.shape[axis] = self.dense.shape[axis] = 1;
        self.dense.strides[axis] = stride;
    }
    return self;
}

/* The offset, in elements, of a row-major position within `shape`. */
static int64_t offset_of(const om_tensor *tensor, const int64_t *shape, int64_t position) {
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; position; position /= shape[axis--])
        offset += position % shape[axis] * tensor->strides[axis];
    return offset;
}

typedef enum visit { INSPECT, SHRINK_TO_DENSE, GROW_FROM_DENSE, SHRINK, GROW } visit;

/* If the purpose is to INSPECT, returns the largest magnitude of the given values, which is
 * infinite if one of them is not finite. */
static double walk(const item *self, visit purpose) {
    double peak = 0;
    const om_tensor *given = &self->given;
    int inner = given->rank - 1;
    while (inner > 0 && given->shape[inner] == 1)
        inner--;
    const int bytes = self->real_bytes, parts = self->parts;
    const int64_t length = given->shape[inner], count = om_tensor_elements(given);
    for (int64_t first = 0; first < count; first += length) {
        const int64_t row = offset_of(given, given->shape, first);
        for (int64_t i = 0; i < length; i++) {
            for (int part = 0; part < parts; part++) {
                const int64_t at = (row + i * given->strides[inner]) * parts + part;
                const int64_t dense_at = (first + i) * parts + part;
                const double value = om_fft_get_real(given->data, bytes, at);
                if (purpose == SHRINK_TO_DENSE)
                    om_fft_set_real(self->dense.data, bytes, dense_at, value / HEADROOM);
                else if (purpose == GROW_FROM_DENSE)
                    om_fft_set_real(given->data, bytes, at,
                                    om_fft_get_real(self->dense.data, bytes, dense_at) * HEADROOM);
                else if (purpose != INSPECT)
                    om_fft_set_real(given->data, bytes, at,
                                    purpose == GROW ? value * HEADROOM : value / HEADROOM);
                else if (!isfinite(value))
                    return INFINITY;
                else if (fabs(value) > peak)
                    peak = fabs(value);
            }
        }
    }
    return peak;
}

static void point_at(item *self, const void *whole, const int64_t *batch, int64_t position) {
    self->given.data =
        (char *)whole + offset_of(&self->given, batch, position) * self->parts * self->real_bytes;
}

static bool allocate(item *self) {
    self->dense.data =
        om_alloc((size_t)(om_tensor_elements(&self->dense) * self->parts * self->real_bytes));
    return self->dense.data;
}

/* The batch axes of a plan. Its transformed axes have length 1 in `shape`. */
typedef struct batch {
    bool transformed[OM_MAX_RANK];
    int64_t shape[OM_MAX_RANK], count;
} batch;

static batch batch_of(const om_fft_plan *plan) {
    const int rank = plan->in.rank;
    batch all = {.count = 1};
    for (int i = 0; i < plan->spec.axis_count; i++)
        all.transformed[(plan->spec.axes[i] + rank) % rank] = true;
    for (int axis = 0; axis < rank; axis++)
        all.count *= all.shape[axis] = all.transformed[axis] ? 1 : plan->in.shape[axis];
    return all;
}

bool om_fft_rescue(const om_fft_plan *plan, void *out, const void *in) {
    const batch all = batch_of(plan);
    item from = first_item(plan, &plan->in, all.transformed);
    item to = first_item(plan, &plan->out, all.transformed);
    om_fft_plan *alone = NULL;
    bool done = true;
    for (int64_t position = 0; done && position < all.count; position++) {
        point_at(&from, in, all.shape, position);
        point_at(&to, out, all.shape, position);
        if (isfinite(walk(&to, INSPECT)) || !isfinite(walk(&from, INSPECT)))
            continue;
        if (!alone && allocate(&from) && allocate(&to))
            alone = om_fft_new_plan(&to.dense, &from.dense, &plan->spec, plan->isa, FFT_ANY_METHOD);
        if (alone)
            walk(&from, SHRINK_TO_DENSE);
        done = alone && om_fft_execute(alone, to.dense.data, from.dense.data, 1);
        if (done)
            walk(&to, GROW_FROM_DENSE);
    }
    om_fft_free_plan(alone);
    om_free(from.dense.data);
    om_free(to.dense.data);
    return done;
}

bool om_fft_rescue_in_place(const om_fft_plan *plan, void *data) {
    const batch all = batch_of(plan);
    item each = first_item(plan, &plan->in, all.transformed);
    const double limit = (each.real_bytes == 4 ? FLT_MAX : DBL_MAX) / plan->transforms.headroom;
    bool *shrunk = om_alloc((size_t)all.count * sizeof *shrunk);
    if (!shrunk)
        return false;
    for (int64_t position = 0; position < all.count; position++) {
        point_at(&each, data, all.shape, position);
        const double peak = walk(&each, INSPECT);
        shrunk[position] = isfinite(peak) && peak > limit;
        if (shrunk[position])
            walk(&each, SHRINK);
    }
    const bool done = om_fft_execute(plan, data, data, 1);
    for (int64_t position = 0; position < all.count; position++) {
        point_at(&each, data, all.shape, position);
        if (shrunk[position])
            walk(&each, GROW);
    }
    om_free(shrunk);
    return done;
}
