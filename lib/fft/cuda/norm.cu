/* The passes that apply the norm around cuFFT; see fft_norm_pass in steps.h. */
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

/* Offsets count reals, because a complex tensor may be aligned only to its real type. */
struct Visit {
    void *data;
    unsigned char *is_early;
    Walk<1> transforms, elements;
    Divisor shares; /* of the threads that work on one transform */
    int parts;      /* two for a complex number */
    double scale, least;
};

/* A thread takes every so-manyth element of one transform. With ordinary data it stops at its first
 * element when it searches, and before that when it scales. */
template <class Real, bool SEARCHES> KERNEL(visit, Visit) {
    int64_t transform = item_index();
    int64_t position = job.shares.take(transform);
    if (transform >= job.transforms.count || (!SEARCHES && job.is_early[transform]))
        return;
    Real *first = static_cast<Real *>(job.data) + job.transforms.at(transform).of[0];
    for (; position < job.elements.count; position += job.shares.value) {
        Real *element = first + job.elements.at(position).of[0];
        for (int part = 0; part < job.parts; part++) {
            if (!SEARCHES) {
                element[part] *= (Real)job.scale;
            } else if (element[part] >= (Real)job.least || element[part] <= (Real)-job.least) {
                job.is_early[transform] = 1;
                return;
            }
        }
    }
}

struct Copy {
    void *to;
    const void *from;
    const unsigned char *is_early;
    Walk<3> walk; /* over `to`, `from` and `is_early` */
    int parts;
    double scale;
};

template <class Real> KERNEL(copy_scaled, Copy) {
    if (item_index() >= job.walk.count)
        return;
    const Offsets<3> at = job.walk.at(item_index());
    const Real scale = job.is_early[at.of[2]] ? (Real)job.scale : 1;
    for (int part = 0; part < job.parts; part++)
        static_cast<Real *>(job.to)[at.of[0] + part] =
            static_cast<const Real *>(job.from)[at.of[1] + part] * scale;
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
    Visit job = {tensor.data, pass.is_early,    {},         {},
                 {},          parts_of(tensor), pass.scale, least_normal * MARGIN / pass.scale};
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
                pass.is_early + layout.start[2],
                {},
                parts_of(pass.from),
                pass.scale};
    for (int d = 0; d < layout.rank; d++) {
        const int64_t *stride = layout.axes[d].stride;
        job.walk.add(layout.axes[d].length, {{stride[0], stride[1], stride[2]}});
    }
    return launch(place, copy_scaled<Real>, om_ceil_div(job.walk.count, THREADS), job);
}

template <class Real> om_status run_pass(om_place place, const fft_norm_pass &pass) {
    if (pass.is_late)
        return visit_all<Real, false>(place, pass, pass.to);
    const om_status status = visit_all<Real, true>(place, pass, pass.from);
    return status == OM_OK ? copy_all<Real>(place, pass) : status;
}

} // namespace

om_status apply_norm(om_place place, const fft_norm_pass *pass) {
    const bool single = pass->to.dtype == OM_FLOAT32 || pass->to.dtype == OM_COMPLEX64;
    return single ? run_pass<float>(place, *pass) : run_pass<double>(place, *pass);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_fft_norm, om::apply_norm);
