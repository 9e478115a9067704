#include "checker.h"

#include <math.h>
#include <opmark/scan.h>
#include <stdlib.h>
#include <string.h>

#include "core/dtype.h"
#include "cpu/caches.h"
#include "forced_methods.h"

typedef struct scan_case {
    om_dtype in, out;
    int rank, axis;
    int64_t shape[5];
    unsigned flags;
    bool dense, in_place;
} scan_case;

typedef enum values {
    EXACT,   /* every order of addition gives the same float64 sums */
    EXTREME, /* as EXACT, with some infinities, NaNs and values that overflow */
    INEXACT,
    ORDINARY,   /* uniform, so that most groups pass the exactness test */
    CANCELLING, /* as EXACT, with large terms that later ones take away again */
} values;

static int64_t size_of(om_dtype dtype) {
    return (int64_t)om_dtype_size(dtype);
}

static void pick_dtypes(check_rng *rng, scan_case *c) {
    static const om_dtype common[][2] = {{OM_FLOAT16, OM_FLOAT16}, {OM_BFLOAT16, OM_BFLOAT16},
                                         {OM_FLOAT32, OM_FLOAT32}, {OM_FLOAT64, OM_FLOAT64},
                                         {OM_BOOL, OM_INT64},      {OM_INT32, OM_INT64},
                                         {OM_UINT32, OM_UINT32},   {OM_INT64, OM_INT64}};
    const int64_t choice = check_between(rng, 0, 11);
    if (choice < 8) {
        c->in = common[choice][0];
        c->out = common[choice][1];
        return;
    }
    c->in = (om_dtype)check_between(rng, OM_BOOL, OM_FLOAT64);
    c->out =
        (om_dtype)check_between(rng, om_dtype_is_float(c->in) ? OM_FLOAT16 : OM_INT8, OM_FLOAT64);
}

static scan_case pick_options(check_rng *rng) {
    scan_case c = {.flags = (unsigned)check_between(rng, 0, 3)};
    c.dense = check_between(rng, 0, 1);
    pick_dtypes(rng, &c);
    c.in_place = c.in == c.out && check_between(rng, 0, 3) == 0;
    return c;
}

static scan_case pick_case(check_rng *rng, int64_t max_elements) {
    scan_case c = pick_options(rng);
    c.rank = (int)check_between(rng, 1, 4);
    c.axis = (int)check_between(rng, 0, c.rank - 1);
    check_shape(rng, c.rank, max_elements, c.shape);
    return c;
}

/* Lines long and few enough to be cut into segments. */
static scan_case pick_long_case(check_rng *rng) {
    static const int64_t widths[] = {1, 1, 1, 2, 3, 4, 8, 21, 64};
    scan_case c = pick_options(rng);
    c.rank = 3;
    c.axis = 1;
    c.shape[0] = check_between(rng, 0, 3) ? 1 : 2;
    c.shape[2] = widths[check_between(rng, 0, 8)];
    c.shape[1] = check_between(rng, 132000, 150000) / c.shape[2];
    return c;
}

/* One line of both tensors, in scan order. */
typedef struct line {
    char *in, *out;
    int64_t length, in_step, out_step;
} line;

static line line_at(const om_tensor *out, const om_tensor *in, const scan_case *c, int64_t index) {
    om_tensor in_heads = *in, out_heads = *out;
    in_heads.shape[c->axis] = out_heads.shape[c->axis] = 1;
    line l = {check_element(&in_heads, index), check_element(&out_heads, index), c->shape[c->axis],
              in->strides[c->axis] * size_of(in->dtype),
              out->strides[c->axis] * size_of(out->dtype)};
    if (c->flags & OM_SCAN_REVERSE) {
        l.in += (l.length - 1) * l.in_step;
        l.out += (l.length - 1) * l.out_step;
        l.in_step = -l.in_step;
        l.out_step = -l.out_step;
    }
    return l;
}

static int64_t line_count(const om_tensor *tensor, const scan_case *c) {
    return om_tensor_elements(tensor) / c->shape[c->axis];
}

