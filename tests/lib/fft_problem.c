#include "fft_problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/tensor.h"

fft_problem fft_draw_problem(check_rng *rng, int rank) {
    fft_problem p = {.rank = rank, .in_layout = CHECK_INPUT, .out_layout = CHECK_OUTPUT};
    p.single = check_between(rng, 0, 1);
    p.spec.kind = (om_fft_kind)check_between(rng, OM_FFT_COMPLEX, OM_FFT_HALF_TO_REAL);
    p.spec.direction = (om_fft_direction)check_between(rng, OM_FFT_FORWARD, OM_FFT_INVERSE);
    p.spec.norm = (om_fft_norm)check_between(rng, OM_FFT_NORM_BACKWARD, OM_FFT_NORM_FORWARD);
    p.spec.axis_count = (int)check_between(rng, 1, rank);
    check_permutation(rng, rank, p.spec.axes);
    p.spec.axes[0] -= rank * (int)check_between(rng, 0, 1);
    return p;
}

fft_problem fft_draw_large_problem(check_rng *rng) {
    static const int64_t shapes[][3] = {
        {14, 60, 170}, {1, 300, 441}, {2, 1, 66003}, {9, 4100, 3}, {67, 37, 45}};
    fft_problem p = fft_draw_problem(rng, 3);
    memcpy(p.shape, shapes[check_between(rng, 0, 4)], sizeof *shapes);
    return p;
}

om_tensor fft_describe(const fft_problem *p, bool output) {
    const om_fft_kind kind = p->spec.kind;
    const bool real = output ? kind == OM_FFT_HALF_TO_REAL
                             : kind == OM_FFT_REAL_TO_HALF || kind == OM_FFT_REAL_TO_FULL;
    const om_dtype dtype =
        real ? (p->single ? OM_FLOAT32 : OM_FLOAT64) : (p->single ? OM_COMPLEX64 : OM_COMPLEX128);
    int64_t shape[OM_MAX_RANK];
    memcpy(shape, p->shape, sizeof shape);
    const int last = (p->spec.axes[p->spec.axis_count - 1] + p->rank) % p->rank;
    if (kind == (output ? OM_FFT_REAL_TO_HALF : OM_FFT_HALF_TO_REAL))
        shape[last] = shape[last] / 2 + 1;
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, NULL, dtype, p->rank, shape, NULL));
    return tensor;
}

check_tensor fft_new_side(check_rng *rng, const fft_problem *p, bool output) {
    const om_tensor dense = fft_describe(p, output);
    return check_tensor_new(rng, dense.dtype, dense.rank, dense.shape,
                            output ? p->out_layout : p->in_layout);
}

om_tensor fft_matrix(void *data, om_dtype dtype, int64_t rows, int64_t columns) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, data, dtype, 2, (int64_t[]){rows, columns}, NULL));
    return tensor;
}

void fft_fill(check_rng *rng, const om_tensor *tensor) {
    for (int64_t i = om_tensor_elements(tensor) - 1; i >= 0; i--) {
        const long double re = check_uniform(rng) - 0.5;
        wide_write(tensor->dtype, check_element(tensor, i),
                   __builtin_complex(re, check_uniform(rng) - 0.5L));
    }
}

void fft_check_problem(check_rng *rng, const fft_problem *p) {
    const bool in_place = p->spec.kind == OM_FFT_COMPLEX && check_between(rng, 0, 3) == 0;
    check_tensor in = fft_new_side(rng, p, false), out = fft_new_side(rng, p, true);
    const om_tensor *source = in_place ? &out.view : &in.view;
    fft_fill(rng, source);
    check_tensor_protect(&in);
    wide *expected = wide_array(om_tensor_elements(source));
    long double size = 0, error = 0;
    for (int64_t i = om_tensor_elements(source) - 1; i >= 0; i--)
        expected[i] = wide_read(source->dtype, check_element(source, i));
    expected = fft_reference(expected, &out.view, source, &p->spec);
    check_ok(om_fft(&out.view, source, &p->spec));
    for (int64_t i = om_tensor_elements(&out.view) - 1; i >= 0; i--) {
        size += wide_squared(expected[i]);
        error += wide_squared(wide_read(out.view.dtype, check_element(&out.view, i)) - expected[i]);
    }
    /* A few elements may happen to cancel. */
    const long double slack = om_tensor_elements(&out.view) < 16 ? 8 : 1;
    if (!(sqrtl(error / size) <= slack * fft_tolerance(out.view.dtype)))
        check_fail("kind %d to %s %s over %d axes, the last %d: the relative error is %Lg",
                   p->spec.kind, om_dtype_name(out.view.dtype),
                   om_format_shape(p->rank, p->shape).text, p->spec.axis_count,
                   p->spec.axes[p->spec.axis_count - 1], sqrtl(error / size));
    free(expected);
    check_tensor_free(&in);
    check_tensor_free(&out);
}
