/* Control groups' limits, read from made-up trees of files. */
#include "checker.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/cgroup.h"

static char root[32];

static int make_root(void **state) {
    (void)state;
    snprintf(root, sizeof root, "/tmp/opmark-cgroup-XXXXXX");
    return mkdtemp(root) ? 0 : -1;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(void **state) {
    (void)state;
    return nftw(root, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void without_groups_there_is_no_limit(void **state) {
    (void)state;
    assert_int_equal(om_cgroup_cpus(root), INT64_MAX);
    put("proc/self/cgroup", "garbage\n0::/a\n");
    put("proc/self/mountinfo", "1 - cgroup2 \n\n1 2 0:1 / /cg rw - cgroup2 none rw\n");
    put("cg/a/cpu.max", "100000\n");
    put("cg/a/memory.max", "");
    assert_int_equal(om_cgroup_cpus(root), INT64_MAX);
    assert_int_equal(om_cgroup_memory(root), INT64_MAX);
}

static void version_2_gives_the_least_of_nested_groups(void **state) {
    (void)state;
    put("proc/self/cgroup", "0::/slurm/job:7/task\n");
    put("proc/self/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda rw\n"
                               "30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    put("cg/slurm/job:7/task/cpu.max", "max 100000\n");
    put("cg/slurm/job:7/task/memory.max", "max\n");
    assert_int_equal(om_cgroup_cpus(root), INT64_MAX);
    assert_int_equal(om_cgroup_memory(root), INT64_MAX);

    put("cg/slurm/cpu.max", "800000 100000\n");
    put("cg/slurm/job:7/cpu.max", "175000 50000\n");
    assert_int_equal(om_cgroup_cpus(root), 3);
    put("cg/cpu.max", "20000 100000\n");
    assert_int_equal(om_cgroup_cpus(root), 1);

    put("cg/slurm/job:7/memory.max", "8000\n");
    put("cg/slurm/job:7/memory.current", "3000\n");
    put("cg/slurm/job:7/memory.stat", "anon 900\ninactive_file 1500\nactive_file 500\n");
    assert_int_equal(om_cgroup_memory(root), 7000);
    put("cg/slurm/memory.max", "90000\n");
    put("cg/slurm/memory.current", "85000\n"); /* other jobs */
    assert_int_equal(om_cgroup_memory(root), 5000);
    put("cg/slurm/job:7/task/memory.high", "4000\n");
    assert_int_equal(om_cgroup_memory(root), 4000);
    put("cg/slurm/job:7/task/memory.current", "4100\n");
    assert_int_equal(om_cgroup_memory(root), 0);
}

static void version_1_has_a_tree_for_each_controller(void **state) {
    (void)state;
    put("proc/self/cgroup", "5:cpuset:/other\n4:memory:/job/step\n3:cpuacct,cpu:/a/b\n0::/\n");
    put("proc/self/mountinfo", "1 0 0:1 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpuacct,cpu\n"
                               "2 0 0:2 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
                               "3 0 0:3 / /cg/memory rw - cgroup cgroup rw,memory\n"
                               "4 0 0:4 / /cg/unified rw - cgroup2 cgroup2 rw\n");
    put("cg/cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1\n");
    put("cg/cpu,cpuacct/a/b/cpu.cfs_period_us", "100000\n");
    put("cg/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(om_cgroup_cpus(root), INT64_MAX);
    assert_int_equal(om_cgroup_memory(root), INT64_MAX);

    put("cg/cpu,cpuacct/a/cpu.cfs_quota_us", "400000\n");
    put("cg/cpu,cpuacct/a/cpu.cfs_period_us", "100000\n");
    assert_int_equal(om_cgroup_cpus(root), 4);
    put("cg/memory/job/memory.limit_in_bytes", "8000\n");
    put("cg/memory/job/memory.usage_in_bytes", "3000\n");
    put("cg/memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 2000\n");
    assert_int_equal(om_cgroup_memory(root), 7000);
    put("cg/memory/memory.stat", "hierarchical_memory_limit 6000\n");
    assert_int_equal(om_cgroup_memory(root), 6000);
}

static void a_container_mounts_only_its_own_group(void **state) {
    (void)state;
    put("proc/self/cgroup", "0::/pods/a\\x2db/inner\n");
    put("proc/self/mountinfo", "1 0 0:1 /pods/a\\134x2db /my\\040groups ro - cgroup2 none rw\n"
                               "2 0 0:1 /pod /another ro - cgroup2 none rw\n");
    put("cpu.max", "100000 100000\n"); /* above the mount point, so no group's */
    put("my groups/cpu.max", "600000 100000\n");
    assert_int_equal(om_cgroup_cpus(root), 6);
    put("my groups/inner/cpu.max", "200000 100000\n");
    assert_int_equal(om_cgroup_cpus(root), 2);
}

#define ON_A_TREE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_A_TREE(without_groups_there_is_no_limit),
        ON_A_TREE(version_2_gives_the_least_of_nested_groups),
        ON_A_TREE(version_1_has_a_tree_for_each_controller),
        ON_A_TREE(a_container_mounts_only_its_own_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
