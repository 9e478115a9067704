#include "checker.h"

#include <opmark/transpose.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/arith.h"
#include "core/method.h"
#include "core/tensor.h"
#include "transpose/api.h"
#include "transpose/plan.h"
#include "transpose/run.h"

static const om_dtype DTYPES[] = {OM_UINT8, OM_FLOAT16, OM_FLOAT32, OM_COMPLEX64, OM_COMPLEX128};

typedef struct problem {
    om_dtype dtype;
    int rank;
    int64_t shape[OM_MAX_RANK];
    int perm[OM_MAX_RANK];
    bool strided;
} problem;

static void expect_transposed(const om_tensor *out, const om_tensor *in, const int *perm) {
    const int64_t size = (int64_t)om_dtype_size(in->dtype), count = om_tensor_elements(out);
    int64_t index[OM_MAX_RANK] = {0}, from = 0, to = 0;
    for (int64_t position = 0; position < count; position++) {
        if (memcmp((char *)out->data + to * size, (char *)in->data + from * size, size) != 0)
            check_fail("element %lld of a %s result of shape %s is wrong", (long long)position,
                       om_dtype_name(in->dtype), om_format_shape(out->rank, out->shape).text);
        for (int k = out->rank - 1; k >= 0; k--) {
            const int64_t move = index[k] + 1 < out->shape[k] ? 1 : -index[k];
            index[k] += move;
            from += move * in->strides[perm[k]];
            to += move * out->strides[k];
            if (move == 1)
                break;
        }
    }
}

/* Plans for a machine with no cache, so that small tensors take the paths of huge ones. */
static void transpose_streaming(const om_tensor *out, const om_tensor *in, const int *perm) {
    const om_caches *now = om_cache_sizes();
    const om_caches before = check_use_caches((om_caches){.l1 = now->l1, .l2 = now->l2, .last = 0});
    check_ok(om_transpose(out, in, perm));
    check_use_caches(before);
}

/* Where the method does not apply, om_strided_copy falls back on the usual one. */
static void transpose_forced(check_rng *rng, const om_tensor *out, const om_tensor *in,
                             const int *perm) {
    static const char *const methods[] = {"splits",   "merges", "tiles",    "patterns",
                                          "elements", "cached", "streamed", "staged"};
    om_force_method(methods[check_between(rng, 0, sizeof methods / sizeof *methods - 1)]);
    const om_status status = om_strided_copy(out, in, perm);
    om_force_method(NULL);
    check_ok(status);
}

static om_schedule *schedule_of(om_copy_layout *layout, const om_tensor *out, const om_tensor *in,
                                const int *perm, const om_tactic *tactic) {
    om_isa isa;
    check_ok(om_get_isa(&isa));
    check_ok(om_transpose_layout(layout, out, in, perm));
    return om_schedule_copy(layout, isa, tactic);
}

/* Any mixture of wishes must work, and not only those that a plan tries today. */
static void transpose_by_any_tactic(check_rng *rng, const om_tensor *out, const om_tensor *in,
                                    const int *perm) {
    static const int sweeps[] = {0, 16, 32, 64, 128, 256};
    const uint64_t bits = check_bits(rng);
    const om_tactic tactic = {.store = check_between(rng, OM_STORE_CACHED, OM_STORE_STAGED),
                              .prefetch = check_between(rng, 0, OM_PREFETCH_NEAR),
                              .block_bytes = 4096 << check_between(rng, 0, 7),
                              .run_bytes = 64 << check_between(rng, 0, 6),
                              .sweep_bytes = sweeps[check_between(rng, 0, 5)],
                              .diagonal = (bits & 384) == 0,
                              .prefetches_output = bits & 512,
                              .rolls = bits & 1024,
                              .follows_output = bits & 1,
                              .packs = (bits & 6) == 0,
                              .other_kernel = (bits & 24) == 0,
                              .longer_runs = (bits & 96) == 0};
    if (om_tensor_elements(in) == 0)
        return;
    om_copy_layout layout;
    om_schedule *schedule = schedule_of(&layout, out, in, perm, &tactic);
    om_run_schedule(schedule, (char *)out->data + layout.out_start,
                    (const char *)in->data + layout.in_start);
    free(schedule);
}

