/* The passes over a spectrum that cuFFT leaves to its caller. */
#include "cuda/walk.cuh"

extern "C" {
#include "fft/on_cuda.h"
}

namespace om {
namespace {

/* Innermost first. Strides count reals, since a complex tensor is aligned only as they are. */
struct Job {
    void *data;
    int64_t count;
    int rank;
    struct {
        Divisor count;
        int64_t first, length, stride;
        bool halved, mirrored;
    } axes[OM_MAX_RANK];
    double scale;
    bool conjugates;
    int64_t real_length;
};

template <class Real> KERNEL(touch_up_bins, Job) {
    int64_t rest = item_index(), to = 0, from = 0;
    if (rest >= job.count)
        return;
    bool real = false;
    for (int k = 0; k < job.rank; k++) {
        const auto &axis = job.axes[k];
        const int64_t index = axis.first + axis.count.take(rest);
        to += index * axis.stride;
        from += (axis.mirrored && index > 0 ? axis.length - index : index) * axis.stride;
        real |= axis.halved && job.real_length && (index == 0 || 2 * index == job.real_length);
    }
    Real *reals = static_cast<Real *>(job.data);
    const Real scale = (Real)job.scale, re = reals[from], im = reals[from + 1];
    reals[to] = re * scale;
    reals[to + 1] = real ? 0 : im * (job.conjugates ? -scale : scale);
}

} // namespace

om_status touch_up(om_place place, const fft_touch_up *pass) {
    const om_tensor &spectrum = pass->spectrum;
    Job job = {spectrum.data,    1, 0, {}, pass->scale, pass->conjugates || pass->mirror_axes,
               pass->real_length};
    for (int axis = 0; axis < spectrum.rank; axis++) {
        const bool halved = axis == pass->half_axis;
        const int64_t length = spectrum.shape[axis];
        const int64_t stride = length > 1 ? 2 * spectrum.strides[axis] : 0;
        const int64_t first = halved && pass->mirror_axes ? length / 2 + 1 : 0;
        job.count *= length - first;
        int slot = job.rank++;
        for (; slot > 0 && om_abs(job.axes[slot - 1].stride) > om_abs(stride); slot--)
            job.axes[slot] = job.axes[slot - 1];
        job.axes[slot] = {Divisor(om_max(length - first, 1)),  first, length, stride, halved,
                          (pass->mirror_axes >> axis & 1) != 0};
    }
    return launch(place,
                  spectrum.dtype == OM_COMPLEX64 ? touch_up_bins<float> : touch_up_bins<double>,
                  om_ceil_div(job.count, THREADS), job);
}

} // namespace om
