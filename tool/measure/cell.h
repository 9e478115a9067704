/* A cell: one backend on one case. After any step fails, the later ones do nothing, and `status`
 * and `reason` keep that first failure.
 *
 * Each file builds on those before it: cell.c (the status), cell_link.c (messages, and the worker's
 * memory), cell_timing.c, cell_checks.c and cell_load.c. */
#ifndef TOOL_MEASURE_CELL_H
#define TOOL_MEASURE_CELL_H

#include "measure/copies.h"
#include "measure/inputs.h"
#include "model/settings.h"
#include "process/worker_process.h"

typedef struct series {
    double *values;
    size_t count;
} series;

/* The case as the worker holds it. */
typedef struct cell_link {
    const bench_case *loaded; /* null if it holds none */
    copy_plan copies;
    bool fresh;     /* each call returns new outputs */
    bool allocates; /* it does so although the case gives it outputs */
    int threads;    /* that it uses on this case, if it says */
    char method[128];
    int64_t gpu_bytes; /* as in the latest time_reply */
    uint64_t *mapped;  /* for each copy, the addresses of its inputs, then of its outputs */
    uint64_t *results; /* those of the latest call's outputs, which differ if `fresh` */
    json_t *written;   /* the writes to its memory that the worker has not been told of yet */
} cell_link;

typedef struct cell_checks {
    verdict found; /* by all checks so far */
    int count;
    bool due; /* the outputs of the next calls will be read */
    int poisonings;
    double spent_ns;
} cell_checks;

typedef struct cell_times {
    /* The latest estimate of one call. It includes the restoring of updated tensors, as it is for
     * planning how many calls fit into a span of time. No other time here does. */
    double call_ns;
    series samples, batches; /* the time per call: in each sample, and in each batch */
    bool has_faulted;        /* whether the latest calls met a page fault */
    series faults;           /* page faults per call, in each sample */
    int64_t calls, longest_batch;
    double spent_ns;
    bool repeats;   /* some sample had more than one call */
    bool replays;   /* it is quicker on inputs that it knows, so it is timed only on new ones */
    bool unsettled; /* it was still getting faster */
    bool ungated;   /* its calls wait for the GPU, so their time includes the launch */
    int throttled, dropped; /* samples with a throttled GPU clock: those kept, and the others */
    double prepare_ns, first_call_ns; /* the second includes the first */
} cell_times;

typedef struct cell {
    worker_process *who;
    const settings *with;
    double timeout_s;
    cell_status status;
    fault reason;
    cell_link link;
    cell_checks checked;
    cell_times times;
    int64_t peak_bytes;
} cell;

static inline void series_add(series *to, double value) {
    *APPEND(to->values, to->count) = value;
}

static inline bool cell_ok(const cell *self) {
    return self->status == STATUS_OK;
}

PRINTF_LIKE(3) void cell_fail(cell *self, cell_status status, const char *format, ...);
void cell_free(cell *self);

/* Loading */

/* Gives the worker the case and its inputs, then makes one call and checks it. Inputs without
 * data, as the limit's are, are left to the worker, and a case without a check is not checked. */
void cell_load(cell *self, const bench_case *c, uint64_t seed);
/* The same for a case that is to be timed, with as many copies as copies_plan says. */
void cell_load_copies(cell *self, const case_inputs *inputs);
void cell_unload(cell *self);
/* Sends the worker what case_inputs_change has changed. */
void cell_update_inputs(cell *self, const case_inputs *inputs);

/* Timing. Each function that makes calls updates `call_ns`. */

/* Makes calls that are no sample, and so never cold. Returns the time per call. */
double cell_call(cell *self, int64_t calls);
/* The same as one batch. Returns how long the request took by the command's own clock. */
double cell_call_by_both_clocks(cell *self, int64_t calls);
/* Makes `warm_calls` untimed calls, then records `calls` timed ones as one sample. */
void cell_take_sample(cell *self, int64_t warm_calls, int64_t calls);
void cell_forget_samples(cell *self);

/* Checks */

/* Comes before each sample that is to be checked. */
void cell_poison(cell *self);
/* Compares the outputs with the reference, the inputs with the command's own, and the memory
 * around and between the elements with what it held before. Constant inputs are compared only if
 * the outputs are wrong, and when the case is unloaded. */
void cell_check(cell *self);

/* What the outputs hold when an audited call begins. */
typedef enum audit_start { AUDIT_ON_OLD_ANSWER, AUDIT_ON_POISON } audit_start;

/* One untimed call, checked. */
void cell_audit(cell *self, audit_start start);
/* One call, whose outputs are checked as they were at the moment when it returned. */
void cell_audit_on_return(cell *self);

#endif