static void check_problem(check_rng *rng, const problem *p) {
    int64_t shape[OM_MAX_RANK];
    for (int k = 0; k < p->rank; k++)
        shape[k] = p->shape[p->perm[k]];
    check_tensor in =
        check_tensor_new(rng, p->dtype, p->rank, p->shape, p->strided ? CHECK_INPUT : CHECK_DENSE);
    check_tensor out =
        check_tensor_new(rng, p->dtype, p->rank, shape, p->strided ? CHECK_OUTPUT : CHECK_DENSE);
    check_tensor_protect(&in);
    const int64_t way = check_between(rng, 0, 6);
    if (way == 0)
        transpose_forced(rng, &out.view, &in.view, p->perm);
    else if (way <= 2)
        check_ok(om_transpose(&out.view, &in.view, p->perm));
    else if (way <= 5)
        transpose_by_any_tactic(rng, &out.view, &in.view, p->perm);
    else
        transpose_streaming(&out.view, &in.view, p->perm);
    expect_transposed(&out.view, &in.view, p->perm);
    check_tensor_free(&in);
    check_tensor_free(&out);
}

static om_dtype any_dtype(check_rng *rng) {
    return DTYPES[check_between(rng, 0, 4)];
}

static void any_layout_trial(check_rng *rng) {
    problem p = {any_dtype(rng), (int)check_between(rng, 0, 6), .strided = check_bits(rng) & 1};
    check_shape(rng, p.rank, 20000, p.shape);
    check_permutation(rng, p.rank, p.perm);
    check_problem(rng, &p);
}

static void many_short_axes_trial(check_rng *rng) {
    problem p = {any_dtype(rng), (int)check_between(rng, 3, OM_MAX_RANK), .strided = false};
    const int64_t longest = check_between(rng, 2, 12);
    for (int64_t k = 0, room = 30000; k < p.rank; room /= p.shape[k++])
        p.shape[k] = om_min(check_between(rng, 1, longest), room);
    check_permutation(rng, p.rank, p.perm);
    check_problem(rng, &p);
}

static void every_channel_count_trial(check_rng *rng) {
    for (int type = 0; type < 5; type++) {
        for (int64_t channels = 2; channels <= OM_CACHE_LINE + 1; channels++) {
            const int64_t pixels = check_between(rng, 256 >> type, 1500 >> type);
            check_problem(rng,
                          &(problem){DTYPES[type], 3, {2, pixels, channels}, {0, 2, 1}, false});
            check_problem(rng,
                          &(problem){DTYPES[type], 3, {2, channels, pixels}, {0, 2, 1}, false});
        }
    }
}

/* Rows that fall into the same cache sets are packed first, or read across. */
static void aliased_rows_trial(check_rng *rng) {
    problem p = {any_dtype(rng), 3, {check_between(rng, 1, 2)}, {0, 2, 1}, false};
    const int64_t size = (int64_t)om_dtype_size(p.dtype);
    p.shape[1] = check_bits(rng) & 1 ? 4 * check_between(rng, 3, 16) : check_between(rng, 9, 140);
    p.shape[2] = 1024 * check_between(rng, 1, 4) / size + check_between(rng, 0, 3) / 3;
    check_problem(rng, &p);
}

static void unmoved_rows_trial(check_rng *rng) {
    const int64_t row = check_between(rng, 2, INT64_C(2) << check_between(rng, 1, 16));
    const int64_t height = check_between(rng, 1, om_min(100, 1 + 70000 / row));
    const int64_t width = check_between(rng, 1, om_min(100, 2 + 70000 / row / height));
    check_problem(rng, &(problem){OM_UINT8, 3, {height, width, row}, {1, 0, 2}, false});
}

