#include "core/system.h"

#include <opmark/core.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/arith.h"
#include "core/cgroup.h"

enum { HUGE_PAGE = 2 << 20 };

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
    /* NumPy uses the same threshold, so its arrays and ours get the same kind of page. */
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