static double draw_value(check_rng *rng, const scan_case *c, values kind) {
    static const double extremes[] = {0x1p1023, -0x1p1023, 0x1p1023, -0x1p1023,
                                      INFINITY, -INFINITY, NAN};
    if (c->in == OM_BOOL)
        return (double)check_between(rng, 0, 1);
    if (om_dtype_is_integer(c->in))
        return (double)check_between(rng, 0, 127);
    if (kind == ORDINARY)
        return check_uniform(rng) - 0.5;
    if (kind == INEXACT)
        return (check_uniform(rng) - 0.5) * (double)(1LL << check_between(rng, 0, 40)) * 0x1p-32;
    if (kind == EXTREME && check_between(rng, 0, c->shape[c->axis] / 5 + 3) == 0)
        return extremes[check_between(rng, 0, 6)];
    return (double)check_between(rng, -1000, 1000) / 64;
}

/* A few pairs of one size, side by side or far apart. */
static void plant_pairs(check_rng *rng, line l, om_dtype dtype) {
    const double large = ldexp(1 + check_uniform(rng), (int)check_between(rng, 30, 126));
    for (int64_t pairs = check_between(rng, 0, 3); pairs > 0; pairs--) {
        const int64_t first = check_between(rng, 0, l.length - 1);
        const int64_t gap = check_between(rng, 1, 1LL << check_between(rng, 0, 17));
        check_write(dtype, l.in + first * l.in_step, large);
        if (first + gap < l.length)
            check_write(dtype, l.in + (first + gap) * l.in_step, -large);
    }
}

/* Integers that are summed as integers keep their random bits. */
static void fill(check_rng *rng, const om_tensor *in, const scan_case *c, values kind) {
    if (c->in != OM_BOOL && om_dtype_is_integer(c->in) && om_dtype_is_integer(c->out))
        return;
    for (int64_t index = 0; index < line_count(in, c); index++) {
        const line l = line_at(in, in, c, index);
        for (int64_t k = 0; k < l.length; k++) {
            char *element = l.in + k * l.in_step;
            check_write(c->in, element, draw_value(rng, c, kind));
            if (c->in == OM_BOOL && *element) /* any byte but 0 is true */
                *element = (char)check_between(rng, 1, 255);
        }
        if (kind == CANCELLING && check_between(rng, 0, 3 + line_count(in, c) / 8) < 4)
            plant_pairs(rng, l, c->in);
    }
}

static double read_real(om_dtype dtype, const void *element) {
    return dtype == OM_BOOL ? *(const char *)element != 0 : check_read(dtype, element);
}

static uint64_t read_integer(om_dtype dtype, const void *element) {
    return size_of(dtype) == 8 ? *(const uint64_t *)element
                               : (uint64_t)(int64_t)read_real(dtype, element);
}

/* The reference: one addition after another. */
static void expect_line(line l, const scan_case *c, int64_t index) {
    double real = 0;
    uint64_t integer = 0;
    for (int64_t k = 0; k < l.length; k++) {
        const char *got = l.out + k * l.out_step;
        const int64_t term = c->flags & OM_SCAN_EXCLUSIVE ? k - 1 : k;
        _Alignas(8) char expected[8];
        if (om_dtype_is_float(c->out)) {
            real += term < 0 ? 0 : read_real(c->in, l.in + term * l.in_step);
            check_write(c->out, expected, real);
        } else {
            integer += term < 0 ? 0 : read_integer(c->in, l.in + term * l.in_step);
            memcpy(expected, &integer, sizeof integer);
        }
        if (isnan(real) ? !isnan(check_read(c->out, got))
                        : memcmp(got, expected, om_dtype_size(c->out)) != 0)
            check_fail("%s to %s, flags %u: element %ld of %ld in line %ld is %.17g, not %.17g",
                       om_dtype_name(c->in), om_dtype_name(c->out), c->flags, (long)k,
                       (long)l.length, (long)index, check_read(c->out, got),
                       check_read(c->out, expected));
    }
}

