/* Fourier transforms. */
#include <opmark/fft.h>

#include "kernels.h"
#include "strides.h"

enum { UNSCALED, BY_ROOT_OF_LENGTH, BY_LENGTH }; /* PyTorch's `normalization` */

typedef struct transform {
    om_tensor x;
    om_fft_spec spec;
    int64_t normalization;
} transform;

/* Reads the three arguments that all transforms have. */
static bool read_transform(aten_call *call, transform *fft, unsigned dtypes) {
    int64_t axes[OM_MAX_RANK];
    fft->spec = (om_fft_spec){0};
    fft->normalization = UNSCALED;
    if (!read_tensor(call, dtypes, &fft->x) || !read_ints(call, axes, &fft->spec.axis_count) ||
        !read_int(call, &fft->normalization))
        return false;
    uint64_t seen = 0;
    for (int k = 0; k < fft->spec.axis_count; k++) {
        if (axes[k] < 0 || axes[k] >= fft->x.rank || seen >> axes[k] & 1)
            return false;
        seen |= 1ULL << axes[k];
        fft->spec.axes[k] = (int)axes[k];
        sign(call, axes[k]);
    }
    return seen && fft->normalization >= UNSCALED && fft->normalization <= BY_LENGTH;
}

/* Under MKL a result has the batch axes outside and the transformed ones inside. The batch axes,
 * and the first `sorted` of the others, are in the order of the input's strides. Among equal
 * strides, a batch axis from the back has the place of a transformed one in front. */
static void lay_out_as_mkl(om_tensor *out, const om_tensor *x, const int *axes, int count,
                           int sorted) {
    bool transformed[OM_MAX_RANK] = {false};
    int order[OM_MAX_RANK];
    const int batch = x->rank - count;
    for (int k = 0; k < count; k++) {
        transformed[axes[k]] = true;
        order[batch + k] = axes[k];
    }
    for (int place = 0, back = x->rank; place < batch; place++) {
        order[place] = place;
        while (transformed[order[place]])
            order[place] = --back;
    }
    sort_by_stride(order, batch, x);
    sort_by_stride(order + batch, sorted, x);
    lay_out_in_order(out, order);
}

static void lay_out_result(om_tensor *out, const transform *fft) {
    const int *axes = fft->spec.axes, count = fft->spec.axis_count;
    if (fft->spec.kind != OM_FFT_HALF_TO_REAL) {
        lay_out_as_mkl(out, &fft->x, axes, count, count - (fft->spec.kind != OM_FFT_COMPLEX));
        return;
    }
    /* PyTorch transforms the other axes first, into a temporary. */
    om_tensor between = fft->x;
    if (count > 1)
        lay_out_as_mkl(&between, &fft->x, axes, count - 1, count - 1);
    lay_out_as_mkl(out, &between, axes + count - 1, 1, 0);
}

/* The result has `length` elements along the last of the transformed axes. */
static bool run_transform(aten_call *call, transform *fft, om_dtype dtype, int64_t length) {
    om_fft_spec *spec = &fft->spec;
    const bool divides = fft->normalization == BY_LENGTH;
    spec->norm = fft->normalization == BY_ROOT_OF_LENGTH          ? OM_FFT_NORM_ORTHO
                 : divides == (spec->direction == OM_FFT_FORWARD) ? OM_FFT_NORM_FORWARD
                                                                  : OM_FFT_NORM_BACKWARD;
    om_tensor out = fft->x;
    out.shape[spec->axes[spec->axis_count - 1]] = length;
    lay_out_rows(&out, dtype, out.rank, out.shape);
    if (host.has_mkl)
        lay_out_result(&out, fft);
    return call_is_wanted(call, true) && add_result(call, &out) &&
           RUN_KERNEL(call, om_fft(&out, &fft->x, spec));
}

static int64_t last_length(const transform *fft) {
    return fft->x.shape[fft->spec.axes[fft->spec.axis_count - 1]];
}

bool aten_fft_r2c(aten_call *call) {
    transform fft;
    bool onesided = true;
    if (!read_transform(call, &fft, WIDE_FLOATS) || !read_flag(call, &onesided))
        return false;
    fft.spec.kind = onesided ? OM_FFT_REAL_TO_HALF : OM_FFT_REAL_TO_FULL;
    fft.spec.direction = OM_FFT_FORWARD;
    return run_transform(call, &fft, fft.x.dtype == OM_FLOAT32 ? OM_COMPLEX64 : OM_COMPLEX128,
                         onesided ? last_length(&fft) / 2 + 1 : last_length(&fft));
}

bool aten_fft_c2c(aten_call *call) {
    transform fft;
    bool forward = true;
    if (!read_transform(call, &fft, COMPLEX_FLOATS) || !read_flag(call, &forward))
        return false;
    fft.spec.kind = OM_FFT_COMPLEX;
    fft.spec.direction = forward ? OM_FFT_FORWARD : OM_FFT_INVERSE;
    return run_transform(call, &fft, fft.x.dtype, last_length(&fft));
}

bool aten_fft_c2r(aten_call *call) {
    transform fft;
    int64_t length = 0;
    if (!read_transform(call, &fft, COMPLEX_FLOATS) || !read_int(call, &length) || length < 1 ||
        length / 2 + 1 != last_length(&fft))
        return false;
    fft.spec.kind = OM_FFT_HALF_TO_REAL;
    fft.spec.direction = OM_FFT_INVERSE;
    return run_transform(call, &fft, fft.x.dtype == OM_COMPLEX64 ? OM_FLOAT32 : OM_FLOAT64, length);
}
