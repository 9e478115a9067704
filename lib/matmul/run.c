#include "matmul/run.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/status.h"
#include "matmul/kernels.h"

OM_DISPATCH_TABLE(matmul_kernels, om_matmul_kernels);

typedef struct job {
    const matmul_problem *problem;
    const matmul_kernels *kernels;
    int64_t strips;
} job;

static void run_strips(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    for (int64_t k = begin; k < end; k++)
        work->kernels->strip(work->problem, k / work->strips, k % work->strips * MATMUL_STRIP);
}

om_status om_matmul_run(matmul_problem *problem, om_isa isa) {
    OM_TRY(om_use_method("strips"));
    job work = {problem, om_matmul_kernels[isa],
                om_ceil_div(problem->columns.length, MATMUL_STRIP)};
    int64_t count = work.strips;
    for (int d = 0; d < problem->batch.rank; d++)
        count *= problem->batch.axes[d].length;
    om_parallel_for(count, 1 + 16384 / problem->rows.length / (problem->depth.length + 1),
                    run_strips, &work);
    return OM_OK;
}
