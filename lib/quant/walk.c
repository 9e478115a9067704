#include "quant/walk.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/parallel.h"
#include "core/system.h"
#include "quant/box.h"
#include "quant/small.h"

OM_DISPATCH_TABLE(quant_move_kernels, om_quant_move_kernels);
OM_DISPATCH_TABLE(quant_interval_kernels, om_quant_interval_kernels);

enum {
    MOST_SCRATCH_BYTES = 256 << 10, /* on the heap, for each thread */
    SHORT_ROW = 16,                 /* shorter rows are staged, to be run as one long row */
    TURNED_ROWS = 64,               /* of a block with a transposed operand: a line of bytes */
    LEAST_PAIR_COLUMNS = 512,       /* for which packing pays if there are two inputs */
    LEAST_FOLDED_COLUMNS = 128,     /* shorter rows do better joined into one */
    LEAST_TURNED_SIDE = 16,         /* narrower transposes do better in boxes */
    BYTES_WORTH_A_THREAD = 128 << 10,
};

static bool needs_staging(const quant_loop *loop, int k) {
    const quant_axis *across = &loop->axes[0], *down = &loop->axes[1];
    return across->step[k] != loop->size[k] ||
           (across->length < SHORT_ROW && down->length > SHORT_ROW &&
            down->step[k] != across->length * loop->size[k]);
}

static bool is_transposed(const quant_loop *loop, int k) {
    const int64_t down = om_abs(loop->axes[1].step[k]);
    return loop->axes[1].length > 1 && down > 0 && down < om_abs(loop->axes[0].step[k]);
}

static int64_t blocks_along(const quant_job *job, int axis) {
    const int64_t length = job->loop->axes[axis].length;
    return axis < 2 ? om_ceil_div(length + job->lead[axis], job->pace[axis]) : length;
}

/* Takes the lowest digit off a number of mixed radix. */
static int64_t next_digit(int64_t *number, int64_t radix) {
    const int64_t digit = *number % radix;
    *number /= radix;
    return digit;
}

/* Blocks are numbered down a band, then across it, then from band to band and over other axes. */
static void run_blocks(const quant_job *job, int64_t begin, int64_t end, char *scratch) {
    const quant_loop *loop = job->loop;
    for (int64_t number = begin; number < end; number++) {
        int64_t rest = number, place[2], extent[2] = {0};
        place[1] = next_digit(&rest, job->band);
        place[0] = next_digit(&rest, blocks_along(job, 0));
        place[1] += next_digit(&rest, om_ceil_div(blocks_along(job, 1), job->band)) * job->band;
        if (place[1] >= blocks_along(job, 1))
            continue;
        char *corner[QUANT_OPERANDS] = {loop->data[0], loop->data[1], loop->data[2]};
        for (int axis = 0; axis < loop->rank; axis++) {
            const quant_axis *along = &loop->axes[axis];
            const int64_t start = axis < 2 ? place[axis] * job->pace[axis] - job->lead[axis]
                                           : next_digit(&rest, along->length);
            const int64_t first = om_max(start, 0);
            if (axis < 2)
                extent[axis] = om_min(start + job->pace[axis], along->length) - first;
            for (int k = 0; k < QUANT_OPERANDS; k++)
                corner[k] += first * along->step[k];
        }
        om_quant_run_block(job, corner, extent[1], extent[0], scratch);
    }
    if (job->streamed)
        job->moves->fence();
}

static void run_on_stack(void *context, int64_t begin, int64_t end) {
    quant_scratch scratch;
    run_blocks(context, begin, end, scratch.bytes);
}

static void run_shares(void *context, int64_t begin, int64_t end) {
    const quant_job *job = context;
    run_blocks(job, job->blocks * begin / job->shares, job->blocks * end / job->shares,
               job->heap + begin * job->scratch_bytes);
}

/* Larger blocks have longer rows, which memory delivers faster. They may take 1% of the tensors'
 * bytes; without that memory, blocks stay small. */
