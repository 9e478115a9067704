#include <complex.h>
#include <math.h>
#include <opmark/fft.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "checker.h"
#include "core/tensor.h"

/* The reference: Bluestein's chirp over radix 2, in long double, for every length alike. */
typedef long double complex wide;

static wide *new_wide(int64_t count) {
    wide *values = calloc((size_t)count, sizeof *values);
    if (!values)
        check_fail("no memory for the reference");
    return values;
}

static wide product(wide a, wide b) {
    return __builtin_complex(creall(a) * creall(b) - cimagl(a) * cimagl(b),
                             creall(a) * cimagl(b) + cimagl(a) * creall(b));
}

static wide half_turns(int64_t k, int64_t n) {
    const long double pi = 3.14159265358979323846264338327950288L;
    const int64_t quarters = 2 * k / n;
    const long double angle = pi * (long double)(2 * k - quarters * n) / (long double)(2 * n);
    wide root = __builtin_complex(cosl(angle), -sinl(angle));
    for (int64_t turn = 0; turn < quarters % 4; turn++)
        root = __builtin_complex(cimagl(root), -creall(root));
    return root;
}

/* Forwards to bit-reversed order, or backwards from it. */
static void radix2(wide *x, int64_t n, bool backwards) {
    static wide *roots[32];
    if (n == 1)
        return;
    const int level = __builtin_ctzll((uint64_t)n);
    if (!roots[level]) {
        roots[level] = new_wide(n / 2);
        for (int64_t k = 0; k < n / 2; k++)
            roots[level][k] = half_turns(k, n / 2);
    }
    for (int64_t k = 0; !backwards && k < n / 2; k++) {
        const wide a = x[k], b = x[k + n / 2];
        x[k] = a + b;
        x[k + n / 2] = product(a - b, roots[level][k]);
    }
    radix2(x, n / 2, backwards);
    radix2(x + n / 2, n / 2, backwards);
    for (int64_t k = 0; backwards && k < n / 2; k++) {
        const wide a = x[k], b = product(x[k + n / 2], conjl(roots[level][k]));
        x[k] = a + b;
        x[k + n / 2] = a - b;
    }
}

