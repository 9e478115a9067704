#include "spectral/system.h"

#include <stdlib.h>
#include <sys/mman.h>

void *spectral_allocate(size_t bytes) {
    const size_t huge_page = 2 << 20, rounded = (bytes / huge_page + 1) * huge_page;
    void *memory = aligned_alloc(huge_page, rounded);
    if (memory && bytes >= 2 * huge_page)
        madvise(memory, rounded, MADV_HUGEPAGE);
    return memory;
}
