/* What test_random_math.c checks of extreme words in float32, for float64. */
#include "checker.h"

#define OM_ISA_SUFFIX baseline
#define REAL_BITS 64
#include "random/kernels/variates.h"

static void test_extreme_words(void **state) {
    (void)state;
    for (int shift = 0; shift < 64; shift++) {
        const uint64_t low = (1ULL << shift) - 1;
        const vu64 words = {low, ~low};
        const vf64 logs = log_of_fraction(words);
        const normal_pair pair = box_muller(logs, words);
        for (int lane = 0; lane < LANES64; lane++) {
            const long double exact = logl((words[lane] >> 11 | 1) * 0x1p-53L);
            assert_true(fabsl(logs[lane] / exact - 1) < 5e-16);
            assert_true(fabsl(hypotl(pair.x[lane], pair.y[lane]) / sqrtl(-2 * exact) - 1) < 1e-15);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_extreme_words)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
