#include "twins.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/dtype.h"
#include "core/tensor.h"

static om_dtype part_of(om_dtype dtype) {
    return dtype == OM_COMPLEX64 ? OM_FLOAT32 : dtype == OM_COMPLEX128 ? OM_FLOAT64 : dtype;
}

twin twin_new(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape, check_layout layout) {
    twin self = {.host = check_tensor_new(rng, dtype, rank, shape, layout)};
    om_extent extent;
    check_ok(om_check_input(&self.host.view, "a twin", &extent));
    self.start =
        (char *)(extent.elements ? extent.low & ~(uintptr_t)63 : (uintptr_t)self.host.view.data);
    self.bytes = extent.elements ? extent.high - (uintptr_t)self.start : 0;
    self.before = malloc(self.bytes + 1);
    check_ok(om_cuda_alloc(0, self.bytes, &self.memory));
    self.gpu = self.host.view;
    self.gpu.device.kind = OM_DEVICE_CUDA;
    self.gpu.data = (char *)self.memory + ((char *)self.host.view.data - self.start);
    twin_upload(&self);
    return self;
}

twin twin_aligned(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape) {
    for (;;) {
        twin self = twin_new(rng, dtype, rank, shape, CHECK_DENSE);
        if ((uintptr_t)self.gpu.data % 16 == 0)
            return self;
        twin_check(&self, 0, 0);
    }
}

void twin_upload(twin *self) {
    if (self->bytes == 0)
        return;
    memcpy(self->before, self->start, self->bytes);
    check_ok(om_cuda_copy(0, self->memory, self->start, self->bytes));
}

void twin_fill(twin *self, check_rng *rng, double low, double high) {
    const om_tensor *view = &self->host.view;
    const om_dtype part = part_of(view->dtype);
    for (int64_t k = om_tensor_elements(view); k-- > 0;) {
        char *element = check_element(view, k);
        for (size_t at = 0; at < om_dtype_size(view->dtype); at += om_dtype_size(part)) {
            const double value = low + (high - low) * check_uniform(rng);
            check_write(part, element + at, om_dtype_is_float(part) ? value : floor(value));
        }
    }
    twin_upload(self);
}

static bool are_near(om_dtype dtype, const char *got, const char *expected, double tolerance,
                     double scale) {
    const om_dtype part = part_of(dtype);
    if (memcmp(got, expected, om_dtype_size(dtype)) == 0)
        return true;
    for (size_t at = 0; at < om_dtype_size(dtype); at += om_dtype_size(part)) {
        const double a = check_read(part, got + at), b = check_read(part, expected + at);
        if (tolerance == 0 ||
            !(a == b || fabs(a - b) <= tolerance * (scale + fabs(b)) || (isnan(a) && isnan(b))))
            return false;
    }
    return true;
}

static int64_t count_differences(twin *self, double tolerance, double scale, int64_t *first) {
    const om_tensor *view = &self->host.view;
    const size_t size = om_dtype_size(view->dtype);
    char *got = malloc(self->bytes + 1);
    check_ok(om_cuda_copy(0, got, self->memory, self->bytes));
    int64_t differing = 0;
    for (int64_t k = om_tensor_elements(view); k-- > 0;) {
        const char *expected = check_element(view, k);
        if (!are_near(view->dtype, got + (expected - self->start), expected, tolerance, scale))
            differing++, *first = k;
        memcpy(self->before + (expected - self->start), got + (expected - self->start), size);
    }
    if (memcmp(got, self->before, self->bytes) != 0)
        check_fail("the GPU wrote between the elements of a tensor");
    free(got);
    free(self->before);
    check_ok(om_cuda_free(0, self->memory));
    check_tensor_free(&self->host);
    return differing;
}

int64_t twin_count_differences(twin *self, double tolerance, double scale) {
    return count_differences(self, tolerance, scale, &(int64_t){0});
}

void twin_check(twin *self, double tolerance, double scale) {
    const om_tensor view = self->host.view;
    int64_t first = 0;
    const int64_t differing = count_differences(self, tolerance, scale, &first);
    if (differing)
        check_fail("%lld elements differ, from number %lld, in %s of shape %s and strides %s",
                   (long long)differing, (long long)first, om_dtype_name(view.dtype),
                   om_format_shape(view.rank, view.shape).text,
                   om_format_shape(view.rank, view.strides).text);
}

static void (*trial_in_hand)(check_rng *rng);

static void run_on_baseline(check_rng *rng) {
    om_isa isa;
    check_ok(om_get_isa(&isa));
    if (isa == OM_ISA_BASELINE)
        trial_in_hand(rng);
}

void twin_trials(int count, void (*trial)(check_rng *rng)) {
    trial_in_hand = trial;
    check_trials(count, run_on_baseline);
}

int main(int argc, char **argv) {
    const struct CMUnitTest *groups[] = {device_tests, move_tests, sum_tests, random_tests,
                                         float_tests};
    int devices, failed = 0;
    if (om_cuda_device_count(&devices) != OM_OK) {
        fprintf(stderr, "%s\n", om_last_error());
        return 2;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    for (size_t group = 0; group < sizeof groups / sizeof *groups; group++) {
        size_t count = 0;
        while (groups[group][count].name)
            count++;
        failed += _cmocka_run_group_tests("gpu", groups[group], count, NULL, NULL);
    }
    return failed != 0;
}