/* Pixels of a few bytes, in images with several blocks or with only an edge. */
static void images_trial(check_rng *rng) {
    const int64_t most = check_bits(rng) % 4 ? 60 : 400;
    const int64_t height = check_between(rng, 18, most), width = check_between(rng, 18, most);
    check_problem(rng,
                  &(problem){OM_UINT8,
                             4,
                             {check_between(rng, 1, 2), height, width, check_between(rng, 3, 7)},
                             {0, 2, 1, 3},
                             false});
}

/* Rows that are a power of two apart in either tensor or in both, with or without edges. */
static void crowded_squares_trial(check_rng *rng) {
    problem p = {any_dtype(rng), 2, {0}, {1, 0}, false};
    const int64_t line = 64 / (int64_t)om_dtype_size(p.dtype), crowded = check_between(rng, 0, 1);
    p.shape[crowded] = 16 * line;
    p.shape[1 - crowded] =
        check_between(rng, 1, 6) * line + (check_bits(rng) & 1) * check_between(rng, 0, line);
    check_problem(rng, &p);
}

/* A few long rows of every second or third element, which become pixels. */
static void stepped_rows_trial(check_rng *rng) {
    const om_dtype dtype = DTYPES[check_between(rng, 0, 2)];
    const int64_t rows = check_between(rng, 2, 70), step = check_between(rng, 2, 4);
    const int64_t length = 17000 / rows + check_between(rng, 1, 200);
    check_tensor in =
        check_tensor_new(rng, dtype, 2, (int64_t[]){rows, length * step}, CHECK_DENSE);
    check_tensor out = check_tensor_new(rng, dtype, 2, (int64_t[]){length, rows}, CHECK_DENSE);
    om_tensor view = in.view;
    view.shape[1] = length;
    view.strides[1] = step;
    transpose_by_any_tactic(rng, &out.view, &view, NULL);
    expect_transposed(&out.view, &view, (int[]){1, 0});
    check_tensor_free(&in);
    check_tensor_free(&out);
}

/* A long axis beside a few very short ones, also stepped or reversed: patterns and batches. */
static void small_cells_trial(check_rng *rng) {
    problem p = {any_dtype(rng), (int)check_between(rng, 1, 4),
                 .strided = check_bits(rng) % 3 == 0};
    int64_t room = check_between(rng, 17000, 90000) / (int64_t)om_dtype_size(p.dtype);
    const int64_t long_axis = check_between(rng, 0, p.rank / 2);
    for (int k = 0; k < p.rank; k++) {
        p.shape[k] = k == long_axis ? 1 : check_between(rng, 2, 9);
        room /= p.shape[k];
    }
    p.shape[long_axis] = room;
    check_permutation(rng, p.rank, p.perm);
    check_problem(rng, &p);
}

/* Several blocks each way and several threads; half of them with rows of whole cache lines. */
static void large_trial(check_rng *rng) {
    problem p = {any_dtype(rng), (int)check_between(rng, 2, 3), .strided = false};
    const int64_t elements = 600000 / (int64_t)om_dtype_size(p.dtype);
    const int64_t multiple = check_bits(rng) & 1 ? 64 : 1;
    p.shape[0] = p.rank == 3 ? check_between(rng, 2, 5) : 1;
    const int64_t height = om_round_up(check_between(rng, 2, 1200), multiple);
    p.shape[p.rank - 1] = elements / p.shape[0] / height;
    p.shape[p.rank - 2] = height;
    check_permutation(rng, p.rank, p.perm);
    if (p.rank == 2)
        p.perm[0] = 1, p.perm[1] = 0;
    check_problem(rng, &p);
}