/* Transforms the middle axis of a dense outer x n x inner array. */
static void reference_axis(wide *x, int64_t outer, int64_t n, int64_t inner, bool inverse) {
    int64_t padded = 1;
    while (padded < 2 * n - 2)
        padded *= 2;
    wide *chirp = new_wide(n), *weights = new_wide(padded), *line = new_wide(padded);
    for (int64_t k = 0; k < n; k++) {
        const wide root = half_turns(k * k % (2 * n), n);
        chirp[k] = inverse ? conjl(root) : root;
        weights[k] = weights[k ? padded - k : 0] = conjl(chirp[k]) / padded;
    }
    radix2(weights, padded, false);
    for (int64_t i = 0; i < outer * inner; i++) {
        wide *first = x + i / inner * n * inner + i % inner;
        for (int64_t k = 0; k < padded; k++)
            line[k] = k < n ? product(first[k * inner], chirp[k]) : 0;
        radix2(line, padded, false);
        for (int64_t k = 0; k < padded; k++)
            line[k] = product(line[k], weights[k]);
        radix2(line, padded, true);
        for (int64_t k = 0; k < n; k++)
            first[k * inner] = product(line[k], chirp[k]);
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
    wide *resized = new_wide(outer * to * inner);
    for (int64_t i = 0; i < outer * to * inner; i++) {
        const int64_t k = i / inner % to;
        const wide value = x[(i / inner / to * from + (k < from ? k : to - k)) * inner + i % inner];
        resized[i] = k < from ? value : conjl(value);
    }
    free(x);
    return resized;
}

static wide *reference(wide *x, const om_tensor *out, const om_tensor *in,
                       const om_fft_spec *spec) {
    const int rank = in->rank;
    int64_t shape[OM_MAX_RANK];
    memcpy(shape, in->shape, sizeof shape);
    long double points = 1;
    for (int i = 0; i < spec->axis_count; i++) {
        const int axis = (spec->axes[i] + rank) % rank;
        const int64_t outer = product_of(shape, 0, axis), inner = product_of(shape, axis + 1, rank);
        const int64_t n = (spec->kind == OM_FFT_HALF_TO_REAL ? out : in)->shape[axis];
        x = resize_axis(x, outer, shape[axis], n, inner);
        reference_axis(x, outer, n, inner, spec->direction == OM_FFT_INVERSE);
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

static bool is_single(om_dtype dtype) {
    return dtype == OM_FLOAT32 || dtype == OM_COMPLEX64;
}

static wide read_element(om_dtype dtype, const void *at) {
    const int last = dtype >= OM_COMPLEX64;
    const long double re = is_single(dtype) ? *(const float *)at : *(const double *)at;
    const long double im =
        is_single(dtype) ? ((const float *)at)[last] : ((const double *)at)[last];
    return __builtin_complex(re, last ? im : 0);
}

static void write_element(om_dtype dtype, void *at, wide value) {
    for (int part = 0; part <= (dtype >= OM_COMPLEX64); part++) {
        if (is_single(dtype))
            ((float *)at)[part] = (float)(part ? cimagl(value) : creall(value));
        else
            ((double *)at)[part] = (double)(part ? cimagl(value) : creall(value));
    }
}

static long double squared(wide value) {
    return creall(value) * creall(value) + cimagl(value) * cimagl(value);
}

static long double tolerance(om_dtype dtype) {
    return is_single(dtype) ? 5e-7 : 1e-15;
}

static void fill(check_rng *rng, const om_tensor *tensor) {
    for (int64_t i = om_tensor_elements(tensor) - 1; i >= 0; i--) {
        const long double re = check_uniform(rng) - 0.5;
        write_element(tensor->dtype, check_element(tensor, i),
                      __builtin_complex(re, check_uniform(rng) - 0.5L));
    }
}

typedef struct problem {
    om_fft_spec spec;
    bool single;
    int rank;
    int64_t shape[OM_MAX_RANK]; /* at full length */
    check_layout in_layout, out_layout;
} problem;

static om_tensor describe(const problem *p, bool output) {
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

static check_tensor new_side(check_rng *rng, const problem *p, bool output) {
    const om_tensor dense = describe(p, output);
    return check_tensor_new(rng, dense.dtype, dense.rank, dense.shape,
                            output ? p->out_layout : p->in_layout);
}

static void check_problem(check_rng *rng, const problem *p) {
    const bool in_place = p->spec.kind == OM_FFT_COMPLEX && check_between(rng, 0, 3) == 0;
    check_tensor in = new_side(rng, p, false), out = new_side(rng, p, true);
    const om_tensor *source = in_place ? &out.view : &in.view;
    fill(rng, source);
    check_tensor_protect(&in);
    wide *expected = new_wide(om_tensor_elements(source));
    long double size = 0, error = 0;
    for (int64_t i = om_tensor_elements(source) - 1; i >= 0; i--)
        expected[i] = read_element(source->dtype, check_element(source, i));
    expected = reference(expected, &out.view, source, &p->spec);
    check_ok(om_fft(&out.view, source, &p->spec));
    for (int64_t i = om_tensor_elements(&out.view) - 1; i >= 0; i--) {
        size += squared(expected[i]);
        error += squared(read_element(out.view.dtype, check_element(&out.view, i)) - expected[i]);
    }
    /* A few elements may happen to cancel. */
    const long double slack = om_tensor_elements(&out.view) < 16 ? 8 : 1;
    if (!(sqrtl(error / size) <= slack * tolerance(out.view.dtype)))
        check_fail("kind %d to %s %s over %d axes, the last %d: the relative error is %Lg",
                   p->spec.kind, om_dtype_name(out.view.dtype),
                   om_format_shape(p->rank, p->shape).text, p->spec.axis_count,
                   p->spec.axes[p->spec.axis_count - 1], sqrtl(error / size));
    free(expected);
    check_tensor_free(&in);
    check_tensor_free(&out);
}

static problem draw_problem(check_rng *rng, int rank) {
    problem p = {.rank = rank, .in_layout = CHECK_INPUT, .out_layout = CHECK_OUTPUT};
    p.single = check_between(rng, 0, 1);
    p.spec.kind = (om_fft_kind)check_between(rng, OM_FFT_COMPLEX, OM_FFT_HALF_TO_REAL);
    p.spec.direction = (om_fft_direction)check_between(rng, OM_FFT_FORWARD, OM_FFT_INVERSE);
    p.spec.norm = (om_fft_norm)check_between(rng, OM_FFT_NORM_BACKWARD, OM_FFT_NORM_FORWARD);
    p.spec.axis_count = (int)check_between(rng, 1, rank);
    check_permutation(rng, rank, p.spec.axes);
    p.spec.axes[0] -= rank * (int)check_between(rng, 0, 1);
    return p;
}

static void small_trial(check_rng *rng) {
    problem p = draw_problem(rng, (int)check_between(rng, 1, 4));
    check_shape(rng, p.rank, 2000, p.shape);
    check_problem(rng, &p);
}

static void test_small_tensors(void **state) {
    (void)state;
    check_trials(400, small_trial);
}

/* Lines split into matrices with ragged edges and prime sides, or chirped, and on threads. */
static void long_trial(check_rng *rng) {
    static const int64_t lengths[] = {4096,     14580,    61 * 239, 2 * 4093, 10007,
                                      17 * 401, 89 * 91,  3 * 6561, 37 * 74,  6 * 1151,
                                      65536,    2 * 3125, 289 * 46};
    problem p = draw_problem(rng, 1);
    p.shape[0] = lengths[check_between(rng, 0, sizeof lengths / sizeof *lengths - 1)];
    check_problem(rng, &p);
}

static void test_long_lines(void **state) {
    (void)state;
    check_trials(12, long_trial);
}

static void high_rank_trial(check_rng *rng) {
    problem p = draw_problem(rng, OM_MAX_RANK);
    for (int axis = 0; axis < p.rank; axis++)
        p.shape[axis] = 1;
    for (int grown = 0; grown < 8; grown++)
        p.shape[check_between(rng, 0, p.rank - 1)] = check_between(rng, 2, 3);
    check_problem(rng, &p);
}

static void test_high_ranks(void **state) {
    (void)state;
    check_trials(6, high_rank_trial);
}

/* Line i holds the signal or its spectrum times (-2)^i, and times 1 + 2i in a complex transform. */
static void check_scaled_lines(const problem *p, const wide *signal, const wide *spectrum) {
    const bool to_real = p->spec.kind == OM_FFT_HALF_TO_REAL;
    const wide factor = p->spec.kind == OM_FFT_COMPLEX ? 1 + 2 * I : 1;
    const int64_t lines = p->shape[0];
    om_tensor in = describe(p, false), out = describe(p, true);
    const int64_t in_size = (int64_t)om_dtype_size(in.dtype);
    const int64_t out_size = (int64_t)om_dtype_size(out.dtype);
    in.data = om_alloc((size_t)(om_tensor_elements(&in) * in_size));
    out.data = om_alloc((size_t)(om_tensor_elements(&out) * out_size));
    wide scale = factor;
    for (int64_t line = 0; line < lines; line++, scale *= -2)
        for (int64_t k = 0; k < in.shape[1]; k++)
            write_element(in.dtype, (char *)in.data + (line * in.shape[1] + k) * in_size,
                          product((to_real ? spectrum : signal)[k], scale));
    check_ok(om_fft(&out, &in, &p->spec));
    scale = factor;
    for (int64_t line = 0; line < lines; line++, scale *= -2) {
        long double size = 0, error = 0;
        for (int64_t k = 0; k < out.shape[1]; k++) {
            const wide expected = product((to_real ? signal : spectrum)[k], scale);
            const char *at = (char *)out.data + (line * out.shape[1] + k) * out_size;
            size += squared(expected);
            error += squared(read_element(out.dtype, at) - expected);
        }
        if (!(sqrtl(error / size) <= tolerance(out.dtype)))
            check_fail("kind %d to %s %s: the relative error is %Lg", p->spec.kind,
                       om_dtype_name(out.dtype), om_format_shape(2, p->shape).text,
                       sqrtl(error / size));
    }
    om_free(in.data);
    om_free(out.data);
}

/* Each length meets each kind in both precisions, alone or in a batch; they take turns at the
 * instruction sets. */
static void test_every_length(void **state) {
    (void)state;
    static const om_fft_kind kinds[] = {OM_FFT_COMPLEX, OM_FFT_REAL_TO_HALF, OM_FFT_HALF_TO_REAL};
    check_rng rng = {2048};
    check_ok(om_set_num_threads(1));
    for (int64_t n = 1; n <= 2048; n++) {
        wide *signal = new_wide(n), *spectrum = new_wide(n);
        for (int64_t k = 0; k < n; k++)
            signal[k] = spectrum[k] = (float)(check_uniform(&rng) - 0.5);
        reference_axis(spectrum, 1, n, 1, false);
        for (int turn = 0; turn < 6; turn++) {
            int isa = (int)check_between(&rng, 0, OM_ISA_COUNT - 1);
            while (om_set_isa((om_isa)isa) != OM_OK)
                isa--;
            const om_fft_kind kind = kinds[turn / 2];
            const problem p = {
                .spec = {kind,
                         kind == OM_FFT_HALF_TO_REAL ? OM_FFT_INVERSE : OM_FFT_FORWARD,
                         0,
                         1,
                         {1},
                         0},
                .single = turn % 2,
                .rank = 2,
                .shape = {check_between(&rng, 0, 1) ? 1
                          : turn % 2                ? 8
                                                    : 4,
                          n}};
            check_scaled_lines(&p, signal, spectrum);
        }
        free(signal);
        free(spectrum);
    }
}

static void test_large_prime(void **state) {
    (void)state;
    enum { N = 100003 };
    for (int single = 0; single < 2; single++) {
        const problem p = {.spec = {.axis_count = 1}, .single = single, .rank = 1, .shape = {N}};
        om_tensor x = describe(&p, false);
        x.data = new_wide(N);
        write_element(x.dtype, check_element(&x, 1), 1);
        check_ok(om_fft(&x, &x, &p.spec));
        for (int64_t k = 0; k < N; k++)
            assert_true(cabsl(read_element(x.dtype, check_element(&x, k)) - half_turns(2 * k, N)) <
                        (single ? 1e-5 : 1e-13));
        free(x.data);
    }
}

/* Large enough for threads and slabs. */
static problem draw_large_problem(check_rng *rng) {
    static const int64_t shapes[][3] = {
        {14, 60, 170}, {1, 300, 441}, {2, 1, 66003}, {9, 4100, 3}, {67, 37, 45}};
    problem p = draw_problem(rng, 3);
    memcpy(p.shape, shapes[check_between(rng, 0, 4)], sizeof *shapes);
    return p;
}

static void large_trial(check_rng *rng) {
    const problem p = draw_large_problem(rng);
    check_problem(rng, &p);
}

static void test_large_tensors(void **state) {
    (void)state;
    check_trials(3, large_trial);
}

/* The transform of a vector along one axis. Half a spectrum gives the values whose real parts are
 * the signal, so that it too is linear over the complex numbers. */
static wide *transformed_factor(const problem *p, int axis, const wide *factor, int64_t count) {
    const int64_t n = p->shape[axis];
    wide *result = new_wide(n);
    for (int64_t k = 0; k < count; k++)
        result[k] = factor[k] * (count < n && k && 2 * k < n ? 2 : 1);
    for (int i = 0; i < p->spec.axis_count; i++)
        if (p->spec.axes[i] == axis)
            reference_axis(result, 1, n, 1, p->spec.direction == OM_FFT_INVERSE);
    return result;
}

/* An outer product of three vectors transforms into one, which makes a cheap reference. Their few
 * bits keep the input exact. */
static void check_outer_product(check_rng *rng, const problem *p) {
    om_tensor in = describe(p, false), out = describe(p, true);
    const size_t in_size = om_dtype_size(in.dtype), out_size = om_dtype_size(out.dtype);
    char *from = in.data = om_alloc((size_t)om_tensor_elements(&in) * in_size);
    char *to = out.data = om_alloc((size_t)om_tensor_elements(&out) * out_size);
    wide *factors[3], *spectra[3];
    for (int axis = 0; axis < 3; axis++) {
        factors[axis] = new_wide(in.shape[axis]);
        for (int64_t k = 0; k < in.shape[axis]; k++) {
            factors[axis][k] = 2 * check_between(rng, -30, 30) + 1;
            factors[axis][k] += in.dtype >= OM_COMPLEX64 ? I * check_between(rng, -60, 60) : 0;
        }
        spectra[axis] = transformed_factor(p, axis, factors[axis], in.shape[axis]);
    }
    for (int64_t row = 0; row < in.shape[0] * in.shape[1]; row++) {
        const wide outer = product(factors[0][row / in.shape[1]], factors[1][row % in.shape[1]]);
        for (int64_t k = 0; k < in.shape[2]; k++, from += in_size)
            write_element(in.dtype, from, product(outer, factors[2][k]));
    }
    memset(to, 0xff, (size_t)om_tensor_elements(&out) * out_size);
    check_ok(om_fft(&out, &in, &p->spec));
    long double size = 0, error = 0;
    for (int64_t row = 0; row < out.shape[0] * out.shape[1]; row++) {
        const wide outer = product(spectra[0][row / out.shape[1]], spectra[1][row % out.shape[1]]);
        for (int64_t k = 0; k < out.shape[2]; k++, to += out_size) {
            const wide value = product(outer, spectra[2][k]);
            size += squared(value);
            error += squared(read_element(out.dtype, to) -
                             (out.dtype < OM_COMPLEX64 ? creall(value) : value));
        }
    }
    if (!(sqrtl(error / size) <= tolerance(out.dtype)))
        check_fail("kind %d of %s: the relative error is %Lg", p->spec.kind,
                   om_format_shape(3, p->shape).text, sqrtl(error / size));
    for (int axis = 0; axis < 3; axis++) {
        free(factors[axis]);
        free(spectra[axis]);
    }
    om_free(in.data);
    om_free(out.data);
}

/* Larger than a typical cache: fetched ahead, and streamed out with rows aligned and not. */
static void uncached_trial(check_rng *rng) {
    static const struct {
        om_fft_kind kind;
        bool single;
        int64_t shape[3];
        int axis_count, axes[3];
    } cases[] = {
        {OM_FFT_COMPLEX, true, {1, 1100, 1024}, 1, {1}},
        {OM_FFT_COMPLEX, false, {31, 90, 203}, 1, {1}},
        {OM_FFT_HALF_TO_REAL, true, {3, 714, 1001}, 1, {1}},
        {OM_FFT_HALF_TO_REAL, false, {1, 75, 14336}, 1, {1}},
        {OM_FFT_HALF_TO_REAL, false, {45, 100, 482}, 3, {0, 1, 2}},
        {OM_FFT_HALF_TO_REAL, false, {45, 250, 201}, 2, {0, 1}},
        {OM_FFT_REAL_TO_FULL, false, {1, 1000, 1071}, 2, {1, 2}},
        {OM_FFT_REAL_TO_FULL, true, {1, 1, 3 * 45927}, 1, {2}},
        {OM_FFT_COMPLEX, false, {1, 1, 513 * 511}, 1, {2}},
    };
    enum { CASES = sizeof cases / sizeof *cases };
    static unsigned turn; /* so that each case runs once on each instruction set */
    const unsigned i = turn++ % CASES;
    const bool inverse = check_between(rng, 0, 1);
    problem p = {.spec = {.kind = cases[i].kind,
                          .direction = inverse ? OM_FFT_INVERSE : OM_FFT_FORWARD,
                          .norm = inverse ? OM_FFT_NORM_FORWARD : OM_FFT_NORM_BACKWARD,
                          .axis_count = cases[i].axis_count},
                 .single = cases[i].single,
                 .rank = 3};
    memcpy(p.shape, cases[i].shape, sizeof cases[i].shape);
    memcpy(p.spec.axes, cases[i].axes, sizeof cases[i].axes);
    check_outer_product(rng, &p);
}

static void test_tensors_beyond_the_cache(void **state) {
    (void)state;
    check_trials(9, uncached_trial);
}

static void same_bits_trial(check_rng *rng) {
    problem p = draw_large_problem(rng);
    check_tensor in = new_side(rng, &p, false);
    fill(rng, &in.view);
    om_tensor out = describe(&p, true);
    const size_t bytes = (size_t)om_tensor_elements(&out) * om_dtype_size(out.dtype);
    char *first = om_alloc(bytes), *other = om_alloc(bytes + 64);
    for (int threads = 1; threads <= 5; threads += threads == 1 ? 1 : 3) {
        out.data = threads == 1 ? first : other + 8 * threads;
        check_ok(om_set_num_threads(threads));
        check_ok(om_fft(&out, &in.view, &p.spec));
        if (memcmp(first, out.data, bytes) != 0)
            check_fail("%d threads give other bits than one", threads);
    }
    om_free(first);
    om_free(other);
    check_tensor_free(&in);
}

static void test_same_bits_on_any_threads(void **state) {
    (void)state;
    check_trials(10, same_bits_trial);
}

static void spoiled_line_trial(check_rng *rng) {
    problem p = draw_problem(rng, 1);
    p.rank = 2;
    p.spec.axes[0] = 1;
    p.shape[0] = 33;
    p.shape[1] = check_between(rng, 2, 200);
    p.in_layout = CHECK_OUTPUT;
    check_tensor in = new_side(rng, &p, false), out = new_side(rng, &p, true);
    fill(rng, &in.view);
    const int64_t spoiled = check_between(rng, 0, 32);
    write_element(in.view.dtype, check_element(&in.view, spoiled * in.view.shape[1]), NAN);
    check_ok(om_fft(&out.view, &in.view, &p.spec));
    for (int64_t i = om_tensor_elements(&out.view) - 1; i >= 0; i--) {
        const bool is_nan =
            isnan(squared(read_element(out.view.dtype, check_element(&out.view, i))));
        if (is_nan != (i / out.view.shape[1] == spoiled))
            check_fail("element %ld is wrong after a NaN in line %ld", (long)i, (long)spoiled);
    }
    check_tensor_free(&in);
    check_tensor_free(&out);
}

static void test_a_nan_spoils_its_own_line_only(void **state) {
    (void)state;
    check_trials(30, spoiled_line_trial);
}

static om_tensor matrix_of(void *data, om_dtype dtype, int64_t rows, int64_t columns) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, data, dtype, 2, (int64_t[]){rows, columns}, NULL));
    return tensor;
}

static void test_half_to_real_leaves_its_input(void **state) {
    (void)state;
    double complex ones[12];
    double image[16];
    for (int i = 0; i < 12; i++)
        ones[i] = 1;
    const om_tensor in = matrix_of(ones, OM_COMPLEX128, 4, 3);
    const om_tensor out = matrix_of(image, OM_FLOAT64, 4, 4);
    check_ok(
        om_fft(&out, &in, &(om_fft_spec){OM_FFT_HALF_TO_REAL, OM_FFT_INVERSE, 0, 2, {0, 1}, 0}));
    for (int i = 0; i < 16; i++)
        assert_true(image[i] == (i == 0) && ones[i % 12] == 1);
}

enum { SHARED_LINES = 20, SHARED_LENGTH = 134, SHARED_COUNT = SHARED_LINES * SHARED_LENGTH };

typedef struct sharer {
    const om_fft_plan *plan;
    const float complex *in, *expected;
    bool agreed;
} sharer;

/* Also churns the cache, with more lengths than it holds. */
static void *run_shared(void *argument) {
    sharer *own = argument;
    float complex out[SHARED_COUNT];
    own->agreed = true;
    for (int round = 0; round < 80; round++) {
        om_tensor line;
        own->agreed &= om_fft_plan_run(own->plan, out, own->in) == OM_OK;
        for (int i = 0; i < SHARED_COUNT; i++)
            own->agreed &= out[i] == own->expected[i];
        own->agreed &= om_tensor_init(&line, out, OM_COMPLEX64, 1, &(int64_t){2000 + round % 40},
                                      NULL) == OM_OK &&
                       om_fft(&line, &line, &(om_fft_spec){.axis_count = 1}) == OM_OK;
        if (round == 50)
            om_fft_clear_cache();
    }
    return NULL;
}

static void test_threads_share_plans_and_the_cache(void **state) {
    (void)state;
    static float complex in[SHARED_COUNT], expected[SHARED_COUNT];
    const om_tensor source = matrix_of(in, OM_COMPLEX64, SHARED_LINES, SHARED_LENGTH);
    const om_tensor target = matrix_of(expected, OM_COMPLEX64, SHARED_LINES, SHARED_LENGTH);
    const om_fft_spec spec = {.axis_count = 2, .axes = {0, 1}};
    fill(&(check_rng){7}, &source);
    check_ok(om_fft(&target, &source, &spec));
    om_fft_plan *plan;
    check_ok(om_fft_plan_create(&plan, &target, &source, &spec));
    pthread_t threads[3];
    sharer sharers[3];
    for (int i = 0; i < 3; i++) {
        sharers[i] = (sharer){plan, in, expected, false};
        assert_int_equal(pthread_create(&threads[i], NULL, run_shared, &sharers[i]), 0);
    }
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    assert_true(sharers[0].agreed && sharers[1].agreed && sharers[2].agreed);
    check_error(om_fft_plan_run(plan, NULL, in), OM_ERROR_ARGUMENT, "null");
    check_error(om_fft_plan_run(plan, in + 1, in), OM_ERROR_OVERLAP, "overlaps");
    check_error(om_fft_plan_run(NULL, expected, in), OM_ERROR_ARGUMENT, "plan is null");
    om_fft_plan_destroy(plan);
    om_fft_plan_destroy(NULL);
}

static void test_empty_batches_and_empty_transforms(void **state) {
    (void)state;
    const om_fft_spec halve = {.kind = OM_FFT_REAL_TO_HALF, .axis_count = 1, .axes = {-1}};
    om_tensor in = matrix_of(NULL, OM_FLOAT32, 0, 10), out = matrix_of(NULL, OM_COMPLEX64, 0, 6);
    check_ok(om_fft(&out, &in, &halve));
    out = matrix_of(NULL, OM_COMPLEX64, 3, 0);
    check_error(om_fft(&out, &out, &(om_fft_spec){.axis_count = 1, .axes = {-1}}), OM_ERROR_SHAPE,
                "axis 1 is empty");
    out.rank = 0;
    check_error(om_fft(&out, &out, &(om_fft_spec){.axis_count = 1}), OM_ERROR_ARGUMENT, "rank 0");
}

static void test_the_usual_directions_undo_each_other(void **state) {
    (void)state;
    float signal[] = {2, -1, 4, 0}, bins[6], back[4];
    const om_tensor in = matrix_of(signal, OM_FLOAT32, 1, 4),
                    out = matrix_of(back, OM_FLOAT32, 1, 4);
    const om_tensor half = matrix_of(bins, OM_COMPLEX64, 1, 3);
    om_fft_spec spec = {.kind = OM_FFT_REAL_TO_HALF, .axis_count = 1, .axes = {1}};
    check_ok(om_fft(&half, &in, &spec));
    assert_true(bins[2] == -2 && bins[3] == 1);
    spec.kind = OM_FFT_HALF_TO_REAL;
    check_ok(om_fft(&out, &half, &spec));
    for (int k = 0; k < 4; k++)
        assert_true(fabsf(back[k] - signal[k]) < 1e-6F);
}

static void test_bad_arguments(void **state) {
    (void)state;
    float memory[64] = {0};
    const om_tensor in = matrix_of(memory, OM_COMPLEX64, 2, 3);
    om_tensor out = matrix_of(memory + 32, OM_COMPLEX64, 2, 3);
    const om_fft_spec rows = {.axis_count = 1, .axes = {1}};
    check_error(om_fft(&out, &in, NULL), OM_ERROR_ARGUMENT, "spec is null");
    check_error(om_fft(&out, NULL, &rows), OM_ERROR_ARGUMENT, "in is null");
    check_error(om_fft_plan_create(NULL, &out, &in, &rows), OM_ERROR_ARGUMENT, "plan is null");
    check_error(om_fft(&out, &in, &(om_fft_spec){.axis_count = 1, .max_threads = -1}),
                OM_ERROR_ARGUMENT, "max_threads");
    check_error(om_fft(&out, &in, &(om_fft_spec){0}), OM_ERROR_ARGUMENT, "0 axes");
    check_error(om_fft(&out, &in, &(om_fft_spec){.axis_count = 33}), OM_ERROR_ARGUMENT, "33 axes");
    check_error(om_fft(&out, &in, &(om_fft_spec){.axis_count = 1, .axes = {2}}), OM_ERROR_ARGUMENT,
                "axis 2");
    check_error(om_fft(&out, &in, &(om_fft_spec){.axis_count = 2, .axes = {1, -1}}),
                OM_ERROR_ARGUMENT, "axis 1 is listed twice");
    check_error(om_fft(&out, &in, &(om_fft_spec){.norm = (om_fft_norm)3, .axis_count = 1}),
                OM_ERROR_ARGUMENT, "unknown");
    om_fft_spec halve = {.kind = OM_FFT_REAL_TO_HALF, .axis_count = 1, .axes = {1}};
    check_error(om_fft(&out, &in, &halve), OM_ERROR_DTYPE, "float32 or float64");
    const om_tensor reals = matrix_of(memory, OM_FLOAT32, 2, 3);
    check_error(om_fft(&out, &reals, &halve), OM_ERROR_SHAPE, "(2, 2)");
    halve.kind = OM_FFT_HALF_TO_REAL;
    check_error(om_fft(&reals, &out, &halve), OM_ERROR_SHAPE, "in has shape");
    halve.kind = OM_FFT_REAL_TO_FULL;
    check_error(om_fft(&in, &reals, &halve), OM_ERROR_OVERLAP, "overlaps");
    out.dtype = OM_COMPLEX128;
    check_error(om_fft(&out, &in, &rows), OM_ERROR_DTYPE, "must hold complex64");
    out = in;
    out.strides[0] = 1;
    out.strides[1] = 2;
    check_error(om_fft(&out, &in, &rows), OM_ERROR_OVERLAP, "overlaps");
    out.strides[0] = 0;
    check_error(om_fft(&out, &in, &rows), OM_ERROR_OVERLAP, "itself");
    out = matrix_of(NULL, OM_COMPLEX64, 1, (int64_t)1 << 55);
    om_fft_plan *plan;
    check_error(om_fft_plan_create(&plan, &out, &out, &rows), OM_ERROR_MEMORY, "length");
    assert_null(plan);
    out.shape[1] = INT64_MAX;
    check_error(om_fft_plan_create(&plan, &out, &out, &rows), OM_ERROR_SHAPE, "addressed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_small_tensors),
        cmocka_unit_test(test_long_lines),
        cmocka_unit_test(test_high_ranks),
        cmocka_unit_test(test_large_tensors),
        cmocka_unit_test(test_tensors_beyond_the_cache),
        cmocka_unit_test(test_every_length),
        cmocka_unit_test(test_large_prime),
        cmocka_unit_test(test_same_bits_on_any_threads),
        cmocka_unit_test(test_a_nan_spoils_its_own_line_only),
        cmocka_unit_test(test_half_to_real_leaves_its_input),
        cmocka_unit_test(test_threads_share_plans_and_the_cache),
        cmocka_unit_test(test_empty_batches_and_empty_transforms),
        cmocka_unit_test(test_the_usual_directions_undo_each_other),
        cmocka_unit_test(test_bad_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
