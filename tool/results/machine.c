#include "results/results.h"

/* Two members that are both absent agree. */
static bool agree(const json_t *a, const json_t *b, const char *part, const char *key) {
    const json_t *x = json_object_get(json_object_get(a, part), key);
    const json_t *y = json_object_get(json_object_get(b, part), key);
    return x == y || json_equal(x, y);
}

bool results_same_machine(const json_t *run_a, const json_t *run_b) {
    for (const char *const *key = NAMES("cpu", "cpu_family", "cpu_model", "cores"); *key; key++)
        if (!agree(run_a, run_b, "machine", *key))
            return false;
    /* A run that used no GPU says nothing of the one that its machine has. */
    return !json_object_get(run_a, "gpu") || !json_object_get(run_b, "gpu") ||
           agree(run_a, run_b, "gpu", "name");
}