static void check_case(check_rng *rng, scan_case c, values kind) {
    const check_layout in_layout = c.in_place ? CHECK_OUTPUT : CHECK_INPUT;
    check_tensor in =
        check_tensor_new(rng, c.in, c.rank, c.shape, c.dense ? CHECK_DENSE : in_layout);
    fill(rng, &in.view, &c, kind);
    om_tensor source = in.view;
    unsigned char *saved = NULL;
    check_tensor out = in;
    if (c.in_place) {
        saved = memcpy(test_malloc(in.bytes), in.memory, in.bytes);
        source.data = saved + ((unsigned char *)in.view.data - in.memory);
    } else {
        out = check_tensor_new(rng, c.out, c.rank, c.shape, c.dense ? CHECK_DENSE : CHECK_OUTPUT);
        check_tensor_protect(&in);
    }
    const bool ran = check_ran(
        om_cumsum(&out.view, &in.view, c.axis - (int)check_between(rng, 0, 1) * c.rank, c.flags));
    for (int64_t index = 0; ran && index < line_count(&source, &c); index++)
        expect_line(line_at(&out.view, &source, &c, index), &c, index);
    check_tensor_free(&in);
    if (c.in_place)
        test_free(saved);
    else
        check_tensor_free(&out);
}

static void small_trial(check_rng *rng) {
    check_case(rng, pick_case(rng, 3000), EXACT);
}

static void test_small_tensors(void **state) {
    (void)state;
    check_trials(1500, small_trial);
}

static void large_trial(check_rng *rng) {
    check_case(rng, pick_case(rng, 150000), EXACT);
}

static void test_large_tensors(void **state) {
    (void)state;
    check_trials(60, large_trial);
}

static void long_trial(check_rng *rng) {
    check_case(rng, pick_long_case(rng), EXACT);
}

static void test_long_lines(void **state) {
    (void)state;
    check_trials(30, long_trial);
}

/* Sums must overflow, and stay infinite, just where adding in order makes them. */
static void extreme_trial(check_rng *rng) {
    scan_case c = check_between(rng, 0, 14) ? pick_case(rng, 3000) : pick_long_case(rng);
    c.in = c.out = check_between(rng, 0, 2) ? OM_FLOAT64
                                            : (om_dtype)check_between(rng, OM_FLOAT16, OM_FLOAT32);
    check_case(rng, c, EXTREME);
}

static void test_overflow_and_non_finite_values(void **state) {
    (void)state;
    check_trials(300, extreme_trial);
}

static void in_order_trial(check_rng *rng) {
    scan_case c = check_between(rng, 0, 9) ? pick_case(rng, 10000) : pick_long_case(rng);
    c.in = c.in_place || check_between(rng, 0, 2) ? OM_FLOAT64 : OM_FLOAT32;
    c.out = OM_FLOAT64;
    check_case(rng, c, INEXACT);
}

static void test_float64_is_added_in_order(void **state) {
    (void)state;
    check_trials(120, in_order_trial);
}

/* Lines that lie end to end, on either side of a step, of the longest batched line and of a
 * group. */
static scan_case pick_rows(check_rng *rng) {
    scan_case c = pick_options(rng);
    c.dense = true;
    c.rank = 3;
    c.axis = 1;
    c.shape[2] = check_between(rng, 0, 2) ? 1 : 2 * check_between(rng, 1, 2);
    c.shape[1] = check_between(rng, 2, 4 << check_between(rng, 0, 9));
    c.shape[0] = 1 + check_between(rng, 0, 12000) / (c.shape[1] * c.shape[2]);
    return c;
}

static scan_case pick_narrow_floats(check_rng *rng) {
    const int64_t choice = check_between(rng, 0, 11);
    scan_case c = choice == 0  ? pick_long_case(rng)
                  : choice < 4 ? pick_case(rng, 5000)
                               : pick_rows(rng);
    c.dense |= choice == 0;
    c.in = c.out = check_between(rng, 0, 2) ? OM_FLOAT32 : OM_BFLOAT16;
    return c;
}

static void cancelling_trial(check_rng *rng) {
    check_case(rng, pick_narrow_floats(rng), CANCELLING);
}

static void test_large_terms_cancel_as_in_order(void **state) {
    (void)state;
    check_trials(240, cancelling_trial);
}

