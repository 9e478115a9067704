/* Transforms on several threads, with other caches, and called from several threads. */
#include <pthread.h>
#include <string.h>

#include "core/method.h"
#include "core/tensor.h"
#include "fft_problem.h"

static void same_bits_trial(check_rng *rng) {
    fft_problem p = fft_draw_large_problem(rng);
    check_tensor in = fft_new_side(rng, &p, false);
    fft_fill(rng, &in.view);
    om_tensor out = fft_describe(&p, true);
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

/* Small caches change the width of strips, the lines that are taken at once, and whether rows are
 * tiled. The tensor of 9 MiB is one for which the last of these is left to the caches. */
static void caches_trial(check_rng *rng) {
    static const int64_t shapes[][2] = {{7000, 162}, {90, 1200}, {300, 100}, {1, 48000}};
    fft_problem p = fft_draw_problem(rng, 2);
    memcpy(p.shape, shapes[check_between(rng, 0, 3)], sizeof *shapes);
    p.single = true;
    p.in_layout = CHECK_DENSE;
    check_tensor in = fft_new_side(rng, &p, false);
    float *values = in.view.data;
    for (int64_t i = om_tensor_elements(&in.view) * (int64_t)om_dtype_size(in.view.dtype) / 4 - 1;
         i >= 0; i--)
        values[i] = (float)check_uniform(rng);
    om_tensor out[2] = {fft_describe(&p, true), fft_describe(&p, true)};
    const size_t bytes = (size_t)om_tensor_elements(out) * om_dtype_size(out->dtype);
    for (int large = 0; large < 2; large++) {
        const om_caches before =
            check_use_caches(large ? (om_caches){128 << 10, 4 << 20, 256 << 20}
                                   : (om_caches){8 << 10, 64 << 10, 256 << 10});
        out[large].data = om_alloc(bytes);
        check_ok(om_fft(&out[large], &in.view, &p.spec));
        check_use_caches(before);
    }
    if (memcmp(out[0].data, out[1].data, bytes) != 0)
        check_fail("kind %d of %s depends on the caches", p.spec.kind,
                   om_format_shape(2, p.shape).text);
    om_free(out[0].data);
    om_free(out[1].data);
    check_tensor_free(&in);
}

static void test_same_bits_with_any_caches(void **state) {
    (void)state;
    check_trials(24, caches_trial);
}

/* Short rows in place are scaled only if they hold huge values. That must not change the row beside
 * them, whose tiny bins would lose digits. */
static void test_a_huge_row_does_not_change_its_neighbours(void **state) {
    (void)state;
    enum { LENGTH = 32, ROWS = 16 };
    float complex rows[2][ROWS][LENGTH] = {0};
    om_force_method("stockham");
    for (int huge = 0; huge < 2; huge++) {
        for (int row = 0; row < ROWS; row++)
            for (int j = 0; j < LENGTH; j++)
                rows[huge][row][j] = 1 + I * (0x1.234566p-125F * (float)(j + 1));
        rows[huge][0][0] = huge ? 3e38F : 1;
        const om_tensor x = fft_matrix(rows[huge], OM_COMPLEX64, ROWS, LENGTH);
        check_ok(om_fft(&x, &x, &(om_fft_spec){.axis_count = 1, .axes = {1}}));
    }
    om_force_method(NULL);
    assert_memory_equal(rows[0][1], rows[1][1], sizeof rows[0] - sizeof rows[0][0]);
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
    const om_tensor source = fft_matrix(in, OM_COMPLEX64, SHARED_LINES, SHARED_LENGTH);
    const om_tensor target = fft_matrix(expected, OM_COMPLEX64, SHARED_LINES, SHARED_LENGTH);
    const om_fft_spec spec = {.axis_count = 2, .axes = {0, 1}};
    fft_fill(&(check_rng){7}, &source);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_same_bits_on_any_threads),
        cmocka_unit_test(test_same_bits_with_any_caches),
        cmocka_unit_test(test_a_huge_row_does_not_change_its_neighbours),
        cmocka_unit_test(test_threads_share_plans_and_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
