/* The passes that scale the values around cuFFT; see fft_norm_pass in steps.h. */
#include <float.h>

#include "cuda/walk.cuh"

extern "C" {
#include "fft/cuda/steps.h"
}

namespace om {
namespace {

/* Enough to fill a GPU, and few enough that threads which stop at once take no time. */
constexpr int64_t VISITING_THREADS = 1 << 16;
/* How far above the least normal number a scaled value must lie for underflow not to matter. */
constexpr double MARGIN = 0x1p40;

/* As on the CPU: no method makes a sum grow by much more than the square of the number of points.
 */
constexpr double HEADROOM = 0x1p80;

enum Magnitude : unsigned char { TINY_VALUES, ORDINARY_VALUES, HUGE_VALUES };

/* Offsets count reals, because a complex tensor may be aligned only to its real type. */
struct Visit {
    void *data;
    unsigned char *magnitudes;
    Walk<1> transforms, elements;
    Divisor shares; /* of the threads that work on one transform */
    int parts;      /* two for a complex number */
    double least;   /* of ordinary values */
    double tiny_factor, huge_factor;
};

/* A thread takes every so-manyth element of one transform. With ordinary data it stops at its first
 * element when it searches, and before that when it scales. */
template <class Real, bool SEARCHES> KERNEL(visit, Visit) {
    int64_t transform = item_index();
    int64_t position = job.shares.take(transform);
    if (transform >= job.transforms.count)
        return;
    const Magnitude magnitude = SEARCHES ? ORDINARY_VALUES : (Magnitude)job.magnitudes[transform];
    const Real factor = magnitude == TINY_VALUES   ? (Real)job.tiny_factor
                        : magnitude == HUGE_VALUES ? (Real)job.huge_factor
                                                   : 1;
    if (!SEARCHES && factor == 1)
        return;
    Real *first = static_cast<Real *>(job.data) + job.transforms.at(transform).of[0];
    for (; position < job.elements.count; position += job.shares.value) {
        Real *element = first + job.elements.at(position).of[0];
        for (int part = 0; part < job.parts; part++) {
            if (!SEARCHES) {
                element[part] *= factor;
            } else if (element[part] >= (Real)job.least || element[part] <= (Real)-job.least) {
                job.magnitudes[transform] = ORDINARY_VALUES;
                return;
            }
        }
    }
}

struct Copy {
    void *to;
    const void *from;
    unsigned char *magnitudes;
    Walk<3> walk; /* over `to`, `from` and `magnitudes` */
    int parts;
    double scale, most; /* the greatest ordinary value, once it is scaled */
};

/* Another thread may mark the transform as huge meanwhile, which leaves its scale as it is. */
template <class Real> KERNEL(copy_scaled, Copy) {
    if (item_index() >= job.walk.count)
        return;
    const Offsets<3> at = job.walk.at(item_index());
    const Real scale = job.magnitudes[at.of[2]] == TINY_VALUES ? 1 : (Real)job.scale;
    for (int part = 0; part < job.parts; part++) {
        const Real value = static_cast<const Real *>(job.from)[at.of[1] + part] * scale;
        if (job.to != job.from || scale != 1)
            static_cast<Real *>(job.to)[at.of[0] + part] = value;
        if (value > (Real)job.most || value < (Real)-job.most)
            job.magnitudes[at.of[2]] = HUGE_VALUES;
    }
}

int parts_of(const om_tensor &tensor) {
    return tensor.dtype == OM_COMPLEX64 || tensor.dtype == OM_COMPLEX128 ? 2 : 1;
}

int64_t stride_of(const om_tensor &tensor, int axis) {
    return tensor.shape[axis] > 1 ? parts_of(tensor) * tensor.strides[axis] : 0;
}

template <class Real, bool SEARCHES>
om_status visit_all(om_place place, const fft_norm_pass &pass, const om_tensor &tensor) {
    const double least_normal = sizeof(Real) == sizeof(float) ? FLT_MIN : DBL_MIN;
    Visit job = {tensor.data, pass.magnitudes};
    job.parts = parts_of(tensor);
    job.least = least_normal * MARGIN / pass.scale;
    job.tiny_factor = pass.is_late ? pass.scale : 1;
    job.huge_factor = pass.is_late ? HEADROOM : 1 / HEADROOM;
    for (int axis = tensor.rank - 1; axis >= 0; axis--)
        (pass.axes >> axis & 1 ? job.elements : job.transforms)
            .add(tensor.shape[axis], {{stride_of(tensor, axis)}});
    job.shares =
        Divisor(om_min(om_ceil_div(VISITING_THREADS, job.transforms.count), job.elements.count));
    return launch(place, visit<Real, SEARCHES>,
                  om_ceil_div(job.transforms.count * job.shares.value, THREADS), job);
}

/* Neighbouring threads write neighbouring elements. */
template <class Real> om_status copy_all(om_place place, const fft_norm_pass &pass) {
    om_layout layout;
    om_layout_init(&layout, 3);
    int64_t transforms = 1;
    for (int axis = pass.from.rank - 1; axis >= 0; axis--) {
        const bool is_batch = !(pass.axes >> axis & 1);
        const om_axis loop = {
            pass.from.shape[axis],
            {stride_of(pass.to, axis), stride_of(pass.from, axis), is_batch ? transforms : 0}};
        om_layout_insert(&layout, &loop);
        transforms *= is_batch ? loop.length : 1;
    }
    Copy job = {static_cast<Real *>(pass.to.data) + layout.start[0],
                static_cast<const Real *>(pass.from.data) + layout.start[1],
                pass.magnitudes + layout.start[2],
                {},
                parts_of(pass.from),
                pass.scale,
                (sizeof(Real) == sizeof(float) ? FLT_MAX : DBL_MAX) / HEADROOM};
    for (int d = 0; d < layout.rank; d++) {
        const int64_t *stride = layout.axes[d].stride;
        job.walk.add(layout.axes[d].length, {{stride[0], stride[1], stride[2]}});
    }
    return launch(place, copy_scaled<Real>, om_ceil_div(job.walk.count, THREADS), job);
}

template <class Real> om_status run_pass(om_place place, const fft_norm_pass &pass) {
    if (!pass.is_late) {
        if (pass.scale != 1)
            OM_TRY((visit_all<Real, true>(place, pass, pass.from)));
        OM_TRY(copy_all<Real>(place, pass));
    }
    return visit_all<Real, false>(place, pass, pass.to);
}

} // namespace

om_status apply_norm(om_place place, const fft_norm_pass *pass) {
    const bool single = pass->to.dtype == OM_FLOAT32 || pass->to.dtype == OM_COMPLEX64;
    return single ? run_pass<float>(place, *pass) : run_pass<double>(place, *pass);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_fft_norm, om::apply_norm);