/* A few channels of every second or third element, in runs of pixels that packing can join. */
static void stepped_pixels_trial(check_rng *rng) {
    const om_dtype dtype = DTYPES[check_between(rng, 0, 2)];
    const int64_t channels = check_between(rng, 4, 8), step = check_between(rng, 1, 3);
    const int64_t run = check_between(rng, 2, 90), runs = 1 + 6000 / run;
    const int64_t padding = check_between(rng, 0, 1);
    const int perm[] = {2, 0, 1};
    check_tensor in = check_tensor_new(
        rng, dtype, 3, (int64_t[]){runs, run + padding, channels * step}, CHECK_DENSE);
    check_tensor out =
        check_tensor_new(rng, dtype, 3, (int64_t[]){channels, runs, run}, CHECK_DENSE);
    om_tensor view = in.view;
    view.shape[1] = run;
    view.shape[2] = channels;
    view.strides[2] = step;
    transpose_by_any_tactic(rng, &out.view, &view, perm);
    expect_transposed(&out.view, &view, perm);
    check_tensor_free(&in);
    check_tensor_free(&out);
}

/* Every call of a contest must write the whole result, whichever tactic has its turn. */
static void repeated_calls_trial(check_rng *rng) {
    const om_dtype dtype = any_dtype(rng);
    const int64_t size = (int64_t)om_dtype_size(dtype), rows = 16 * check_between(rng, 1, 40);
    const int64_t shape[] = {rows - check_between(rng, 0, 1), om_round_up(140000 / size / rows, 8)};
    check_tensor in = check_tensor_new(rng, dtype, 2, shape, CHECK_DENSE);
    check_tensor out =
        check_tensor_new(rng, dtype, 2, (int64_t[]){shape[1], shape[0]}, CHECK_DENSE);
    const size_t bytes = (size_t)(shape[0] * shape[1] * size);
    char *first = malloc(bytes);
    for (int call = 0; call < 30; call++) {
        memset(out.view.data, call, bytes);
        check_ok(om_transpose(&out.view, &in.view, NULL));
        if (call == 0) {
            expect_transposed(&out.view, &in.view, (int[]){1, 0});
            memcpy(first, out.view.data, bytes);
        }
        if (memcmp(first, out.view.data, bytes) != 0)
            check_fail("call %d, by %s, differs from the first", call, om_last_method());
    }
    free(first);
    check_tensor_free(&in);
    check_tensor_free(&out);
}

