/* The elementwise pass over a spectrum that does what cuFFT lacks; see fft_fixup in steps.h. */
#include "cuda/walk.cuh"

extern "C" {
#include "fft/cuda/steps.h"
}

namespace om {
namespace {

/* The axes are listed innermost first. Strides count reals, because a complex tensor may be aligned
 * only to its real type. */
struct Job {
    void *data;
    int64_t count;
    int rank;
    struct {
        Divisor count;
        int64_t first, length, stride;
        bool halved, mirrored;
    } axes[OM_MAX_RANK];
    bool conjugates;
    int64_t real_length;
};

template <class Real> KERNEL(fix_bins, Job) {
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
    const Real re = reals[from], im = reals[from + 1];
    reals[to] = re;
    reals[to + 1] = real ? 0 : job.conjugates ? -im : im;
}

} // namespace

om_status fixup(om_place place, const fft_fixup *pass) {
    const om_tensor &spectrum = pass->spectrum;
    Job job = {spectrum.data, 1, 0, {}, pass->conjugates || pass->mirror_axes, pass->real_length};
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
    return launch(place, spectrum.dtype == OM_COMPLEX64 ? fix_bins<float> : fix_bins<double>,
                  om_ceil_div(job.count, THREADS), job);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_fft_fixup, om::fixup);
