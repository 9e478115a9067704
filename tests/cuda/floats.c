/* Grids, bilinear sampling and Fourier transforms. */
#include <float.h>
#include <math.h>

#include "twins.h"

static twin filled(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape, double reach) {
    twin self =
        twin_new(rng, dtype, rank, shape, check_between(rng, 0, 1) ? CHECK_DENSE : CHECK_INPUT);
    twin_fill(&self, rng, -reach, reach);
    return self;
}

static twin output(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape) {
    return twin_new(rng, dtype, rank, shape, check_between(rng, 0, 1) ? CHECK_DENSE : CHECK_OUTPUT);
}

static void grid_trial(check_rng *rng) {
    const om_dtype dtype = check_between(rng, 0, 1) ? OM_FLOAT32 : OM_FLOAT64;
    const int64_t images = check_between(rng, 0, 3), height = check_between(rng, 0, 90),
                  width = check_between(rng, 0, 90);
    const bool align = check_between(rng, 0, 1), warp_align = align && height != 1 && width != 1;
    const int64_t points[] = {images, height, width, 2}, planes[] = {images, 2, height, width},
                  matrices[] = {images, 2, 3};
    twin theta = filled(rng, dtype, 3, matrices, 1), flow = filled(rng, dtype, 4, planes, 3),
         grad = filled(rng, dtype, 4, points, 1);
    twin affine = output(rng, dtype, 4, points), warp = output(rng, dtype, 4, points);
    twin grad_theta = output(rng, dtype, 3, matrices), grad_flow = output(rng, dtype, 4, planes);
    for (int gpu = 0; gpu < 2; gpu++) {
        check_ok(om_affine_grid(ON(gpu, theta), ON(gpu, affine), align));
        check_ok(om_affine_grid_backward(ON(gpu, grad), ON(gpu, grad_theta), align));
        check_ok(om_warp_grid(ON(gpu, flow), ON(gpu, warp), warp_align));
        check_ok(om_warp_grid_backward(ON(gpu, grad), ON(gpu, grad_flow), warp_align));
    }
    twin *all[] = {&grad_theta, &affine, &warp, &grad_flow, &theta, &flow, &grad};
    for (int k = 0; k < 7; k++)
        twin_check(all[k], dtype == OM_FLOAT32 ? 1e-6 : 1e-14, k ? 1 : (double)(height * width));
}

static void grids_agree(void **state) {
    (void)state;
    twin_trials(40, grid_trial);
}

static void sampling_trial(check_rng *rng) {
    static const double special[] = {NAN, 0, 1, -1, INFINITY, 0.5, 3e38, -3e38, -1, 1};
    const om_dtype dtype = check_between(rng, 0, 1) ? OM_FLOAT32 : OM_FLOAT64;
    const om_padding padding = (om_padding)check_between(rng, 0, 2);
    const bool align = check_between(rng, 0, 1);
    const int64_t images = check_between(rng, 0, 3), channels = check_between(rng, 0, 6),
                  rows = check_between(rng, 0, 20), columns = check_between(rng, 1, 20);
    const int64_t planes[] = {images, channels, check_between(rng, 1, 12),
                              check_between(rng, 1, 12)};
    const int64_t points[] = {images, rows, columns, 2},
                  samples[] = {images, channels, rows, columns};
    twin x = filled(rng, dtype, 4, planes, 1), grid = filled(rng, dtype, 4, points, 2.5),
         grad = filled(rng, dtype, 4, samples, 1);
    for (int64_t k = 0; k < 10 && k < om_tensor_elements(&grid.gpu); k++)
        check_write(dtype, check_element(&grid.host.view, k), special[k]);
    twin_upload(&grid);
    twin out = output(rng, dtype, 4, samples), grad_x = output(rng, dtype, 4, planes),
         grad_grid = output(rng, dtype, 4, points);
    const int64_t wanted = check_between(rng, 1, 3);
    for (int gpu = 0; gpu < 2; gpu++) {
        check_ok(om_bilinear_sample(ON(gpu, x), ON(gpu, grid), ON(gpu, out), padding, align));
        check_ok(om_bilinear_sample_backward(
            ON(gpu, grad), ON(gpu, x), ON(gpu, grid), wanted & 1 ? ON(gpu, grad_x) : NULL,
            wanted & 2 ? ON(gpu, grad_grid) : NULL, padding, align));
    }
    twin *all[] = {&out, &grad_x, &grad_grid, &x, &grid, &grad};
    for (int k = 0; k < 6; k++)
        twin_check(all[k], dtype == OM_FLOAT32 ? 1e-5 : 1e-13, k == 1 || k == 2 ? 20 : 1);
}

static void sampling_agrees(void **state) {
    (void)state;
    twin_trials(200, sampling_trial);
}

