#include "quant/walk.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/parallel.h"
#include "core/system.h"
#include "quant/stage.h"

OM_DISPATCH_TABLE(quant_move_kernels, om_quant_move_kernels);

enum {
    SCRATCH_BYTES = 64 << 10,
    SMALL_ELEMENTS = 4096, /* fit the scratch whatever their sizes, and stay on one thread */
    SHORT_ROW = 16,        /* shorter rows are staged, to be run as one long row */
    PACKED_SIDE = 64,      /* the least rows and columns for which a result is turned as bits */
    PACKED_ROWS = 512,     /* as bits, a cache line */
    BYTES_WORTH_A_THREAD = 256 << 10,
};

typedef struct walk {
    const quant_loop *loop;
    const quant_move_kernels *moves;
    quant_kernel *kernel;
    const quant_parameters *parameters;
    bool staged[QUANT_OPERANDS]; /* passes through the scratch, having no contiguous rows */
    bool packed;                 /* the output is transposed, and passes through it as bits */
    quant_store store;           /* for what is written straight to the output */
    int64_t rows, columns;       /* of a whole block */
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
    return (quant_matrix){corner[k], job->loop->axes[1].step[k], job->loop->axes[0].step[k]};
}

/* Turns the bits of a block, a strip at a time, and spreads them over the output's rows. */
static void unpack_block(const walk *job, const quant_block *bits, char *out) {
    enum { STRIP = 64, PITCH = PACKED_ROWS / 8 };
    _Alignas(OM_CACHE_LINE) char strip[(STRIP + 1) * PITCH];
    const int64_t out_pitch = job->loop->axes[0].step[QUANT_OUT];
    for (int64_t first = 0; first < bits->columns; first += STRIP) {
        const int64_t count = om_min(STRIP, bits->columns - first);
        const quant_matrix from = {bits->data[QUANT_OUT] + first, 1, bits->pitch[QUANT_OUT]};
        quant_copy_matrix(job->moves, &(quant_matrix){strip, PITCH, 1}, &from, count,
                          om_ceil_div(bits->rows, 8), 1);
        const quant_block rows = {{out + first * out_pitch, strip, strip},
                                  {out_pitch, PITCH, 0},
                                  count,
                                  bits->rows,
                                  job->store};
        job->moves->unpack(NULL, &rows);
    }
}

static inline void run_block(const walk *job, char *const *corner, int64_t rows, int64_t columns) {
    _Alignas(OM_CACHE_LINE) char scratch[SCRATCH_BYTES + QUANT_OPERANDS * OM_CACHE_LINE];
    const int64_t *size = job->loop->size;
    const bool packed = job->packed && columns >= PACKED_SIDE;
    quant_block block = {.rows = rows, .columns = columns, .store = job->store};
    char *unused = scratch;
    bool dense = !packed;
    for (int k = QUANT_OPERANDS - 1; k >= 0; k--) {
        const quant_matrix own = in_place(job, corner, k);
        const quant_matrix staged = {unused, columns * size[k], size[k]};
        block.data[k] = job->staged[k] ? staged.data : own.data;
        block.pitch[k] = job->staged[k] ? staged.row_step : own.row_step;
        dense &= block.pitch[k] == staged.row_step;
        if (job->staged[k] && k != QUANT_OUT) {
            quant_copy_matrix(job->moves, &staged, &own, rows, columns, size[k]);
            unused += om_round_up(rows * staged.row_step, OM_CACHE_LINE);
        }
    }
    if (job->staged[QUANT_OUT])
        block.store = packed ? QUANT_STORE_PACKED : QUANT_STORE_CACHED;
    if (dense) {
        block.rows = 1;
        block.columns = rows * columns;
    }
    job->kernel(job->parameters, &block);
    if (packed) {
        unpack_block(job, &block, corner[QUANT_OUT]);
    } else if (job->staged[QUANT_OUT]) {
        const quant_matrix own = in_place(job, corner, QUANT_OUT);
        const quant_matrix staged = {unused, columns * size[QUANT_OUT], size[QUANT_OUT]};
        quant_copy_matrix(job->moves, &own, &staged, rows, columns, size[QUANT_OUT]);
    }
}

