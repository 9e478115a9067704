/* One call of an ATen operator: reading its arguments, making its results, running its kernel.
 *
 * A function that returns false declines the call, and PyTorch's own kernel then gets it. So no
 * error is ever ours to report. */
#ifndef PYTHON_TORCH_CALL_H
#define PYTHON_TORCH_CALL_H

#include <opmark/team.h>

#include "host.h"

enum { MAX_RESULTS = 3 };

typedef struct aten_call {
    const aten_value *args;        /* all of the schema's, in its order */
    int next;                      /* the argument that is read next */
    const aten_value *destination; /* where an `out` or in-place form puts its result */
    torch_tensor *results[MAX_RESULTS];
    int result_count;
    int threads; /* set by call_is_wanted, unless this is a rehearsal */

    /* A hash of the operator, the thread count and what has been read, but no tensor's values. */
    uint64_t signature;
    /* The signatures of the calls to take: their number, and then they in order. Null if nothing
     * was measured. */
    const uint64_t *measured;
    bool rehearsal; /* only the signature is wanted, so nothing is computed */

    om_status status; /* the kernel's */
} aten_call;

/* Takes the call and returns true, or declines it. */
typedef bool aten_kernel(aten_call *call);

/* Each of these reads the next argument. If that is None, an optional tensor gives null, and a real
 * number or a dtype is left alone. */
bool read_tensor(aten_call *call, unsigned dtypes, om_tensor *tensor);
bool read_optional_tensor(aten_call *call, om_tensor *storage, const om_tensor **tensor);
bool read_int(aten_call *call, int64_t *value);
bool read_axis(aten_call *call, const om_tensor *x, int *axis); /* counted from the front */
bool read_ints(aten_call *call, int64_t values[OM_MAX_RANK], int *count);
/* One number stands for both. An empty list, where that is allowed, leaves `pair` alone. */
bool read_pair(aten_call *call, int64_t pair[2], int64_t least, bool may_be_empty);
bool read_double(aten_call *call, double *value);
bool read_flag(aten_call *call, bool *value);
bool read_choice(aten_call *call, const char *const *names, int *choice); /* names end with null */
bool read_dtype(aten_call *call, om_dtype *dtype);

/* Adds a number to the signature. A list can say one thing in several ways, so a kernel
 * signs what it means. Real numbers have no bearing on speed. */
void sign(aten_call *call, int64_t value);

/* Whether to take a call whose arguments have all been read. Measurements overrule `wins`. */
bool call_is_wanted(aten_call *call, bool wins);

/* Gives memory to the next result, which `out` describes. If the call has a destination of that
 * dtype and shape, `out` describes that afterwards. */
bool add_result(aten_call *call, om_tensor *out);

/* Evaluates `kernel`, an om_status, with PyTorch's threads. True if it has succeeded. */
#define RUN_KERNEL(call, kernel)                                                          \
    ((call)->rehearsal || (host_lend_threads((call)->threads), (call)->status = (kernel), \
                           om_set_team(NULL), (call)->status == OM_OK))

#endif