static void fft_trial(check_rng *rng) {
    const int rank = (int)check_between(rng, 1, 5);
    const bool single = check_between(rng, 0, 1);
    om_fft_spec spec = {(om_fft_kind)check_between(rng, 0, 3),
                        (om_fft_direction)check_between(rng, 0, 2),
                        (om_fft_norm)check_between(rng, 0, 2),
                        (int)check_between(rng, 1, rank),
                        {0},
                        0};
    check_permutation(rng, rank, spec.axes);
    int64_t full[OM_MAX_RANK], half[OM_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        full[axis] = half[axis] = check_between(rng, 1, rank > 3 ? 4 : 9);
    half[spec.axes[spec.axis_count - 1]] = full[spec.axes[spec.axis_count - 1]] / 2 + 1;
    const om_dtype real = single ? OM_FLOAT32 : OM_FLOAT64,
                   complex = single ? OM_COMPLEX64 : OM_COMPLEX128;
    const bool from_half = spec.kind == OM_FFT_HALF_TO_REAL;
    twin in = filled(rng, spec.kind == OM_FFT_COMPLEX || from_half ? complex : real, rank,
                     from_half ? half : full, 1);
    twin out = output(rng, from_half ? real : complex, rank,
                      spec.kind == OM_FFT_REAL_TO_HALF ? half : full);
    for (int gpu = 0; gpu < 2; gpu++) {
        check_ok(om_fft(ON(gpu, out), ON(gpu, in), &spec));
        if (spec.kind == OM_FFT_COMPLEX && spec.norm == OM_FFT_NORM_ORTHO)
            check_ok(om_fft(ON(gpu, out), ON(gpu, out), &spec));
    }
    twin_check(&out, single ? 2e-6 : 1e-14, 30);
    twin_check(&in, 0, 0);
}

static void transforms_agree(void **state) {
    (void)state;
    twin_trials(200, fft_trial);
    om_fft_clear_cache();
}

/* Four kinds of values: so huge that the results nearly overflow, so tiny that dividing them first
 * would lose digits, and near the library's limits for tiny and for huge, so that some transforms
 * of the batch fall on either side. */
static void range_trial(check_rng *rng) {
    enum { SIDE = 40, POINTS = SIDE * SIDE };
    const bool single = check_between(rng, 0, 1);
    const int values = (int)check_between(rng, 0, 3), batch = (int)check_between(rng, 0, 1);
    const bool divides = values == 1 || values == 2 || check_between(rng, 0, 1);
    const om_fft_spec spec = {(om_fft_kind)check_between(rng, 0, 3),
                              OM_FFT_INVERSE,
                              divides ? OM_FFT_NORM_BACKWARD : OM_FFT_NORM_FORWARD,
                              2,
                              {!batch, 2},
                              0};
    int64_t full[3] = {SIDE, SIDE, SIDE}, half[3] = {SIDE, SIDE, SIDE / 2 + 1};
    full[batch] = half[batch] = 4;
    const double least = single ? FLT_MIN : DBL_MIN, epsilon = single ? FLT_EPSILON : DBL_EPSILON;
    const double most = single ? FLT_MAX : DBL_MAX, just_above = 1 + 0.4 / POINTS;
    const double reaches[] = {most / 4 / (divides ? 1 : SIDE), least * SIDE / 4,
                              least * 0x1p40 * POINTS * just_above,
                              most / 0x1p80 * (divides ? POINTS : 1) * just_above};
    const double reach = reaches[values];
    const om_dtype real = single ? OM_FLOAT32 : OM_FLOAT64,
                   complex = single ? OM_COMPLEX64 : OM_COMPLEX128;
    const bool from_half = spec.kind == OM_FFT_HALF_TO_REAL;
    const bool in_place = spec.kind == OM_FFT_COMPLEX && check_between(rng, 0, 1);
    twin in = filled(rng, spec.kind == OM_FFT_COMPLEX || from_half ? complex : real, 3,
                     from_half ? half : full, reach);
    twin out =
        output(rng, from_half ? real : complex, 3, spec.kind == OM_FFT_REAL_TO_HALF ? half : full);
    if (in_place)
        twin_fill(&out, rng, -reach, reach);
    for (int gpu = 0; gpu < 2; gpu++)
        check_ok(om_fft(ON(gpu, out), in_place ? ON(gpu, out) : ON(gpu, in), &spec));
    twin_check(&out, 16 * epsilon, divides ? reach / SIDE : reach * SIDE);
    twin_check(&in, 0, 0);
}

static void transforms_keep_to_the_range(void **state) {
    (void)state;
    twin_trials(32, range_trial);
    om_fft_clear_cache();
}

const struct CMUnitTest float_tests[] = {cmocka_unit_test(grids_agree),
                                         cmocka_unit_test(sampling_agrees),
                                         cmocka_unit_test(transforms_agree),
                                         cmocka_unit_test(transforms_keep_to_the_range),
                                         {0}};