static void allocate_scratch(quant_job *job, int64_t bytes_an_element) {
    job->shares = om_get_num_threads();
    const int64_t allowed = job->loop->elements / 100 * bytes_an_element / job->shares;
    const int64_t bytes =
        om_min(allowed, MOST_SCRATCH_BYTES) / QUANT_SCRATCH_BYTES * QUANT_SCRATCH_BYTES;
    if (bytes > QUANT_SCRATCH_BYTES && (job->packed || job->folded))
        job->heap = om_alloc((size_t)(bytes * job->shares));
    job->scratch_bytes = job->heap ? bytes : QUANT_SCRATCH_BYTES;
}

/* Rounds down to whole cache lines of bytes, where that leaves any. */
static int64_t whole_lines(int64_t count) {
    return count < OM_CACHE_LINE ? om_max(count, 1) : count / OM_CACHE_LINE * OM_CACHE_LINE;
}

/* A transposed input gets few rows, so that the others' are long. */
static void choose_pace(quant_job *job, int64_t shares) {
    const quant_loop *loop = job->loop;
    int64_t columns = loop->axes[0].length, rows = loop->axes[1].length, staged_bytes = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        staged_bytes += job->staged[k] ? loop->size[k] : 0;
    const int64_t capacity = job->scratch_bytes / om_max(staged_bytes, 1);
    const bool cramped = job->streamed && !job->heap;
    if (job->packed) {
        rows = om_min(rows, cramped ? QUANT_PACKED_ROWS / 2 : QUANT_PACKED_ROWS);
        const int64_t share = om_round_up(om_ceil_div(columns, shares), QUANT_PACKED_SIDE);
        columns = om_min(om_min(columns, share), whole_lines(capacity / om_ceil_div(rows, 8)));
    } else if (job->folded) {
        columns = om_min(columns, cramped ? QUANT_STRIP_COLUMNS / 2 : QUANT_STRIP_COLUMNS);
        rows = om_min(rows, whole_lines(capacity / om_round_up(columns, job->moves->strip)));
    } else if (job->turned) {
        const int64_t least = job->moves->strip ? 2 * TURNED_ROWS : TURNED_ROWS;
        rows = om_min(rows, om_max(least, whole_lines(capacity / columns)));
        columns = om_min(columns, whole_lines(capacity / rows));
    } else {
        const int64_t elements = staged_bytes    ? capacity / 4
                                 : job->streamed ? 4 * capacity
                                                 : capacity; /* stays in the first cache */
        columns = om_min(columns, whole_lines(elements));
        rows = om_min(rows, elements / columns);
    }
    job->pace[0] = columns;
    job->pace[1] = rows;
}

static int folded_input(const quant_job *job) {
    const int k = job->staged[QUANT_A] ? QUANT_A : QUANT_B;
    const bool alone =
        job->staged[k] && !job->staged[QUANT_OUT] && !job->staged[QUANT_A + QUANT_B - k];
    const bool bytes = job->loop->size[k] == 1 && job->loop->axes[1].step[k] == 1;
    const bool wide = job->loop->axes[0].length >= LEAST_FOLDED_COLUMNS;
    return job->moves->strip && job->turned && alone && bytes && wide ? k : 0;
}

/* Threads get whole rows of the output: stores by two of them to one page would fight over the
 * lines that the hardware prefetches. */
static void run_large(quant_job *job) {
    const quant_loop *loop = job->loop;
    int64_t bytes = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        bytes += loop->size[k];
        job->turned |= job->staged[k] && is_transposed(loop, k);
    }
    job->folded = folded_input(job);
    const int64_t grain = BYTES_WORTH_A_THREAD / bytes;
    const int64_t plane = loop->axes[0].length * loop->axes[1].length,
                  planes = loop->elements / plane;
    const int64_t shares = om_max(om_min(om_get_num_threads() / planes, plane / grain), 1);
    job->looks_ahead = job->turned && (job->streamed || !job->moves->strip);
    allocate_scratch(job, bytes);
    choose_pace(job, shares);
    const int64_t size = loop->size[QUANT_OUT];
    for (int axis = 0; job->streamed && axis < 2; axis++)
        if (loop->axes[axis].step[QUANT_OUT] == size && job->pace[axis] < loop->axes[axis].length)
            job->lead[axis] = (int64_t)((uintptr_t)loop->data[QUANT_OUT] % OM_CACHE_LINE) / size;

    const int64_t down = blocks_along(job, 1);
    job->band = !job->turned ? 1 : job->staged[QUANT_OUT] ? down : om_ceil_div(down, shares);
    job->blocks = om_round_up(down, job->band) * blocks_along(job, 0) * planes;
    if (job->heap)
        om_parallel_for(job->shares, 1, run_shares, job);
    else
        om_parallel_for(job->blocks, grain / om_ceil_div(loop->elements, job->blocks), run_on_stack,
                        job);
    om_free(job->heap);
}

