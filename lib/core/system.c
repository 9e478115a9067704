#include "core/system.h"

#include <opmark/core.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/arith.h"
#include "core/cgroup.h"

enum { HUGE_PAGE = 2 << 20 };

static om_caches caches = {32 << 10, 512 << 10, 16 << 20};

static long cache_property(int index, const char *property) {
    char text[96];
    snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, property);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    const long value = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : 0;
    fclose(file);
    return value;
}

/* Not sysconf: on AMD it gives the whole package's L3, of which a core reaches one slice. */
static void read_caches(void) {
    for (int index = 0; cache_property(index, "size") > 0; index++) {
        const int64_t bytes = cache_property(index, "size") << 10;
        if (index == 0)
            caches.l1 = bytes;
        if (cache_property(index, "level") == 2)
            caches.l2 = bytes;
        caches.last = bytes;
    }
}

const om_caches *om_cache_sizes(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_caches);
    return &caches;
}

/* OMP_NUM_THREADS may be a list, whose first count is for the outermost loop. */
static int64_t bound_in(const char *variable) {
    const char *text = getenv(variable);
    const long bound = text ? strtol(text, NULL, 10) : 0;
    return bound > 0 ? bound : INT64_MAX;
}

int om_usable_cpus(void) {
    cpu_set_t cpus[8]; /* Linux has up to 8192, and refuses a set that is too small for them */
    const int allowed =
        sched_getaffinity(0, sizeof cpus, cpus) == 0 ? CPU_COUNT_S(sizeof cpus, cpus) : 1;
    return (int)om_min(om_min(allowed, om_cgroup_cpus("")),
                       om_min(bound_in("OMP_NUM_THREADS"), bound_in("OMP_THREAD_LIMIT")));
}

void *om_alloc(size_t bytes) {
    /* NumPy's threshold, so that arrays from either get the same pages. */
    const bool huge = bytes >= 2 * (size_t)HUGE_PAGE;
    void *memory;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : OM_CACHE_LINE, bytes ? bytes : 1) != 0)
        return NULL;
    if (huge)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void om_free(void *memory) {
    free(memory);
}