/* The widest span of exponents that a group adds exactly, and the next few. Many large terms
 * make the sum as large as it can be, and the negative ones after them expose its last bits. */
static void span_trial(check_rng *rng) {
    enum { LENGTH = 1024 };
    const int small = (int)check_between(rng, -149, 60), span = (int)check_between(rng, 17, 25);
    float x[LENGTH], sums[LENGTH];
    for (int k = 0; k < LENGTH; k++)
        x[k] = ldexpf(k < LENGTH / 2 ? 1.99f : -1.99f, small + span);
    for (int k = 0; k < 8; k++) {
        const int64_t at = check_between(rng, 0, LENGTH / 2 - 1);
        x[at] = ldexpf(1 + (float)check_uniform(rng), small);
        x[at + LENGTH / 2] = 0;
    }
    om_tensor in, out;
    check_ok(om_tensor_init(&in, x, OM_FLOAT32, 1, (int64_t[]){LENGTH}, NULL));
    check_ok(om_tensor_init(&out, sums, OM_FLOAT32, 1, (int64_t[]){LENGTH}, NULL));
    check_ok(om_cumsum(&out, &in, 0, 0));
    const scan_case c = {.in = OM_FLOAT32, .out = OM_FLOAT32, .rank = 1, .shape = {LENGTH}};
    expect_line(line_at(&out, &in, &c, 0), &c, 0);
}

static void test_short_lines_match_adding_in_order(void **state) {
    (void)state;
    check_trials(600, span_trial);
}

/* Keeps returning the sum to a tie between two float32 values, where float64's last bit decides. */
static void fill_with_ties(check_rng *rng, line l) {
    for (int64_t k = 0, terms = 0; k < l.length; k++) {
        double term = 0;
        if (k < 2)
            term = k == 0 ? 16 : 0x1p-20;
        else if (check_between(rng, 0, 3) == 0)
            term = terms++ % 2 ? 0x1p-26 + (double)check_between(rng, -1, 1) * 0x1p-49
                               : 0x1p-19 - 0x1p-26;
        check_write(OM_FLOAT32, l.in + k * l.in_step, term);
    }
}

static void monotone_trial(check_rng *rng) {
    scan_case c = pick_narrow_floats(rng);
    check_tensor in = check_tensor_new(rng, OM_FLOAT32, c.rank, c.shape, CHECK_DENSE);
    check_tensor out = check_tensor_new(rng, OM_FLOAT32, c.rank, c.shape, CHECK_DENSE);
    for (int64_t index = 0; index < line_count(&in.view, &c); index++)
        fill_with_ties(rng, line_at(&in.view, &in.view, &c, index));
    check_ok(om_cumsum(&out.view, &in.view, c.axis, c.flags));
    for (int64_t index = 0; index < line_count(&in.view, &c); index++) {
        const line l = line_at(&out.view, &in.view, &c, index);
        for (int64_t k = 1; k < l.length; k++) {
            const int64_t added = c.flags & OM_SCAN_EXCLUSIVE ? k - 1 : k;
            const double term = check_read(OM_FLOAT32, l.in + added * l.in_step);
            const double rise = check_read(OM_FLOAT32, l.out + k * l.out_step) -
                                check_read(OM_FLOAT32, l.out + (k - 1) * l.out_step);
            if (rise < 0 || (term == 0 && rise != 0))
                check_fail("sum %ld of line %ld moves by %g over %g", (long)k, (long)index, rise,
                           term);
        }
    }
    check_tensor_free(&in);
    check_tensor_free(&out);
}

static void test_sums_never_fall_and_stay_put_over_zeros(void **state) {
    (void)state;
    check_trials(120, monotone_trial);
}

