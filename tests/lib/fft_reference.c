#include "fft_reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "checker.h"
#include "core/tensor.h"

wide *wide_array(int64_t count) {
    wide *values = calloc((size_t)count, sizeof *values);
    if (!values)
        check_fail("no memory for the reference");
    return values;
}

wide wide_product(wide a, wide b) {
    return __builtin_complex(creall(a) * creall(b) - cimagl(a) * cimagl(b),
                             creall(a) * cimagl(b) + cimagl(a) * creall(b));
}

long double wide_squared(wide value) {
    return creall(value) * creall(value) + cimagl(value) * cimagl(value);
}

wide wide_half_turns(int64_t k, int64_t n) {
    const long double pi = 3.14159265358979323846264338327950288L;
    const int64_t quarters = 2 * k / n;
    const long double angle = pi * (long double)(2 * k - quarters * n) / (long double)(2 * n);
    wide root = __builtin_complex(cosl(angle), -sinl(angle));
    for (int64_t turn = 0; turn < quarters % 4; turn++)
        root = __builtin_complex(cimagl(root), -creall(root));
    return root;
}

static bool is_single(om_dtype dtype) {
    return dtype == OM_FLOAT32 || dtype == OM_COMPLEX64;
}

wide wide_read(om_dtype dtype, const void *at) {
    const int last = dtype >= OM_COMPLEX64;
    const long double re = is_single(dtype) ? *(const float *)at : *(const double *)at;
    const long double im =
        is_single(dtype) ? ((const float *)at)[last] : ((const double *)at)[last];
    return __builtin_complex(re, last ? im : 0);
}

void wide_write(om_dtype dtype, void *at, wide value) {
    for (int part = 0; part <= (dtype >= OM_COMPLEX64); part++) {
        if (is_single(dtype))
            ((float *)at)[part] = (float)(part ? cimagl(value) : creall(value));
        else
            ((double *)at)[part] = (double)(part ? cimagl(value) : creall(value));
    }
}

long double fft_tolerance(om_dtype dtype) {
    return is_single(dtype) ? 5e-7 : 1e-15;
}

/* Forwards to bit-reversed order, or backwards from it. */
static void radix2(wide *x, int64_t n, bool backwards) {
    static wide *roots[32];
    if (n == 1)
        return;
    const int level = __builtin_ctzll((uint64_t)n);
    if (!roots[level]) {
        roots[level] = wide_array(n / 2);
        for (int64_t k = 0; k < n / 2; k++)
            roots[level][k] = wide_half_turns(k, n / 2);
    }
    for (int64_t k = 0; !backwards && k < n / 2; k++) {
        const wide a = x[k], b = x[k + n / 2];
        x[k] = a + b;
        x[k + n / 2] = wide_product(a - b, roots[level][k]);
    }
    radix2(x, n / 2, backwards);
    radix2(x + n / 2, n / 2, backwards);
    for (int64_t k = 0; backwards && k < n / 2; k++) {
        const wide a = x[k], b = wide_product(x[k + n / 2], conjl(roots[level][k]));
        x[k] = a + b;
        x[k + n / 2] = a - b;
    }
}

void fft_reference_axis(wide *x, int64_t outer, int64_t n, int64_t inner, bool inverse) {
    int64_t padded = 1;
    while (padded < 2 * n - 2)
        padded *= 2;
    wide *chirp = wide_array(n), *weights = wide_array(padded), *line = wide_array(padded);
    for (int64_t k = 0; k < n; k++) {
        const wide root = wide_half_turns(k * k % (2 * n), n);
        chirp[k] = inverse ? conjl(root) : root;
        weights[k] = weights[k ? padded - k : 0] = conjl(chirp[k]) / padded;
    }
    radix2(weights, padded, false);
    for (int64_t i = 0; i < outer * inner; i++) {
        wide *first = x + i / inner * n * inner + i % inner;
        for (int64_t k = 0; k < padded; k++)
            line[k] = k < n ? wide_product(first[k * inner], chirp[k]) : 0;
        radix2(line, padded, false);
        for (int64_t k = 0; k < padded; k++)
            line[k] = wide_product(line[k], weights[k]);
        radix2(line, padded, true);
        for (int64_t k = 0; k < n; k++)
            first[k * inner] = wide_product(line[k], chirp[k]);
    }
    free(chirp);
    free(weights);
    free(line);
}

static int64_t product_of(const int64_t *shape, int begin, int end) {
    int64_t count = 1;
    for (int axis = begin; axis < end; axis++)
        count *= shape[axis];
    return count;
}

/* Cuts an axis to the half spectrum, or extends it from that. Frees `x`. */
static wide *resize_axis(wide *x, int64_t outer, int64_t from, int64_t to, int64_t inner) {
    wide *resized = wide_array(outer * to * inner);
    for (int64_t i = 0; i < outer * to * inner; i++) {
        const int64_t k = i / inner % to;
        const wide value = x[(i / inner / to * from + (k < from ? k : to - k)) * inner + i % inner];
        resized[i] = k < from ? value : conjl(value);
    }
    free(x);
    return resized;
}

wide *fft_reference(wide *x, const om_tensor *out, const om_tensor *in, const om_fft_spec *spec) {
    const int rank = in->rank;
    int64_t shape[OM_MAX_RANK];
    memcpy(shape, in->shape, sizeof shape);
    long double points = 1;
    for (int i = 0; i < spec->axis_count; i++) {
        const int axis = (spec->axes[i] + rank) % rank;
        const int64_t outer = product_of(shape, 0, axis), inner = product_of(shape, axis + 1, rank);
        const int64_t n = (spec->kind == OM_FFT_HALF_TO_REAL ? out : in)->shape[axis];
        x = resize_axis(x, outer, shape[axis], n, inner);
        fft_reference_axis(x, outer, n, inner, spec->direction == OM_FFT_INVERSE);
        x = resize_axis(x, outer, n, out->shape[axis], inner);
        shape[axis] = out->shape[axis];
        points *= n;
    }
    const om_fft_norm dividing =
        spec->direction == OM_FFT_INVERSE ? OM_FFT_NORM_BACKWARD : OM_FFT_NORM_FORWARD;
    const long double divisor = spec->norm == OM_FFT_NORM_ORTHO ? sqrtl(points)
                                : spec->norm == dividing        ? points
                                                                : 1;
    for (int64_t i = om_tensor_elements(out) - 1; i >= 0; i--)
        x[i] = (spec->kind == OM_FFT_HALF_TO_REAL ? creall(x[i]) : x[i]) / divisor;
    return x;
}
