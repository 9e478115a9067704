/* The bridge to every operator that is defined in Python. Its tensors, inputs and verdicts come
 * from a reference process, which no implementation can reach. One process can serve many
 * operators. The other end of the bridge is python/opmark/worker/operators/bridge.py. */
#ifndef TOOL_OPS_PYTHON_REFERENCE_H
#define TOOL_OPS_PYTHON_REFERENCE_H

#include "model/operator.h"
#include "model/protocol.h"
#include "process/worker_process.h"

typedef struct python_reference {
    worker_process process;
    json_t *lost;   /* for each case that it failed to describe, why */
    json_t *seeds;  /* for each case's id, the seed of the inputs that the command holds */
    json_t *filled; /* the latest fill_reply, which is for this case and seed: */
    const bench_case *filled_case;
    uint64_t filled_seed;
    uint64_t cells; /* that it has checked */
    fault failure;  /* it costs the case in hand, and no backend is to blame */
} python_reference;

/* `name` tells operators/kinds.py what to serve, and `label` is for messages. */
python_reference *reference_new(const char *name, const char *label, bool verbose);
void reference_free(python_reference *self);

/* Starts the process if it is not running. Takes over `fields`. Null on failure. */
json_t *reference_ask(python_reference *self, request_action what, json_t *fields, fault *why);

/* Gives an operator the functions that ask this process. */
void reference_serve(python_reference *self, op_def *op);

#endif