/* Not inlined, or its scratch would also burden the stack of larger calls. */
__attribute__((noinline)) static void run_alone(const quant_job *job) {
    const quant_loop *loop = job->loop;
    quant_scratch scratch;
    om_quant_run_block(job, loop->data, loop->axes[1].length, loop->axes[0].length, scratch.bytes);
}

/* Whether the first two axes make matrices that are large, and either run along rows or turn well.
 */
static bool suits_blocks(const quant_loop *loop) {
    const quant_axis *across = &loop->axes[0], *down = &loop->axes[1];
    bool suits = across->length >= quant_least_row(loop) &&
                 (loop->rank == 2 || across->length * down->length >= QUANT_SMALL);
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        const int64_t size = loop->size[k];
        const bool turns = down->step[k] == size && (size == 1 || size == 4) &&
                           om_min(across->length, down->length) >= LEAST_TURNED_SIDE;
        suits &= across->step[k] == size || across->step[k] == 0 || turns;
    }
    return suits;
}

om_status om_quant_walk(const quant_loop *loop, om_isa isa, quant_kernel *kernel,
                        const quant_parameters *parameters, bool compares) {
    const int64_t rows = loop->axes[1].length, columns = loop->axes[0].length;
    quant_job job = {loop,       om_quant_move_kernels[isa],
                     kernel,     om_quant_interval_kernels[isa]->bytes,
                     parameters, .turned = false};
    for (int k = 0; k < QUANT_OPERANDS; k++)
        job.staged[k] = needs_staging(loop, k);
    const int64_t least = loop->size[QUANT_B] ? LEAST_PAIR_COLUMNS : QUANT_PACKED_SIDE;
    job.packed = compares && rows >= QUANT_PACKED_SIDE && columns >= least &&
                 loop->axes[1].step[QUANT_OUT] == 1 && !job.staged[QUANT_A] && !job.staged[QUANT_B];
    /* So few elements fit the scratch whatever their sizes. */
    if (loop->rank == 2 && loop->elements <= QUANT_SMALL) {
        run_alone(&job);
        return OM_OK;
    }
    const int64_t bytes = loop->size[QUANT_OUT] + loop->size[QUANT_A] + loop->size[QUANT_B];
    job.streamed = loop->elements > om_cache_sizes()->last * 3 / 4 / bytes;
    if (!suits_blocks(loop))
        return om_quant_run_boxes(&job);
    run_large(&job);
    return OM_OK;
}

static inline char *row_major(om_isa isa, const om_tensor *codes, char *scratch) {
    if (codes->rank != 2 || codes->strides[1] == 1)
        return codes->data;
    const quant_move_kernels *moves = om_quant_move_kernels[isa];
    const int64_t size = quant_has_words(codes) ? 4 : 1;
    const int64_t rows = codes->shape[0], columns = codes->shape[1];
    (size == 4 ? moves->turn_words : moves->turn_bytes)(
        &(quant_turning){scratch, codes->data, columns * size, rows * size, columns, rows, 0});
    return scratch;
}

void om_quant_walk_small(om_isa isa, quant_kernel *kernel, const quant_parameters *parameters,
                         const om_tensor *out, const om_tensor *a, const om_tensor *b,
                         int64_t elements) {
    _Alignas(OM_CACHE_LINE) char scratch[2][QUANT_SMALL * sizeof(int32_t)];
    char *first = row_major(isa, a, scratch[0]),
         *second = b ? row_major(isa, b, scratch[1]) : first;
    kernel(parameters, &(quant_block){{out->data, first, second}, .rows = 1, .columns = elements});
}