/* Against the baseline kernels on one thread, writing to another address. */
static void repeatable_trial(check_rng *rng) {
    scan_case c = check_between(rng, 0, 1) ? pick_case(rng, 100000) : pick_long_case(rng);
    c.in = check_between(rng, 0, 3) ? OM_FLOAT32 : OM_FLOAT64;
    c.out = check_between(rng, 0, 3) ? c.in : OM_FLOAT64;
    check_tensor in =
        check_tensor_new(rng, c.in, c.rank, c.shape, c.dense ? CHECK_DENSE : CHECK_INPUT);
    check_tensor first = check_tensor_new(rng, c.out, c.rank, c.shape, CHECK_DENSE);
    check_tensor second = check_tensor_new(rng, c.out, c.rank, c.shape, CHECK_DENSE);
    fill(rng, &in.view, &c, check_between(rng, 0, 2) ? ORDINARY : INEXACT);
    const double large = ldexp(1, (int)check_between(rng, 24, 34));
    /* Large terms that cancel bring float64's rounding errors up to where float32 shows them. */
    for (int64_t index = 0; c.shape[c.axis] > 8 && index < line_count(&in.view, &c); index++) {
        const line l = line_at(&in.view, &in.view, &c, index);
        check_write(c.in, l.in + l.in_step, large);
        check_write(c.in, l.in + l.length / 2 * l.in_step, -large);
    }
    om_isa isa;
    check_ok(om_get_isa(&isa));
    const int threads = om_get_num_threads();
    check_ok(om_cumsum(&first.view, &in.view, c.axis, c.flags));
    check_ok(om_set_isa(OM_ISA_BASELINE));
    check_ok(om_set_num_threads(1));
    check_ok(om_cumsum(&second.view, &in.view, c.axis, c.flags));
    check_ok(om_set_isa(isa));
    check_ok(om_set_num_threads(threads));
    if (memcmp(first.view.data, second.view.data, om_tensor_elements(&in.view) * size_of(c.out)) !=
        0)
        check_fail("the bits differ from the baseline's on one thread");
    check_tensor_free(&in);
    check_tensor_free(&first);
    check_tensor_free(&second);
}

static void test_same_bits_everywhere(void **state) {
    (void)state;
    check_trials(45, repeatable_trial);
}

/* As many channels as a strip has, or a number on either side of a rule for streaming. */
static void wide_trial(check_rng *rng) {
    static const int64_t widths[] = {256, 300, 512, 516, 1001, 1040, 8192, 8209};
    scan_case c = pick_options(rng);
    c.dense = true;
    c.rank = 2;
    c.shape[1] = widths[check_between(rng, 0, 7)];
    c.shape[0] = check_between(rng, 9000, 45000) / c.shape[1];
    check_case(rng, c, EXACT);
}

static void test_wide_columns(void **state) {
    (void)state;
    check_trials(45, wide_trial);
}

/* Each way of splitting a part of an octet, alone and after whole ones. */
static void narrow_trial(check_rng *rng) {
    scan_case c = pick_options(rng);
    c.rank = 2;
    c.shape[0] = check_between(rng, 1, 700);
    c.shape[1] = check_between(rng, 3, 17);
    check_case(rng, c, EXACT);
}

static void test_narrow_columns(void **state) {
    (void)state;
    check_trials(150, narrow_trial);
}

/* Many short dims, so that lines are bundled, and one that can outgrow a bundle or its tile. */
static void bundled_trial(check_rng *rng) {
    scan_case c = pick_options(rng);
    c.dense = check_between(rng, 0, 4) == 0;
    c.rank = (int)check_between(rng, 3, 5);
    c.axis = (int)check_between(rng, 0, c.rank - 1);
    int64_t elements = 1;
    for (int k = 0; k < c.rank; k++)
        elements *= c.shape[k] = check_between(rng, 2, 5);
    const int64_t most = check_between(rng, 0, 9) ? 6000 : 80000;
    c.shape[check_between(rng, 0, c.rank - 1)] *= check_between(rng, 1, most / elements);
    check_case(rng, c, EXACT);
}

static void test_bundled_lines(void **state) {
    (void)state;
    check_trials(150, bundled_trial);
}

/* With a last cache of no size, modest tensors are streamed. */
static void test_streaming_stores(void **state) {
    (void)state;
    om_caches none = *om_cache_sizes();
    none.last = 0;
    const om_caches real = check_use_caches(none);
    check_trials(90, large_trial);
    check_trials(15, long_trial);
    check_trials(90, wide_trial);
    check_trials(90, cancelling_trial);
    check_use_caches(real);
}

