#include "process/machine.h"

#include <errno.h>
#include <hwloc.h>
#include <math.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "base/fault.h"
#include "base/system.h"
#include "base/text.h"
#include "base/ulimits.h"
#include "core/cgroup.h"
#include "core/system.h"

static hwloc_topology_t topology(void) {
    static hwloc_topology_t loaded;
    if (loaded)
        return loaded;
    setenv("HWLOC_PLUGINS_PATH", "", 0); /* its plug-ins load GPU and display drivers */
    if (hwloc_topology_init(&loaded) != 0 ||
        hwloc_topology_set_flags(loaded, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                             HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING) != 0 ||
        hwloc_topology_load(loaded) != 0) {
        notify("hwloc cannot read this machine's topology: %s", ulimits_explain(errno));
        exit(2);
    }
    return loaded;
}

static int core_depth(void) {
    return hwloc_get_type_or_below_depth(topology(), HWLOC_OBJ_CORE);
}

static int core_count(void) {
    return (int)hwloc_get_nbobjs_by_depth(topology(), core_depth());
}

int machine_cores(void) {
    static int cores;
    if (!cores)
        cores = (int)fmin(core_count(), (double)om_cgroup_cpus(""));
    return cores;
}

int machine_default_threads(void) {
    return (int)fmin(machine_cores(), om_usable_cpus());
}

static hwloc_const_cpuset_t core_cpus(int core) {
    return hwloc_get_obj_by_depth(topology(), core_depth(), (unsigned)core)->cpuset;
}

/* It is near the core that the command runs on, so that simultaneous runs tend to get different
 * cores. */
int machine_first_core(int threads) {
    hwloc_bitmap_t here = must(hwloc_bitmap_alloc());
    hwloc_get_last_cpu_location(topology(), here, HWLOC_CPUBIND_THREAD);
    int first = 0;
    for (int core = 0; core < core_count(); core++)
        if (hwloc_bitmap_intersects(core_cpus(core), here))
            first = core / threads * threads;
    hwloc_bitmap_free(here);
    return first;
}

void machine_pin(pid_t pid, int first_core, int threads) {
    if (threads > core_count())
        return;
    hwloc_bitmap_t cpus = must(hwloc_bitmap_alloc());
    for (int k = 0; k < threads; k++)
        hwloc_bitmap_set(cpus,
                         (unsigned)hwloc_bitmap_first(core_cpus((first_core + k) % core_count())));
    hwloc_set_proc_cpubind(topology(), pid, cpus, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(cpus);
}

static json_t *package_info(const char *name) {
    hwloc_obj_t package = hwloc_get_obj_by_type(topology(), HWLOC_OBJ_PACKAGE, 0);
    const char *value = package ? hwloc_obj_get_info_by_name(package, name) : NULL;
    return text_to_json(value ? value : "unknown");
}

static json_int_t cache_bytes(hwloc_obj_type_t level) {
    hwloc_obj_t cache = hwloc_get_obj_by_type(topology(), level, 0);
    return cache ? (json_int_t)cache->attr->cache.size : 0;
}

int64_t machine_core_cache_bytes(void) {
    const int64_t bytes = cache_bytes(HWLOC_OBJ_L2CACHE);
    return bytes > 0 ? bytes : 1 << 20;
}

int64_t machine_last_cache_bytes(void) {
    const json_int_t third = cache_bytes(HWLOC_OBJ_L3CACHE),
                     second = cache_bytes(HWLOC_OBJ_L2CACHE);
    return third ? third : second ? second : 32 << 20;
}

json_t *machine_describe(void) {
    struct utsname system;
    uname(&system);
    char *huge_pages = system_huge_pages();
    json_t *machine =
        json_pack("{so so so ss si si s[III] sI so ss}", "cpu", package_info("CPUModel"),
                  "cpu_family", package_info("CPUFamilyNumber"), "cpu_model",
                  package_info("CPUModelNumber"), "arch", system.machine, "cores", machine_cores(),
                  "cpus", hwloc_get_nbobjs_by_type(topology(), HWLOC_OBJ_PU), "cache_bytes",
                  cache_bytes(HWLOC_OBJ_L1CACHE), cache_bytes(HWLOC_OBJ_L2CACHE),
                  cache_bytes(HWLOC_OBJ_L3CACHE), "memory_bytes",
                  (json_int_t)hwloc_get_root_obj(topology())->total_memory, "os",
                  json_sprintf("%s %s", system.sysname, system.release), "huge_pages", huge_pages);
    free(huge_pages);
    return machine;
}
