/* The memory on either side of a worker's tensor holds a known pattern, which an overrun changes.
 */
#ifndef TOOL_MARGINS_H
#define TOOL_MARGINS_H

#include <sys/types.h>

#include "model/operator.h"

typedef struct guarded_tensor {
    pid_t worker;
    uint64_t address;
    const case_tensor *tensor;
} guarded_tensor;

/* Both return false, with errno, if they cannot reach the worker's memory. The second sets
 * `overrun` if the pattern has changed. */
bool margins_fill(const guarded_tensor *of, fault *unused);
bool margins_check(const guarded_tensor *of, fault *overrun);

#endif
