/* The plan of one request on the CPU. It is made for each call, and affects only speed. */
#ifndef OM_RANDOM_PLAN_H
#define OM_RANDOM_PLAN_H

#include "random/params.h"

typedef struct om_random_plan {
    om_param_reader reader;
    om_operand out;
    int64_t elements;
    int64_t row;   /* the parameters change only at multiples of this */
    bool shared;   /* each batch lies within one such row, and has one pair of parameters */
    int64_t grain; /* the fewest batches that are worth a thread */
    const char *method;
} om_random_plan;

/* `elements` is the size of the output, and is not 0. */
void om_plan_request(om_random_plan *plan, const om_request *request,
                     const om_random_kernels *kernels, int64_t elements);

#endif
