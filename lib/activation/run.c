#include "activation/run.h"

#include "activation/table.h"
#include "core/arith.h"
#include "core/dispatch.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/seek.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "transpose/staging.h"

OM_DISPATCH_TABLE(activation_kernels, om_activation_kernels);

enum { OUT, X, OPERANDS };

enum {
    SHORTEST_RUN = 24,  /* shorter runs with gaps between them are copied together first */
    BLOCK_LENGTH = 256, /* threads cut between blocks, which are whole batches and cache lines */
    FEWEST_FOR_TABLE = 16384, /* elements that repay fetching a table into the cache */
};

typedef struct activation_job {
    activation_kernel *kernel;
    const uint16_t *table; /* if not null, it takes the place of the kernel */
    om_layout layout;      /* axis 0 is a run */
    int64_t elements, size;
    char *out;
    const char *x;
} activation_job;

static bool plan(void *context, const om_tensor *out, const om_tensor *x) {
    activation_job *job = context;
    om_layout *layout = &job->layout;
    om_layout_of(layout, OPERANDS, (const om_tensor *[]){out, x}, x->rank, x->shape,
                 OM_MEMORY_ORDER);
    om_layout_pad(layout, 2);
    const om_axis *run = &layout->axes[0];
    return job->elements == 1 || (run->stride[OUT] == job->size && run->stride[X] == job->size &&
                                  run->length >= om_min(SHORTEST_RUN, job->elements));
}

static void run_blocks(void *context, int64_t first_block, int64_t end_block) {
    const activation_job *job = context;
    const int64_t length = job->layout.axes[0].length;
    const om_axis *across = &job->layout.axes[1];
    const int64_t end = om_min(end_block * BLOCK_LENGTH, job->elements);
    for (int64_t done = first_block * BLOCK_LENGTH; done < end;) {
        int64_t at[OPERANDS];
        const int64_t left_in_run = om_layout_seek(&job->layout, 0, done, OPERANDS, at);
        activation_runs runs = {.out = job->out + at[OUT],
                                .x = job->x + at[X],
                                .length = om_min(left_in_run, end - done),
                                .count = 1,
                                .out_step = across->stride[OUT],
                                .x_step = across->stride[X]};
        if (runs.length == length && across->length > 1)
            runs.count =
                om_min((end - done) / length, across->length - done / length % across->length);
        if (job->table)
            om_activation_look_up(&runs, job->table);
        else
            job->kernel(&runs);
        done += runs.length * runs.count;
    }
}

static om_status run(void *context, void *out, const void *x) {
    activation_job *job = context;
    job->out = out;
    job->x = x;
    om_parallel_for(om_ceil_div(job->elements, BLOCK_LENGTH),
                    om_ceil_div(om_grain(OM_GRAIN_ACTIVATION_ELEMENTS), BLOCK_LENGTH), run_blocks,
                    job);
    return OM_OK;
}

om_status om_activation_run(activation function, const om_tensor *out, const om_tensor *x) {
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    activation_job job; /* not cleared, as that would be much of a tiny call's time */
    job.kernel = om_activation_kernels[isa]->apply[function][OM_FLOAT_INDEX(x->dtype)];
    job.elements = om_tensor_elements(x);
    job.size = om_element_size(x->dtype);
    /* 512-bit arithmetic is about as fast as looking up one element at a time. */
    const bool table_is_faster = job.elements >= FEWEST_FOR_TABLE && isa != OM_ISA_AVX512;
    job.table = job.size == 2 && om_prefer_method("table", "formula", table_is_faster)
                    ? om_activation_table(isa, function, x->dtype, job.kernel)
                    : NULL;
    if (plan(&job, out, x)) {
        OM_TRY(om_use_method(job.table ? "table" : "formula"));
        return run(&job, out->data, x->data);
    }
    OM_TRY(om_use_method(job.table ? "table+copied" : "formula+copied"));
    return om_run_staged(&(om_staged_operator){plan, run}, &job, out, x, x->rank - 1);
}
