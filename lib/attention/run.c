/* Chooses a method, cuts the work into tasks and shares them among threads. */
#include "attention/run.h"

#include <math.h>

#include "attention/kernels.h"
#include "core/dispatch.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/seek.h"
#include "core/status.h"
#include "cpu/tuning.h"

OM_DISPATCH_TABLE(attention_method, om_attention_tiles);
OM_DISPATCH_TABLE(attention_method, om_attention_dots);
OM_DISPATCH_TABLE(attention_merger, om_attention_merger);

/* These decide the order of sums, so they must not depend on the machine. The keys are cut into
 * pieces until there are ENOUGH_ITEMS, but into none shorter than MIN_PIECE_KEYS. */
enum { ENOUGH_ITEMS = 32, MIN_PIECE_KEYS = 512, PIECE_MULTIPLE = 64 };

/* Reading a key and its value takes about as long as using them for this many rows. */
enum { ROWS_PER_READ = 2 };

/* No machine has the memory for longer keys or values, and the size of scratch could overflow. */
static const int64_t MAX_LENGTH = INT64_C(1) << 40;

/* An item is one panel on one piece. Items are numbered by group, then piece, then panel. */
typedef struct job {
    const attention_problem *problem;
    const attention_method *method;
    const attention_merger *merger;
    int64_t groups, pieces, panels;
    int64_t piece_keys, task_panels;
    float *partials;
} job;

static int64_t floats_per_piece(const job *work) {
    return work->problem->rows * partial_floats(work->problem->width, work->method->lanes);
}

static void locate(attention_task *task, const job *work, int64_t group, int64_t piece) {
    const attention_problem *problem = work->problem;
    task->problem = problem;
    task->first_key = piece * work->piece_keys;
    task->end_key = om_min(task->first_key + work->piece_keys, problem->keys);
    task->partial = work->partials
                        ? work->partials + (group * work->pieces + piece) * floats_per_piece(work)
                        : NULL;
    int64_t offsets[OPERANDS];
    om_layout_seek(&problem->groups, 0, group, OPERANDS, offsets);
    for (int k = 0; k < OPERANDS; k++)
        task->start[k] = (uintptr_t)problem->operands[k].data + (uintptr_t)offsets[k];
}

/* Neighbouring panels go into one task, which reads the keys and values once for all of them.
 * Returns the item after the task. */
static int64_t make_task(attention_task *task, const job *work, int64_t begin, int64_t end) {
    const int64_t piece = begin / work->panels;
    locate(task, work, piece / work->pieces, piece % work->pieces);
    task->first_panel = begin % work->panels;
    int64_t count = om_min(end - begin, work->panels - task->first_panel);
    if (count > work->task_panels)
        count = om_ceil_div(count, om_ceil_div(count, work->task_panels));
    task->end_panel = task->first_panel + count;
    return begin + count;
}

/* In causal attention the first p panels of a group cost p^2. This moves the end of a range of
 * items so that ranges of one length have one cost. */
static int64_t balanced(const job *work, int64_t item) {
    const int64_t panel = item % work->panels;
    if (!work->problem->causal ||
        work->problem->rows / work->problem->group / 2 > work->problem->keys)
        return item;
    return item - panel + llround(sqrt((double)panel * (double)work->panels));
}

static bool run_items(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    begin = balanced(work, begin);
    end = balanced(work, end);
    if (begin == end)
        return true;
    attention_task tasks[2], *task = tasks;
    begin = make_task(task, work, begin, end);
    while (task) {
        attention_task *next = begin < end ? &tasks[task == tasks] : NULL;
        if (next)
            begin = make_task(next, work, begin, end);
        task->next = next;
        work->method->run(task, scratch);
        task = next;
    }
    return true;
}

static void merge_items(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    for (int64_t item = begin; item < end; item++) {
        attention_task task;
        locate(&task, work, item / work->panels, 0);
        task.first_panel = item % work->panels;
        task.end_panel = task.first_panel + 1;
        work->merger->run(&task, work->pieces);
    }
}

static void cut_keys(job *work) {
    const int64_t keys = work->problem->keys, items = work->groups * work->panels;
    work->pieces = 1;
    work->piece_keys = keys;
    if (items >= ENOUGH_ITEMS || keys < 2 * MIN_PIECE_KEYS || work->problem->causal)
        return;
    const int64_t most = om_min(om_ceil_div(ENOUGH_ITEMS, items), keys / MIN_PIECE_KEYS);
    work->piece_keys = om_round_up(om_ceil_div(keys, most), PIECE_MULTIPLE);
    work->pieces = om_ceil_div(keys, work->piece_keys);
}

/* The queries and sums of a task should fill about half of the L2 cache. */
static int64_t panels_per_task(const job *work) {
    if (work->panels == 1)
        return 1;
    const int64_t row_bytes = (work->problem->depth + work->problem->width + 2) * 4;
    const int64_t fitting =
        om_cache_sizes()->l2 / 2 / (PANEL_VECTORS * work->method->lanes * row_bytes);
    return om_min(om_max(fitting, 2), work->panels);
}

/* The least number of items that is worth a thread, if each goes through `keys` keys. */
static int64_t grain_for(const job *work, int64_t keys) {
    const attention_problem *problem = work->problem;
    const double rows = (double)problem->rows / (double)work->panels + ROWS_PER_READ;
    const double products =
        rows * (double)(keys + 1) * (double)(problem->depth + problem->width + 1);
    return 1 + (int64_t)((double)om_grain(OM_GRAIN_ATTENTION_PRODUCTS) / products);
}

static bool run_job(job *work) {
    const attention_problem *problem = work->problem;
    if (problem->depth > MAX_LENGTH || problem->width > MAX_LENGTH)
        return false;
    work->groups = 1;
    for (int d = 0; d < problem->groups.rank; d++)
        work->groups *= problem->groups.axes[d].length;
    work->panels = count_panels(problem->rows, work->method->lanes);
    work->task_panels = panels_per_task(work);
    cut_keys(work);

    om_scratch partials = {0};
    if (work->pieces > 1) {
        partials = om_scratch_take(work->groups * work->pieces * floats_per_piece(work) * 4);
        if (!partials.memory)
            return false;
    }
    work->partials = (float *)partials.memory;
    const bool done = om_parallel_for_with_scratch(
        work->groups * work->pieces * work->panels, grain_for(work, work->piece_keys),
        work->method->scratch_bytes(problem, work->task_panels), run_items, work);
    if (done && partials.memory)
        om_parallel_for(work->groups * work->panels, grain_for(work, work->pieces), merge_items,
                        work);
    om_scratch_give(partials);
    return done;
}

om_status om_attention_run(const attention_problem *problem) {
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    const attention_method *tiles = om_attention_tiles[isa], *dots = om_attention_dots[isa];
    /* Tiles take as long for one row as for two vectors of rows. */
    const bool few_rows = 2 * problem->rows <= 3 * tiles->lanes;
    job work = {.problem = problem,
                .method = om_prefer_method(dots->name, tiles->name, few_rows) ? dots : tiles,
                .merger = om_attention_merger[isa]};
    OM_TRY(om_use_method(work.method->name));
    if (!run_job(&work))
        return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for the working space of attention");
    return OM_OK;
}
