#include "quant/walk.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/parallel.h"
#include "core/system.h"
#include "quant/small.h"
#include "quant/stage.h"

OM_DISPATCH_TABLE(quant_move_kernels, om_quant_move_kernels);

enum {
    SCRATCH_BYTES = 64 << 10,
    PADDED_PITCH = 512, /* staged rows of a multiple of this get a line more, to spread over sets */
    SHORT_ROW = 16,     /* shorter rows are staged, to be run as one long row */
    LONG_ROW = 4096,    /* bytes that are worth streaming even if their ends are not whole lines */
    TURNED_ROWS = 64,   /* of a block with a transposed operand: a line of bytes */
    PACKED_SIDE = 64,   /* the least rows and columns for which a result is turned as bits */
    PACKED_ROWS = 512,  /* of such a block: a line of bits */
    ROWS_AHEAD = 16,    /* how far prefetching leads, where rows are too short for the hardware's */
    BYTES_WORTH_A_THREAD = 128 << 10,
};

typedef struct walk {
    const quant_loop *loop;
    const quant_move_kernels *moves;
    quant_kernel *kernel;
    const quant_parameters *parameters;
    bool staged[QUANT_OPERANDS]; /* passes through the scratch, having no contiguous rows */
    bool packed;                 /* the output is transposed, and passes through it as bits */
    bool turned;                 /* some operand is transposed, and the tensors are not small */
    bool streamed;               /* the tensors would not stay in the cache */
    int64_t pace[2];             /* the columns and rows of a whole block */
    int64_t lead[2]; /* by which the first is shorter, so that the rest start on lines */
    int64_t band;    /* blocks that are taken downwards before moving across */
} walk;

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

static quant_matrix in_place(const walk *job, char *const *corner, int k) {
    const quant_axis *axes = job->loop->axes;
    return (quant_matrix){corner[k], axes[1].step[k], axes[0].step[k],
                          job->turned ? job->pace[1] * axes[1].step[k] : 0};
}

/* Runs a kernel whose output rows are the caller's. Mixing ordinary stores into short streamed rows
 * would be several times slower than not streaming. */
static void write_rows(const walk *job, quant_kernel *kernel, quant_block *block) {
    const int64_t bytes = block->columns * job->loop->size[QUANT_OUT];
    const uintptr_t edges = (uintptr_t)block->data[QUANT_OUT] | bytes | block->pitch[QUANT_OUT];
    if (job->streamed && (bytes >= LONG_ROW || edges % OM_CACHE_LINE == 0))
        block->store = QUANT_STORE_STREAMED;
    block->ahead[QUANT_OUT] = job->turned ? ROWS_AHEAD * block->pitch[QUANT_OUT] : 0;
    kernel(job->parameters, block);
}

/* Turns the bits of a block, a strip at a time, and spreads them over the output's rows. */
static void unpack_block(const walk *job, const quant_block *bits, char *out) {
    enum { STRIP = 64 };
    _Alignas(OM_CACHE_LINE) char strip[(STRIP + 1) * PACKED_ROWS / 8];
    const int64_t pitch = om_ceil_div(bits->rows, 8),
                  out_pitch = job->loop->axes[0].step[QUANT_OUT];
    const bool dense = out_pitch == bits->rows && out_pitch == 8 * pitch;
    for (int64_t first = 0; first < bits->columns; first += STRIP) {
        const int64_t count = om_min(STRIP, bits->columns - first);
        const quant_matrix from = {bits->data[QUANT_OUT] + first, 1, bits->pitch[QUANT_OUT], 0};
        quant_copy_matrix(job->moves, &(quant_matrix){strip, pitch, 1, 0}, &from, count, pitch, 1);
        quant_block rows = {.data = {out + first * out_pitch, strip, strip},
                            .pitch = {out_pitch, pitch},
                            .rows = dense ? 1 : count,
                            .columns = dense ? count * bits->rows : bits->rows};
        write_rows(job, job->moves->unpack, &rows);
    }
}

/* Points the block at an input's own rows, or at a copy. Returns the bytes of scratch taken. */
static inline int64_t present_input(const walk *job, char *const *corner, int k, char *scratch,
                                    quant_block *block) {
    const quant_matrix own = in_place(job, corner, k);
    if (!job->staged[k]) {
        block->data[k] = own.data;
        block->pitch[k] = own.row_step;
        block->ahead[k] = job->turned && !job->packed ? ROWS_AHEAD * own.row_step : 0;
        return 0;
    }
    const int64_t size = job->loop->size[k], bytes = block->columns * size;
    block->data[k] = scratch;
    block->pitch[k] = bytes % PADDED_PITCH ? bytes : bytes + OM_CACHE_LINE;
    quant_copy_matrix(job->moves, &(quant_matrix){scratch, block->pitch[k], size, 0}, &own,
                      block->rows, block->columns, size);
    return om_round_up(block->rows * block->pitch[k], OM_CACHE_LINE);
}

static void join_dense_rows(const walk *job, quant_block *block) {
    for (int k = 0; k < QUANT_OPERANDS; k++)
        if (block->pitch[k] != block->columns * job->loop->size[k])
            return;
    block->columns *= block->rows;
    block->rows = 1;
}