#define TRIALS(name, count)                \
    static void name(void **state) {       \
        (void)state;                       \
        check_trials(count, name##_trial); \
    }
TRIALS(any_layout, 1000)
TRIALS(many_short_axes, 200)
TRIALS(every_channel_count, 2)
TRIALS(small_cells, 400)
TRIALS(aliased_rows, 80)
TRIALS(unmoved_rows, 150)
TRIALS(large, 60)
TRIALS(images, 60)
TRIALS(crowded_squares, 60)
TRIALS(stepped_rows, 80)
TRIALS(stepped_pixels, 100)
TRIALS(repeated_calls, 12)

static om_tensor dense(void *data, int rank, const int64_t *shape) {
    om_tensor tensor;
    check_ok(om_tensor_init(&tensor, data, OM_INT32, rank, shape, NULL));
    return tensor;
}

static void permutations_are_checked(void **state) {
    (void)state;
    int32_t from[24], to[24];
    for (int k = 0; k < 24; k++)
        from[k] = k;
    const om_tensor in = dense(from, 3, (int64_t[]){2, 3, 4});
    om_tensor out = dense(to, 3, (int64_t[]){4, 2, 3});
    check_error(om_transpose(&out, &in, (int[]){0, 0, 1}), OM_ERROR_ARGUMENT, "axis 0 twice");
    check_error(om_transpose(&out, &in, (int[]){0, 2, -1}), OM_ERROR_ARGUMENT, "axis 2 twice");
    check_error(om_transpose(&out, &in, (int[]){0, 1, 3}), OM_ERROR_ARGUMENT, "out of range");
    check_ok(om_transpose(&out, &in, (int[]){-1, 0, 1}));
    expect_transposed(&out, &in, (int[]){2, 0, 1});
    check_error(om_transpose(&out, &in, NULL), OM_ERROR_SHAPE, "(4, 3, 2)");

    int64_t shape[3];
    check_ok(om_transpose_shape(shape, &in, NULL));
    out = dense(to, 3, shape);
    check_ok(om_transpose(&out, &in, NULL));
    expect_transposed(&out, &in, (int[]){2, 1, 0});
}

/* After a good call, so that a cached plan cannot excuse any check. */
static void bad_tensors_are_refused(void **state) {
    (void)state;
    int32_t data[18] = {0, 1, 2, 3, 4, 5, 6, 7, 8}, before[18];
    const om_tensor in = dense(data, 2, (int64_t[]){3, 3}), good = dense(data + 9, 2, in.shape);
    check_ok(om_transpose(&good, &in, NULL));
    memcpy(before, data, sizeof data);
    check_error(om_transpose(NULL, &in, NULL), OM_ERROR_ARGUMENT, "null");
    check_error(om_transpose(&good, NULL, NULL), OM_ERROR_ARGUMENT, "null");
    check_error(om_transpose(&in, &in, NULL), OM_ERROR_OVERLAP, "overlaps");
    om_tensor out = good;
    out.data = data + 8;
    check_error(om_transpose(&out, &in, NULL), OM_ERROR_OVERLAP, "overlaps");
    out.data = NULL;
    check_error(om_transpose(&out, &in, NULL), OM_ERROR_ARGUMENT, "null");
    out = good, out.strides[0] = 1;
    check_error(om_transpose(&out, &in, NULL), OM_ERROR_OVERLAP, "itself");
    out = good, out.dtype = OM_FLOAT32;
    check_error(om_transpose(&out, &in, NULL), OM_ERROR_DTYPE, "int32");
    out = good, out.device.kind = OM_DEVICE_CUDA;
    check_error(om_transpose(&out, &in, NULL), OM_ERROR_DEVICE, "CPU");
    assert_memory_equal(data, before, sizeof data);
}

static void cached_plans_tell_permutations_apart(void **state) {
    (void)state;
    static const int perms[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    int32_t from[125], to[125];
    for (int k = 0; k < 125; k++)
        from[k] = k;
    const om_tensor in = dense(from, 3, (int64_t[]){5, 5, 5}), out = dense(to, 3, in.shape);
    check_rng rng = {1};
    for (int call = 0; call < 100; call++) {
        const int *perm = perms[check_between(&rng, 0, 5)];
        check_ok(om_transpose(&out, &in, perm));
        expect_transposed(&out, &in, perm);
    }
}

enum { ROWS = 300, COLUMNS = 270, CALLERS = 3 };

typedef struct caller {
    const om_transpose_plan *plan;
    om_status status;
    int32_t from[ROWS * COLUMNS], to[ROWS * COLUMNS];
} caller;

static void *run_plan(void *argument) {
    caller *self = argument;
    for (int call = 0; call < 30 && self->status == OM_OK; call++) /* enough for a contest */
        self->status = om_transpose_plan_run(self->plan, self->to, self->from);
    return NULL;
}

static void one_plan_serves_many_threads(void **state) {
    (void)state;
    static caller callers[CALLERS];
    pthread_t threads[CALLERS];
    om_tensor in = dense(NULL, 2, (int64_t[]){ROWS, COLUMNS});
    om_tensor out = dense(NULL, 2, (int64_t[]){COLUMNS, ROWS});
    om_transpose_plan *plan;
    check_error(om_transpose_plan_create(&plan, &in, &in, NULL), OM_ERROR_SHAPE, "(270, 300)");
    check_error(om_transpose_plan_run(plan, NULL, NULL), OM_ERROR_ARGUMENT, "plan is null");
    check_ok(om_transpose_plan_create(&plan, &out, &in, NULL));
    for (int k = 0; k < CALLERS; k++) {
        callers[k].plan = plan;
        for (int element = 0; element < ROWS * COLUMNS; element++)
            callers[k].from[element] = element * CALLERS + k;
        assert_int_equal(pthread_create(&threads[k], NULL, run_plan, &callers[k]), 0);
    }
    for (int k = 0; k < CALLERS; k++) {
        pthread_join(threads[k], NULL);
        check_ok(callers[k].status);
        in.data = callers[k].from, out.data = callers[k].to;
        expect_transposed(&out, &in, (int[]){1, 0});
    }
    om_transpose_plan_destroy(plan);
}

static void methods_are_named_and_can_be_forced(void **state) {
    (void)state;
    static float from[64 * 64], to[64 * 64];
    om_tensor in, out;
    check_ok(om_tensor_init(&in, from, OM_FLOAT32, 2, (int64_t[]){64, 64}, NULL));
    check_ok(om_tensor_init(&out, to, OM_FLOAT32, 2, (int64_t[]){64, 64}, NULL));
    check_ok(om_transpose(&out, &in, NULL));
    assert_string_equal(om_last_method(), "tiles+cached");
    check_ok(om_strided_copy(&out, &in, (int[]){0, 1}));
    assert_string_equal(om_last_method(), "tiles+cached");
    check_ok(om_transpose(&out, &in, (int[]){0, 1}));
    assert_string_equal(om_last_method(), "runs+cached");

    om_force_method("elements");
    check_ok(om_transpose(&out, &in, NULL));
    assert_string_equal(om_last_method(), "elements+cached");
    om_force_method("staged");
    check_ok(om_transpose(&out, &in, NULL));
    assert_string_equal(om_last_method(), "tiles+staged");
    om_force_method("splits");
    check_error(om_transpose(&out, &in, NULL), OM_ERROR_ARGUMENT, "would use 'tiles+cached'");
    check_ok(om_strided_copy(&out, &in, NULL));
    om_force_method(NULL);
}

/* Returns whether any of many calls had a method whose name contains `part`. */
static bool comes_to_use(const om_tensor *out, const om_tensor *in, const char *part) {
    bool used = false;
    for (int call = 0; call < 2000 && !used; call++) {
        check_ok(om_transpose(out, in, NULL));
        used |= strstr(om_last_method(), part) != NULL;
    }
    return used;
}

static void a_plan_tries_other_methods_unless_one_is_forced(void **state) {
    (void)state;
    static int32_t from[64 * 1024], to[64 * 1024];
    const om_tensor in = dense(from, 2, (int64_t[]){64, 1024});
    const om_tensor out = dense(to, 2, (int64_t[]){1024, 64});
    check_ok(om_transpose(&out, &in, NULL));
    assert_string_equal(om_last_method(), "tiles+cached");
    assert_true(comes_to_use(&out, &in, "packed"));
    om_force_method("tiles");
    assert_false(comes_to_use(&out, &in, "packed"));
    om_force_method(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_layout),
        cmocka_unit_test(many_short_axes),
        cmocka_unit_test(every_channel_count),
        cmocka_unit_test(small_cells),
        cmocka_unit_test(aliased_rows),
        cmocka_unit_test(unmoved_rows),
        cmocka_unit_test(large),
        cmocka_unit_test(images),
        cmocka_unit_test(crowded_squares),
        cmocka_unit_test(stepped_rows),
        cmocka_unit_test(stepped_pixels),
        cmocka_unit_test(repeated_calls),
        cmocka_unit_test(permutations_are_checked),
        cmocka_unit_test(bad_tensors_are_refused),
        cmocka_unit_test(cached_plans_tell_permutations_apart),
        cmocka_unit_test(one_plan_serves_many_threads),
        cmocka_unit_test(methods_are_named_and_can_be_forced),
        cmocka_unit_test(a_plan_tries_other_methods_unless_one_is_forced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