static void rows_trial(check_rng *rng) {
    check_case(rng, pick_rows(rng), EXACT);
}

/* Lines of two or three segments, which would not be cut unless that is forced. */
static void few_segments_trial(check_rng *rng) {
    scan_case c = pick_long_case(rng);
    c.dense = true;
    c.in = c.out = check_between(rng, 0, 1) ? OM_FLOAT32 : OM_INT32;
    c.shape[1] /= check_between(rng, 2, 3);
    check_case(rng, c, EXACT);
}

static void test_forced_methods(void **state) {
    (void)state;
    static const char *const general[] = {"bundles", "converted", "across"};
    for (int k = 0; k < 3; k++)
        check_forced(general[k], 1, 120, small_trial);
    check_forced("along", 0.5, 60, rows_trial);
    check_forced("segments", 0.3, 120, small_trial);
    check_forced("segments", 1, 10, few_segments_trial);
    check_forced("streamed", 0.1, 200, small_trial);
}

static void expect_method(om_dtype from, int64_t rows, int64_t columns, int axis,
                          const char *name) {
    check_rng rng = {1};
    const int64_t shape[] = {rows, columns};
    check_tensor in = check_tensor_new(&rng, from, 2, shape, CHECK_DENSE);
    check_tensor out = check_tensor_new(&rng, OM_INT64, 2, shape, CHECK_DENSE);
    check_ok(om_cumsum(&out.view, &in.view, axis, 0));
    assert_string_equal(om_last_method(), name);
    check_tensor_free(&in);
    check_tensor_free(&out);
}

static void test_calls_name_their_method(void **state) {
    (void)state;
    check_ok(om_set_num_threads(2));
    expect_method(OM_INT64, 30, 40, 1, "along");
    expect_method(OM_INT64, 30, 40, 0, "across");
    expect_method(OM_INT16, 30, 40, 0, "across+converted");
    expect_method(OM_INT64, 1, 40, 0, "copy");
    expect_method(OM_INT16, 1, 140000, 1, "along+converted+segments");
    expect_method(OM_INT64, 0, 40, 0, "empty");
}

static om_tensor vector_of(void *data, om_dtype dtype, int64_t length) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, data, dtype, 1, &length, NULL));
    return tensor;
}

static void test_complex_numbers(void **state) {
    (void)state;
    float z[] = {1, -1, 2, -2, 4, 8};
    double wide[6];
    const om_tensor in = vector_of(z, OM_COMPLEX64, 3), out = vector_of(wide, OM_COMPLEX128, 3);
    check_ok(om_cumsum(&out, &in, 0, OM_SCAN_REVERSE));
    assert_memory_equal(wide, ((double[]){7, 5, 6, 6, 4, 8}), sizeof wide);
    check_ok(om_cumsum(&in, &in, 0, 0));
    assert_memory_equal(z, ((float[]){1, -1, 3, -3, 7, 5}), sizeof z);
}

static void test_empty_and_0d_tensors(void **state) {
    (void)state;
    om_tensor in, out;
    check_ok(om_tensor_init(&in, NULL, OM_FLOAT32, 3, (int64_t[]){3, 0, 4}, NULL));
    for (int axis = 0; axis < 3; axis++)
        check_ok(om_cumsum(&in, &in, axis, OM_SCAN_REVERSE));
    float value = 5, sum = -1;
    check_ok(om_tensor_init(&in, &value, OM_FLOAT32, 0, NULL, NULL));
    check_ok(om_tensor_init(&out, &sum, OM_FLOAT32, 0, NULL, NULL));
    check_ok(om_cumsum(&out, &in, 0, 0));
    assert_true(sum == 5);
    check_ok(om_cumsum(&out, &in, -1, OM_SCAN_EXCLUSIVE));
    assert_true(sum == 0);
    check_error(om_cumsum(&out, &in, 1, 0), OM_ERROR_ARGUMENT, "axis 1");
}

