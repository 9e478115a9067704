/* One backend on one case. After any step fails, the later ones do nothing, and `status` and
 * `reason` keep that first failure. */
#ifndef TOOL_CELL_H
#define TOOL_CELL_H

#include "measure/inputs.h"
#include "model/settings.h"
#include "process/worker_process.h"

typedef struct series {
    double *values;
    size_t count;
} series;

typedef struct cell {
    worker_process *who;
    const settings *with;
    double timeout_s;
    cell_status status;
    fault reason;

    const bench_case *loaded; /* the case that the worker holds, if any */
    uint64_t inputs[CASE_MAX_TENSORS], outputs[CASE_MAX_TENSORS]; /* addresses in the worker */
    uint64_t given[CASE_MAX_TENSORS]; /* those of the outputs that the worker keeps */
    json_t *written;                  /* what the worker has yet to learn was written to them */
    int copies;                       /* of the tensors, which --cold takes in turn */
    bool fresh;                       /* each call returns new outputs */
    bool allocates;                   /* it does so although the case gives it outputs */
    bool auditing;  /* outputs that the worker allocates for the backend are poisoned too */
    bool gives;     /* the block in hand writes to `given`, even in a fresh case */
    bool repeats;   /* some timed block had more than one call */
    bool check_due; /* the next block's outputs will be read */
    bool replays;   /* it is quicker on inputs that it knows, so it is timed only on new ones */
    bool ungated;   /* its calls wait for the GPU, so their time includes the launch */
    char method[96];

    verdict checks;
    int check_count, poisonings;
    double prepare_ns, first_call_ns; /* the second includes the first */
    int64_t peak_bytes;

    double call_ns;       /* the latest estimate of one call */
    series samples, laps; /* time per call: in each round, and in each lap */
    series faults;        /* page faults per call, in each round */
    int64_t calls, longest_lap;
    double spent_ns, checking_ns;
    bool unsettled;
} cell;

static inline void series_add(series *to, double value) {
    *APPEND(to->values, to->count) = value;
}

static inline bool cell_ok(const cell *self) {
    return self->status == STATUS_OK;
}

PRINTF_LIKE(3) void cell_fail(cell *self, cell_status status, const char *format, ...);

/* How many copies of its tensors a worker holds. */
int cell_copies(const bench_case *c, const settings *with);

/* Gives the worker the case and its inputs, then makes one call and checks it. Inputs without
 * data, as the limit's are, are left to the worker, and a case without a check is not checked. */
void cell_load(cell *self, const bench_case *c, uint64_t seed);
void cell_unload(cell *self);
void cell_free(cell *self);

void cell_update_inputs(cell *self, const case_inputs *inputs);
/* Comes before each block that is to be checked. */
void cell_poison(cell *self);
/* The outputs against the reference, the inputs against the command's own, and the margins. */
void cell_check(cell *self);
/* One untimed call, checked. Without `poison`, the outputs hold the answer to the inputs before. */
void cell_audit(cell *self, bool poison);
/* One call, whose outputs are checked as they were at the moment when it returned. */
void cell_audit_on_return(cell *self);

/* Makes `warm` untimed calls and then `calls` timed ones, and updates `call_ns`. With `record`, the
 * block is a sample, and is cold or gated where the run is. */
void cell_time(cell *self, int64_t warm, int64_t calls, bool record);
/* An unrecorded block as one lap. Returns how long it took by the command's own clock. */
double cell_time_by_both_clocks(cell *self, int64_t calls);

#endif
