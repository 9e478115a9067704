#include "fft/headroom.h"

#include <float.h>
#include <math.h>

#include "core/layout.h"
#include "fft/rescue.h"
#include "fft/run.h"

/* How far a sample, once it is divided by the headroom, must lie above the least normal number. */
static const double MARGIN = 0x1p40;

typedef struct sampler {
    const fft_transforms *transforms;
    const void *data;
    int real_bytes;
    double least;
} sampler;

static inline bool is_tiny(const sampler *self, int real_bytes, int64_t at) {
    return fabs(om_fft_get_real(self->data, real_bytes, at)) < self->least &&
           fabs(om_fft_get_real(self->data, real_bytes, at + 1)) < self->least;
}

/* The samples of a transform are its first element and, as windows start at zero, its middle one.
 */
static inline bool any_is_tiny(const sampler *self, int real_bytes, int64_t at, int64_t count,
                               int64_t stride) {
    for (; count > 0; count--, at += stride)
        if (is_tiny(self, real_bytes, at) &&
            is_tiny(self, real_bytes, at + self->transforms->middle))
            return true;
    return false;
}

static bool has_tiny_samples(const sampler *self, int axis, int64_t at) {
    const int64_t count = self->transforms->batch[axis].count,
                  stride = self->transforms->batch[axis].stride;
    if (axis + 1 == self->transforms->rank)
        return self->real_bytes == 4 ? any_is_tiny(self, 4, at, count, stride)
                                     : any_is_tiny(self, 8, at, count, stride);
    for (int64_t i = 0; i < count; i++)
        if (has_tiny_samples(self, axis + 1, at + i * stride))
            return true;
    return false;
}

/* Whether every value times the headroom is finite. The loops from `axis` down remain to be done.
 */
static bool fits(const om_fft_plan *plan, const om_layout *loops, int axis, const char *at) {
    const om_axis *loop = &loops->axes[axis];
    if (axis == 0)
        return plan->kernels->strips->are_finite(at, loop->length, plan->transforms.headroom);
    for (int64_t i = 0; i < loop->length; i++)
        if (!fits(plan, loops, axis - 1, at + i * loop->stride[0]))
            return false;
    return true;
}

/* Reads the tensor in the order of its memory. The innermost loop is over adjacent reals. */
static bool has_room(const om_fft_plan *plan, const char *data) {
    const int64_t size = plan->kernels->real_bytes;
    om_layout loops;
    om_layout_init(&loops, 1);
    om_layout_insert(&loops, &(om_axis){2, {size}});
    for (int axis = 0; axis < plan->in.rank; axis++)
        if (plan->in.shape[axis] > 1)
            om_layout_insert(&loops,
                             &(om_axis){plan->in.shape[axis], {2 * size * plan->in.strides[axis]}});
    om_layout_merge(&loops);
    return fits(plan, &loops, loops.rank - 1, data + loops.start[0]);
}

bool om_fft_execute_in_place(const om_fft_plan *plan, void *data) {
    const double headroom = plan->transforms.headroom;
    const int real_bytes = plan->kernels->real_bytes;
    const sampler samples = {&plan->transforms, data, real_bytes,
                             (real_bytes == 4 ? FLT_MIN : DBL_MIN) * MARGIN * headroom};
    if (!has_tiny_samples(&samples, 0, 0))
        return om_fft_execute(plan, data, data, headroom);
    return has_room(plan, data) ? om_fft_execute(plan, data, data, 1)
                                : om_fft_rescue_in_place(plan, data);
}
