#include "measure/margins.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "model/case.h"
#include "model/protocol.h"
#include "model/values.h"

typedef struct margin {
    uint64_t address;
    size_t bytes;
} margin;

static margin margin_of(const guarded_tensor *of, bool after) {
    const size_t bytes = (size_t)case_tensor_bytes(of->tensor);
    return after ? (margin){of->address + bytes, margin_after(bytes)}
                 : (margin){of->address - margin_before(), margin_before()};
}

/* The pattern depends on the address, so that copying one margin to another shows. Bytes from 0x10
 * to 0x1f are no zero and no bool, and make only tiny floats, which any addition changes. The
 * caller frees it.
 */
static unsigned char *pattern_of(margin side) {
    const size_t words = side.bytes / sizeof(uint64_t) + 1;
    uint64_t *pattern = zeroed(words, sizeof *pattern);
    for (size_t k = 0; k < words; k++)
        pattern[k] = (random_at(side.address, k) & 0x0f0f0f0f0f0f0f0f) | 0x1010101010101010;
    return (unsigned char *)pattern;
}

bool margins_fill(const guarded_tensor *of, fault *unused) {
    (void)unused;
    bool reached = true;
    for (int after = 0; reached && after < 2; after++) {
        const margin side = margin_of(of, after);
        unsigned char *pattern = pattern_of(side);
        reached = system_write_memory(of->worker, side.address, pattern, side.bytes);
        free(pattern);
    }
    return reached;
}

/* How many bytes from the tensor the farthest change lies. There must be one. */
static size_t farthest_change(const unsigned char *found, const unsigned char *pattern,
                              size_t bytes, bool after) {
    size_t distance = bytes;
    while (after ? found[distance - 1] == pattern[distance - 1]
                 : found[bytes - distance] == pattern[bytes - distance])
        distance--;
    return distance;
}

bool margins_check(const guarded_tensor *of, fault *overrun) {
    const size_t size = om_dtype_size(of->tensor->view.dtype);
    bool reached = true;
    for (int after = 0; reached && after < 2; after++) {
        const margin side = margin_of(of, after);
        unsigned char *pattern = pattern_of(side), *found = zeroed(side.bytes, 1);
        reached = system_read_memory(of->worker, side.address, found, side.bytes);
        if (reached && memcmp(found, pattern, side.bytes) != 0) {
            const size_t bytes = farthest_change(found, pattern, side.bytes, after);
            const size_t elements = (bytes + size - 1) / size;
            fault_set(overrun, "it wrote as far as %zu element%s %s of %s", elements,
                      elements > 1 ? "s" : "", after ? "past the end" : "before the start",
                      tensor_label_of(of->tensor).text);
        }
        free(pattern);
        free(found);
    }
    return reached;
}