static void run_blocks(void *context, int64_t begin, int64_t end) {
    const walk *job = context;
    const quant_loop *loop = job->loop;
    for (int64_t number = begin; number < end; number++) {
        char *corner[QUANT_OPERANDS] = {loop->data[0], loop->data[1], loop->data[2]};
        int64_t extent[2] = {job->columns, job->rows}, rest = number;
        for (int axis = 0; axis < loop->rank; axis++) {
            const quant_axis *along = &loop->axes[axis];
            const int64_t pace = axis < 2 ? extent[axis] : 1;
            const int64_t count = om_ceil_div(along->length, pace), first = rest % count * pace;
            rest /= count;
            if (axis < 2)
                extent[axis] = om_min(pace, along->length - first);
            for (int k = 0; k < QUANT_OPERANDS; k++)
                corner[k] += first * along->step[k];
        }
        run_block(job, corner, extent[1], extent[0]);
    }
    if (job->store == QUANT_STORE_STREAMED)
        job->moves->fence();
}

/* Rounds down to whole cache lines of bytes, where that leaves any. */
static int64_t whole_lines(int64_t count) {
    return count < OM_CACHE_LINE ? om_max(count, 1) : count / OM_CACHE_LINE * OM_CACHE_LINE;
}

static void choose_block(walk *job) {
    const quant_loop *loop = job->loop;
    const int64_t rows = loop->axes[1].length, columns = loop->axes[0].length;
    int64_t staged_bytes = 0, turned_size = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        staged_bytes += job->staged[k] ? loop->size[k] : 0;
        turned_size = is_transposed(loop, k) ? om_max(turned_size, loop->size[k]) : turned_size;
    }
    if (job->packed) {
        job->rows = om_min(rows, PACKED_ROWS);
        job->columns = om_min(columns, whole_lines(SCRATCH_BYTES / om_ceil_div(job->rows, 8)));
    } else if (turned_size) {
        const int64_t capacity = SCRATCH_BYTES / staged_bytes;
        job->rows = om_min(rows, om_max(256 / turned_size, whole_lines(capacity / columns)));
        job->columns = om_min(columns, whole_lines(capacity / job->rows));
    } else {
        const int64_t capacity = staged_bytes ? SCRATCH_BYTES / 4 / staged_bytes : 1 << 16;
        job->columns = om_min(columns, whole_lines(capacity));
        job->rows = om_min(rows, capacity / job->columns);
    }
}

static void run_large(walk *job) {
    const quant_loop *loop = job->loop;
    const int64_t bytes = loop->size[QUANT_OUT] + loop->size[QUANT_A] + loop->size[QUANT_B];
    if (loop->elements > om_cache_sizes()->last * 3 / 4 / bytes)
        job->store = QUANT_STORE_STREAMED;
    choose_block(job);
    int64_t blocks = om_ceil_div(loop->axes[0].length, job->columns) *
                     om_ceil_div(loop->axes[1].length, job->rows);
    for (int axis = 2; axis < loop->rank; axis++)
        blocks *= loop->axes[axis].length;
    om_parallel_for(blocks, om_ceil_div(BYTES_WORTH_A_THREAD / bytes, loop->elements / blocks),
                    run_blocks, job);
}

void quant_walk(const quant_loop *loop, om_isa isa, quant_kernel *kernel,
                const quant_parameters *parameters, bool compares) {
    const int64_t rows = loop->axes[1].length, columns = loop->axes[0].length;
    walk job = {loop, om_quant_move_kernels[isa], kernel, parameters, .store = QUANT_STORE_CACHED};
    for (int k = 0; k < QUANT_OPERANDS; k++)
        job.staged[k] = needs_staging(loop, k);
    job.packed = compares && rows >= PACKED_SIDE && columns >= PACKED_SIDE &&
                 loop->axes[1].step[QUANT_OUT] == 1 && !job.staged[QUANT_A] && !job.staged[QUANT_B];
    if (loop->rank == 2 && loop->elements <= SMALL_ELEMENTS)
        run_block(&job, loop->data, rows, columns);
    else
        run_large(&job);
}