static void test_plans(void **state) {
    (void)state;
    const om_tensor in = vector_of(NULL, OM_INT8, 3), out = vector_of(NULL, OM_INT64, 3);
    om_cumsum_plan *plan;
    check_ok(om_cumsum_plan_create(&plan, &out, &in, 0, 0));
    int64_t sums[3];
    check_ok(om_cumsum_plan_run(plan, sums, (int8_t[]){100, 100, 100}));
    assert_memory_equal(sums, ((int64_t[]){100, 200, 300}), sizeof sums);
    check_ok(om_cumsum_plan_run(plan, sums, (int8_t[]){-1, -2, -3}));
    assert_memory_equal(sums, ((int64_t[]){-1, -3, -6}), sizeof sums);
    check_error(om_cumsum_plan_run(plan, sums, NULL), OM_ERROR_ARGUMENT, "null");
    check_error(om_cumsum_plan_run(plan, sums, sums), OM_ERROR_OVERLAP, "out overlaps the input");
    om_cumsum_plan_destroy(plan);
    check_error(om_cumsum_plan_create(&plan, &out, &in, 1, 0), OM_ERROR_ARGUMENT, "axis 1");
    assert_null(plan);
    check_error(om_cumsum_plan_run(plan, sums, sums), OM_ERROR_ARGUMENT, "plan is null");
    check_error(om_cumsum_plan_create(NULL, &out, &in, 0, 0), OM_ERROR_ARGUMENT, "plan is null");
    om_cumsum_plan_destroy(NULL);
}

static void test_bad_arguments(void **state) {
    (void)state;
    float memory[16] = {0};
    const om_tensor in = vector_of(memory, OM_FLOAT32, 4);
    om_tensor out = vector_of(memory + 8, OM_FLOAT32, 4);
    check_error(om_cumsum(NULL, &in, 0, 0), OM_ERROR_ARGUMENT, "out is null");
    check_error(om_cumsum(&out, NULL, 0, 0), OM_ERROR_ARGUMENT, "the input is null");
    check_error(om_cumsum(&out, &in, -2, 0), OM_ERROR_ARGUMENT, "axis -2");
    check_error(om_cumsum(&out, &in, 0, 4), OM_ERROR_ARGUMENT, "flags");
    out.strides[0] = 0;
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_OVERLAP, "itself");
    out = vector_of(memory + 8, OM_FLOAT32, 3);
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_SHAPE, "(4)");
    out = vector_of(memory + 8, OM_INT32, 4);
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_DTYPE, "float32 into int32");
    out = vector_of(memory + 8, OM_COMPLEX64, 4);
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_DTYPE, "float32 into complex64");
    out = vector_of(memory + 8, OM_BOOL, 4);
    check_error(om_cumsum(&out, &out, 0, 0), OM_ERROR_DTYPE, "bool");
    out = vector_of(memory + 1, OM_FLOAT32, 4);
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_OVERLAP, "out overlaps the input");
    out = vector_of(memory, OM_FLOAT32, 4);
    out.strides[0] = 2;
    check_error(om_cumsum(&out, &in, 0, 0), OM_ERROR_OVERLAP, "out overlaps the input");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_small_tensors),
        cmocka_unit_test(test_large_tensors),
        cmocka_unit_test(test_long_lines),
        cmocka_unit_test(test_overflow_and_non_finite_values),
        cmocka_unit_test(test_float64_is_added_in_order),
        cmocka_unit_test(test_large_terms_cancel_as_in_order),
        cmocka_unit_test(test_short_lines_match_adding_in_order),
        cmocka_unit_test(test_sums_never_fall_and_stay_put_over_zeros),
        cmocka_unit_test(test_same_bits_everywhere),
        cmocka_unit_test(test_wide_columns),
        cmocka_unit_test(test_narrow_columns),
        cmocka_unit_test(test_bundled_lines),
        cmocka_unit_test(test_streaming_stores),
        cmocka_unit_test_teardown(test_forced_methods, stop_forcing),
        cmocka_unit_test(test_calls_name_their_method),
        cmocka_unit_test(test_complex_numbers),
        cmocka_unit_test(test_empty_and_0d_tensors),
        cmocka_unit_test(test_plans),
        cmocka_unit_test(test_bad_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
