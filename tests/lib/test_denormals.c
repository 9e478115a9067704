/* A subnormal float16 is a normal float32, so it counts even if the caller flushes denormals, as
 * after PyTorch's set_flush_denormal. */
#include <math.h>
#include <opmark/opmark.h>

#include "checker.h"

enum { CODES = 1 << 16 };

static void flush_denormals(bool on) {
#ifdef __x86_64__
    const unsigned flags = 0x8040; /* flush to zero, and denormals are zero */
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~flags) | (on ? flags : 0));
#else
    (void)on;
    skip();
#endif
}

static double value_of(unsigned code) {
    const int exponent = code >> 10 & 31, mantissa = code & 1023;
    const double size = exponent == 31  ? (mantissa ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(mantissa, -24)
                                        : ldexp(1024 + mantissa, exponent - 25);
    return code & 0x8000 ? -size : size;
}

/* Checks the result of a call that should leave each code's value as it is. */
static void check_values(const char *call, const om_tensor *out) {
    for (unsigned code = 0; code < CODES; code++) {
        const double found = check_read(out->dtype, check_element(out, code));
        const double wanted = value_of(code);
        if (found != wanted && !(isnan(found) && isnan(wanted)))
            check_fail("%s turns the float16 %a into %a", call, wanted, found);
    }
}

static void trial(check_rng *rng) {
    (void)rng;
    static uint16_t codes[CODES], halves[CODES], code_of_one = 0x3c00;
    static float floats[CODES];
    for (unsigned code = 0; code < CODES; code++)
        codes[code] = (uint16_t)code;
    const int64_t shape[] = {1, CODES};
    om_tensor x, one, narrow, wide;
    check_ok(om_tensor_init(&x, codes, OM_FLOAT16, 2, shape, NULL));
    check_ok(om_tensor_init(&one, &code_of_one, OM_FLOAT16, 2, (int64_t[]){1, 1}, NULL));
    check_ok(om_tensor_init(&narrow, halves, OM_FLOAT16, 2, shape, NULL));
    check_ok(om_tensor_init(&wide, floats, OM_FLOAT32, 2, shape, NULL));

    check_ok(om_cumsum(&wide, &x, 0, 0));
    check_values("cumsum", &wide);
    check_ok(om_matmul(&narrow, &one, &x, NULL, NULL));
    check_values("matmul", &narrow);
    check_ok(om_max_pool2d(&narrow, NULL, &x, &(om_pool2d_options){.kernel_size = {1, 1}}));
    check_values("max_pool2d", &narrow);
}

static void float16_keeps_its_values_when_denormals_are_flushed(void **state) {
    (void)state;
    flush_denormals(true);
    check_trials(4, trial);
    flush_denormals(false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(float16_keeps_its_values_when_denormals_are_flushed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
