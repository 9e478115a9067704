/* Features, caches and the tuning table. The linker sends fopen and dlopen to the wrappers here. */
#include "checker.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/features.h"
#include "cpu/tuning.h"

static const char *hidden_file = "";
static bool library_is_missing;
static int libraries_opened;

__typeof__(fopen) __real_fopen, __wrap_fopen;
__typeof__(dlopen) __real_dlopen, __wrap_dlopen;

FILE *__wrap_fopen(const char *path, const char *mode) {
    return __real_fopen(strcmp(path, hidden_file) == 0 ? "/dev/null" : path, mode);
}

void *__wrap_dlopen(const char *name, int flags) {
    libraries_opened++;
    return __real_dlopen(library_is_missing ? "libcpuinfo-missing.so" : name, flags);
}

static void expect_defaults(om_cpu cpu) {
    assert_int_equal(cpu.uarch, OM_UARCH_UNKNOWN);
    assert_int_equal(cpu.caches.last, 16 << 20);
}

static void cpuinfo_is_not_started_where_it_would_print_an_error(void **state) {
    (void)state;
    const char *const files[] = {"/proc/cpuinfo", "/sys/devices/system/cpu/present"};
    libraries_opened = 0;
    for (int k = 0; k < 2; k++) {
        hidden_file = files[k];
        expect_defaults(om_identify_cpu());
    }
    hidden_file = "";
    assert_int_equal(libraries_opened, 0);
}

static void without_cpuinfo_the_defaults_are_used(void **state) {
    (void)state;
    library_is_missing = true;
    expect_defaults(om_identify_cpu());
    library_is_missing = false;
    assert_null(dlerror());
}

static void cpuinfo_stays_hidden_from_other_libraries(void **state) {
    (void)state;
    om_identify_cpu();
    assert_null(dlsym(RTLD_DEFAULT, "cpuinfo_isa"));
}

#if defined(__x86_64__)

/* The first line of a file that starts with `key`, or an empty string. */
static const char *line_of(const char *path, const char *key) {
    static char line[8192];
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    if (file)
        fclose(file);
    line[found ? strcspn(line, "\n") : 0] = '\0';
    return line;
}

static bool linux_lists(const char *flags) {
    char listed[8200], flag[32], word[36];
    snprintf(listed, sizeof listed, "%s ", line_of("/proc/cpuinfo", "flags"));
    for (int used; sscanf(flags, "%31s%n", flag, &used) == 1; flags += used) {
        snprintf(word, sizeof word, " %s ", flag);
        if (!strstr(listed, word))
            return false;
    }
    return true;
}

static void features_and_caches_agree_with_linux(void **state) {
    (void)state;
    assert_int_equal(om_cpu_has(OM_CPU_X86_64_V3),
                     linux_lists("avx2 fma f16c bmi1 bmi2 abm movbe"));
    assert_int_equal(om_cpu_has(OM_CPU_X86_64_V4),
                     linux_lists("avx512f avx512bw avx512cd avx512dq avx512vl"));
    assert_int_equal(om_cpu_has(OM_CPU_AVX512_VNNI), linux_lists("avx512_vnni"));
    assert_false(om_cpu_has(OM_CPU_X86_64_V3 | OM_CPU_NEON));
    /* The last level, because it is the same for all the cores of a hybrid CPU. */
    const long kibibytes =
        strtol(line_of("/sys/devices/system/cpu/cpu0/cache/index3/size", ""), NULL, 10);
    if (kibibytes > 0)
        assert_int_equal(om_cache_sizes()->last, kibibytes * 1024);
}

#else

static void features_and_caches_agree_with_linux(void **state) {
    (void)state;
    assert_false(om_cpu_has(OM_CPU_X86_64_V3));
    assert_true(om_cache_sizes()->l1 >= 8 << 10 && om_cache_sizes()->last >= om_cache_sizes()->l2);
}

#endif

static void every_row_of_the_table_is_complete(void **state) {
    (void)state;
    for (om_uarch uarch = 0; uarch < OM_UARCH_COUNT; uarch++) {
        assert_non_null(om_uarch_name(uarch));
        const om_tuning row = om_tuning_for((om_cpu){.uarch = uarch});
        for (int rule = 0; rule < OM_STREAM_RULES; rule++)
            assert_true(row.stream[rule].of_all > 0);
        for (int rule = 0; rule < OM_GRAIN_RULES; rule++)
            assert_true(row.grain[rule] > 0);
        assert_true(row.l1_ways > 0 && row.l1_sets <= 256 && __builtin_popcount(row.l1_sets) == 1);
        assert_true(row.narrowest_strip_bytes.streamed > 0);
    }
}

static void thresholds_follow_the_last_cache(void **state) {
    (void)state;
    const om_caches own = *om_cache_sizes();
    om_tuning tuning = *om_get_tuning();
    tuning.stream[OM_STREAM_TRANSPOSE] = (om_cache_share){.of_all = 0.5, .of_first_16_mib = 0.75};
    const int mebibytes[][2] = {{8, 6}, {20, 12}, {64, 32}};
    for (int k = 0; k < 3; k++) {
        tuning.caches.last = mebibytes[k][0] << 20;
        om_override_tuning(&tuning);
        assert_int_equal(om_stream_threshold(OM_STREAM_TRANSPOSE), mebibytes[k][1] << 20);
    }
    om_override_tuning(NULL);
    assert_memory_equal(om_cache_sizes(), &own, sizeof own);
}

/* The other programs pass over an instruction set that cannot run here. These tests show that. */
static void expect_to_be_tested(om_isa isa) {
    if (!om_isa_supported(isa)) {
        print_message("The %s kernels are NOT TESTED: this CPU or this build lacks them.\n",
                      om_isa_name(isa));
        skip();
    }
    check_ok(om_set_isa(isa));
}

static void the_avx2_kernels_can_run_here(void **state) {
    (void)state;
    expect_to_be_tested(OM_ISA_AVX2);
}

static void the_avx512_kernels_can_run_here(void **state) {
    (void)state;
    expect_to_be_tested(OM_ISA_AVX512);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpuinfo_is_not_started_where_it_would_print_an_error),
        cmocka_unit_test(without_cpuinfo_the_defaults_are_used),
        cmocka_unit_test(cpuinfo_stays_hidden_from_other_libraries),
        cmocka_unit_test(features_and_caches_agree_with_linux),
        cmocka_unit_test(every_row_of_the_table_is_complete),
        cmocka_unit_test(thresholds_follow_the_last_cache),
        cmocka_unit_test(the_avx2_kernels_can_run_here),
        cmocka_unit_test(the_avx512_kernels_can_run_here),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