static void run_block(const walk *job, char *const *corner, int64_t rows, int64_t columns) {
    enum { PADDING = SCRATCH_BYTES / PADDED_PITCH * OM_CACHE_LINE + 2 * OM_CACHE_LINE };
    _Alignas(OM_CACHE_LINE) char scratch[SCRATCH_BYTES + PADDING];
    quant_block block = {.rows = rows, .columns = columns};
    char *unused = scratch + present_input(job, corner, QUANT_A, scratch, &block);
    unused += present_input(job, corner, QUANT_B, unused, &block);

    const int64_t size = job->loop->size[QUANT_OUT];
    const quant_matrix own = in_place(job, corner, QUANT_OUT),
                       staged = {unused, columns * size, size, 0};
    block.data[QUANT_OUT] = job->staged[QUANT_OUT] ? staged.data : own.data;
    block.pitch[QUANT_OUT] = job->staged[QUANT_OUT] ? staged.row_step : own.row_step;
    if (job->packed && columns >= PACKED_SIDE) {
        block.store = QUANT_STORE_PACKED;
        job->kernel(job->parameters, &block);
        unpack_block(job, &block, own.data);
        return;
    }
    join_dense_rows(job, &block);
    if (job->staged[QUANT_OUT]) {
        job->kernel(job->parameters, &block);
        quant_copy_matrix(job->moves, &own, &staged, rows, columns, size);
    } else {
        write_rows(job, job->kernel, &block);
    }
}

static int64_t blocks_along(const walk *job, int axis) {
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
static void run_blocks(void *context, int64_t begin, int64_t end) {
    const walk *job = context;
    const quant_loop *loop = job->loop;
    for (int64_t number = begin; number < end; number++) {
        int64_t rest = number, place[2], extent[2];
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
        run_block(job, corner, extent[1], extent[0]);
    }
    if (job->streamed)
        job->moves->fence();
}

/* Rounds down to whole cache lines of bytes, where that leaves any. */
static int64_t whole_lines(int64_t count) {
    return count < OM_CACHE_LINE ? om_max(count, 1) : count / OM_CACHE_LINE * OM_CACHE_LINE;
}

/* A transposed input gets few rows, so that the others' are long. */
static void choose_pace(walk *job, int64_t shares) {
    const quant_loop *loop = job->loop;
    int64_t columns = loop->axes[0].length, rows = loop->axes[1].length, staged_bytes = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        staged_bytes += job->staged[k] ? loop->size[k] : 0;
    const int64_t capacity = SCRATCH_BYTES / om_max(staged_bytes, 1);
    if (job->packed) {
        rows = om_min(rows, PACKED_ROWS);
        const int64_t share = om_round_up(om_ceil_div(columns, shares), PACKED_SIDE);
        columns = om_min(om_min(columns, share), whole_lines(capacity / om_ceil_div(rows, 8)));
    } else if (job->turned) {
        rows = om_min(rows, om_max(TURNED_ROWS, whole_lines(capacity / columns)));
        columns = om_min(columns, whole_lines(capacity / rows));
    } else {
        const int64_t elements =
            staged_bytes ? capacity / 4 : capacity; /* stays in the first cache */
        columns = om_min(columns, whole_lines(elements));
        rows = om_min(rows, elements / columns);
    }
    job->pace[0] = columns;
    job->pace[1] = rows;
}

/* Threads get whole rows of the output: stores by two of them to one page would fight over the
 * lines that the hardware prefetches. */
static void run_large(walk *job) {
    const quant_loop *loop = job->loop;
    int64_t bytes = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        bytes += loop->size[k];
        job->turned |= job->staged[k] && is_transposed(loop, k);
    }
    const int64_t grain = BYTES_WORTH_A_THREAD / bytes;
    const int64_t plane = loop->axes[0].length * loop->axes[1].length,
                  planes = loop->elements / plane;
    const int64_t shares = om_max(om_min(om_get_num_threads() / planes, plane / grain), 1);
    job->streamed = loop->elements > om_cache_sizes()->last * 3 / 4 / bytes;
    choose_pace(job, shares);
    const int64_t size = loop->size[QUANT_OUT];
    for (int axis = 0; job->streamed && axis < 2; axis++)
        if (loop->axes[axis].step[QUANT_OUT] == size && job->pace[axis] < loop->axes[axis].length)
            job->lead[axis] = (int64_t)((uintptr_t)loop->data[QUANT_OUT] % OM_CACHE_LINE) / size;

    const int64_t down = blocks_along(job, 1);
    job->band = !job->turned ? 1 : job->staged[QUANT_OUT] ? down : om_ceil_div(down, shares);
    const int64_t blocks = om_round_up(down, job->band) * blocks_along(job, 0) * planes;
    om_parallel_for(blocks, grain / om_ceil_div(loop->elements, blocks), run_blocks, job);
}

void quant_walk(const quant_loop *loop, om_isa isa, quant_kernel *kernel,
                const quant_parameters *parameters, bool packs) {
    const int64_t rows = loop->axes[1].length, columns = loop->axes[0].length;
    walk job = {loop, om_quant_move_kernels[isa], kernel, parameters, .turned = false};
    for (int k = 0; k < QUANT_OPERANDS; k++)
        job.staged[k] = needs_staging(loop, k);
    job.packed = packs && rows >= PACKED_SIDE && columns >= PACKED_SIDE &&
                 loop->axes[1].step[QUANT_OUT] == 1 && !job.staged[QUANT_A];
    /* So few elements fit the scratch whatever their sizes. */
    if (loop->rank == 2 && loop->elements <= QUANT_SMALL)
        run_block(&job, loop->data, rows, columns);
    else
        run_large(&job);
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

void quant_walk_small(om_isa isa, quant_kernel *kernel, const quant_parameters *parameters,
                      const om_tensor *out, const om_tensor *a, const om_tensor *b,
                      int64_t elements) {
    _Alignas(OM_CACHE_LINE) char scratch[2][QUANT_SMALL * sizeof(int32_t)];
    char *first = row_major(isa, a, scratch[0]),
         *second = b ? row_major(isa, b, scratch[1]) : first;
    kernel(parameters, &(quant_block){{out->data, first, second}, .rows = 1, .columns = elements});
}
