#include "quant/run.h"

#include "core/dispatch.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/status.h"
#include "quant/block.h"
#include "quant/box.h"
#include "quant/coding.h"

OM_DISPATCH_TABLE(quant_move_kernels, om_quant_move_kernels);
OM_DISPATCH_TABLE(quant_interval_kernels, om_quant_interval_kernels);

typedef struct stack_scratch {
    _Alignas(OM_CACHE_LINE) char bytes[QUANT_WITH_PADDING(QUANT_SCRATCH_BYTES)];
} stack_scratch;

/* All the method names are constants, so that tiny calls need not build one. */
enum { BOXES, BLOCKS, PACKED_BLOCKS, TRAVERSALS };
#define STORES(name) \
    { name, name "+streamed" }
#define NAMES(name) \
    { STORES(name "+boxes"), STORES(name "+blocks"), STORES(name "+blocks+bits") }
static const char *const method_names[QUANT_KERNEL_KINDS][TRAVERSALS][2] = {
    [QUANT_KIND_QUANTIZE] = NAMES("quantize"), [QUANT_KIND_DEQUANTIZE] = NAMES("dequantize"),
    [QUANT_KIND_INTERVAL] = NAMES("interval"), [QUANT_KIND_CODES] = NAMES("codes"),
    [QUANT_KIND_LOOKUP] = NAMES("lookup"),     [QUANT_KIND_FLOATS] = NAMES("floats"),
};

/* Removes the lowest digit from a mixed-radix number, and returns it. */
static int64_t next_digit(int64_t *number, int64_t radix) {
    const int64_t digit = *number % radix;
    *number /= radix;
    return digit;
}

/* Blocks are numbered down a band of rows, then across it, then from band to band, and last over
 * the other axes. For bands of two:
 *
 *     0  2  4
 *     1  3  5
 *     6  8  10
 *     7  9  11      numbers below the last row of blocks are skipped
 */
static void run_blocks(const quant_plan *plan, int64_t begin, int64_t end, char *scratch) {
    const quant_loop *loop = plan->loop;
    for (int64_t number = begin; number < end; number++) {
        int64_t rest = number, place[2], extent[2] = {0};
        place[1] = next_digit(&rest, plan->band);
        place[0] = next_digit(&rest, quant_blocks_along(plan, 0));
        place[1] +=
            next_digit(&rest, om_ceil_div(quant_blocks_along(plan, 1), plan->band)) * plan->band;
        if (place[1] >= quant_blocks_along(plan, 1))
            continue;
        char *corner[QUANT_OPERANDS] = {loop->data[0], loop->data[1], loop->data[2]};
        for (int axis = 0; axis < loop->rank; axis++) {
            const quant_axis *along = &loop->axes[axis];
            const int64_t start = axis < 2
                                      ? place[axis] * plan->block_size[axis] - plan->shift[axis]
                                      : next_digit(&rest, along->length);
            const int64_t first = om_max(start, 0);
            if (axis < 2)
                extent[axis] = om_min(start + plan->block_size[axis], along->length) - first;
            for (int k = 0; k < QUANT_OPERANDS; k++)
                corner[k] += first * along->stride[k];
        }
        om_quant_run_block(plan, corner, extent[1], extent[0], scratch);
    }
    if (plan->streamed)
        plan->moves->fence();
}

static void run_on_stack(void *context, int64_t begin, int64_t end) {
    stack_scratch scratch;
    run_blocks(context, begin, end, scratch.bytes);
}

/* With a large scratch, each thread gets one share of the blocks, and so takes the memory once. */
typedef struct sharing {
    const quant_plan *plan;
    int shares;
} sharing;

static bool run_shares(const void *context, int64_t begin, int64_t end, char *scratch) {
    const sharing *work = context;
    const int64_t blocks = work->plan->blocks;
    run_blocks(work->plan, blocks * begin / work->shares, blocks * end / work->shares, scratch);
    return true;
}

/* If there is no memory for a large scratch, the work starts again with small blocks. */
static void run_many_blocks(quant_plan *plan) {
    const int threads = om_call_threads();
    const int64_t bytes = om_quant_wanted_scratch(plan, threads);
    if (bytes > QUANT_SCRATCH_BYTES) {
        om_quant_shape_blocks(plan, threads, bytes);
        const int64_t padded = plan->packed ? bytes : QUANT_WITH_PADDING(bytes);
        if (om_parallel_for_with_scratch(threads, 1, padded, run_shares, &(sharing){plan, threads}))
            return;
    }
    om_quant_shape_blocks(plan, threads, QUANT_SCRATCH_BYTES);
    om_parallel_for(plan->blocks, plan->grain, run_on_stack, plan);
}

/* Not inlined, or its scratch would also be on the stack of larger calls. */
__attribute__((noinline)) static void run_one_block(const quant_plan *plan) {
    const quant_loop *loop = plan->loop;
    stack_scratch scratch;
    om_quant_run_block(plan, loop->data, loop->axes[1].length, loop->axes[0].length, scratch.bytes);
}

om_status om_quant_run(const quant_call *call, const om_tensor *out, const om_tensor *a,
                       const om_tensor *b) {
    quant_loop loop;
    om_quant_loop_init(&loop, out, a, b);
    quant_plan plan = {.loop = &loop,
                       .moves = om_quant_move_kernels[call->isa],
                       .kernel = call->kernel,
                       .bytes_in_interval = om_quant_interval_kernels[call->isa]->bytes,
                       .parameters = call->parameters};
    om_quant_choose_traversal(&plan, out->dtype == OM_BOOL);
    const int traversal = plan.boxes ? BOXES : plan.packed ? PACKED_BLOCKS : BLOCKS;
    OM_TRY(om_use_method(method_names[call->kind][traversal][plan.streamed]));
    if (plan.boxes)
        return om_quant_run_boxes(&plan);
    if (plan.one_block)
        run_one_block(&plan);
    else
        run_many_blocks(&plan);
    return OM_OK;
}

/* A small input's data, or its transpose in `scratch`. */
static inline char *row_major(om_isa isa, const om_tensor *codes, char *scratch) {
    if (quant_small_is_row_major(codes))
        return codes->data;
    om_quant_move_kernels[isa]->transpose_dense(scratch, codes->data, codes->shape[1],
                                                codes->shape[0], quant_has_words(codes));
    return scratch;
}

void om_quant_run_small_transposed(const quant_call *call, const om_tensor *out, const om_tensor *a,
                                   const om_tensor *b, int64_t elements) {
    _Alignas(OM_CACHE_LINE) char scratch[2][QUANT_SMALL * sizeof(int32_t)];
    char *first = row_major(call->isa, a, scratch[0]);
    char *second = b ? row_major(call->isa, b, scratch[1]) : first;
    quant_run_row(call, out->data, first, second, elements);
}
