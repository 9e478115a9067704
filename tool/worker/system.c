#include "worker/system.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "model/protocol.h"

static bool variable_has(const char *name, const char *text) {
    const char *value = getenv(name);
    return value && strstr(value, text);
}

/* The answer is kept, because heap_export_policy changes the environment. */
bool heap_has_huge_pages_by_default(void) {
    static bool known, has;
    if (!known) {
        char *mode = system_huge_pages();
        has = strcmp(mode, "always") == 0 || variable_has("THP_MEM_ALLOC_ENABLE", "1") ||
              variable_has("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
        free(mode);
        known = true;
    }
    return has;
}

bool heap_use_small_pages(bool small) {
    const bool before = prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) > 0;
    prctl(PR_SET_THP_DISABLE, (unsigned long)small, 0, 0, 0);
    return before;
}

/* Setting either threshold stops glibc from adapting both. Ours come after the user's own
 * settings, and so take precedence. */
void heap_export_policy(void) {
    static bool done;
    if (done)
        return;
    done = true;
    heap_has_huge_pages_by_default();
    const char *own = getenv("GLIBC_TUNABLES");
    char *tunables =
        text_format("%s%sglibc.malloc.mmap_threshold=%d:"
                    "glibc.malloc.trim_threshold=%lld:glibc.malloc.hugetlb=1",
                    own ? own : "", own && *own ? ":" : "", HEAP_MAPPED_BYTES, 1LL << 46);
    setenv("GLIBC_TUNABLES", tunables, 1);
    setenv("NUMPY_MADVISE_HUGEPAGE", "1", 1);
    setenv("THP_MEM_ALLOC_ENABLE", "1", 1); /* PyTorch's */
    free(tunables);
}

bool heap_is_fragmented(void) {
    static uintptr_t start; /* holes below this were there before any case */
    const uintptr_t end = (uintptr_t)sbrk(0);
    start = start ? start : end;
    void *volatile block = malloc(HEAP_MAPPED_BYTES);
    const uintptr_t block_end = (uintptr_t)block + HEAP_MAPPED_BYTES;
    free(block);
    return block_end > start && block_end <= end;
}

void heap_start_case(bool on_huge_pages) {
    const size_t page = (size_t)getpagesize();
    char *block = malloc(HEAP_FIRST_BYTES + page);
    if (!block)
        return;
    char *first = block + -(uintptr_t)block % page;
    madvise(first, HEAP_FIRST_BYTES, on_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    madvise(first, HEAP_FIRST_BYTES, MADV_DONTNEED);
    free(block);
}
