/* Walks a schedule's blocks, on as many threads as they are worth. */
#include "core/arith.h"
#include "core/parallel.h"
#include "transpose/schedule.h"

enum {
    BYTES_PER_THREAD = 128 << 10,
    LONG_ROW_BYTES = 2048, /* a staged row this long can afford to share its end lines */
};

/* Where a side is cut. All cuts move `back` from the multiples of the block, to fall on lines. */
typedef struct cuts {
    int64_t count, back;
} cuts;

typedef struct job {
    const om_schedule *schedule;
    const char *in;
    char *out;
    cuts x, y;
} job;

/* The position of one block in the loops. */
typedef struct cursor {
    int64_t index[OM_MAX_RANK + 2];
    int64_t in, out;
} cursor;

static cuts cut_side(const om_side *side, const char *start) {
    if (side->length <= side->block)
        return (cuts){1, 0};
    int64_t back = 0;
    if (side->step > 0 && side->block * side->step % OM_CACHE_LINE == 0)
        back = om_steps_to_line((const void *)-(uintptr_t)start, side->step);
    return (cuts){om_ceil_div(side->length + back, side->block), back};
}

static int64_t cut_at(const om_side *side, cuts at, int64_t index) {
    if (index == 0 || index == at.count)
        return index ? side->length : 0;
    return om_min(om_max(index * side->block - at.back, side->least), side->length - side->least);
}

static int64_t loop_length(const job *work, int loop) {
    const om_schedule *schedule = work->schedule;
    return loop == schedule->x_loop   ? work->x.count
           : loop == schedule->y_loop ? work->y.count
                                      : schedule->loops[loop].length;
}

static void seek(cursor *at, const job *work, int64_t block) {
    at->in = at->out = 0;
    for (int loop = 0; loop < work->schedule->loop_count; loop++) {
        at->index[loop] = 0;
        if (block == 0)
            continue;
        at->index[loop] = block % loop_length(work, loop);
        block /= loop_length(work, loop);
        at->in += at->index[loop] * work->schedule->loops[loop].in;
        at->out += at->index[loop] * work->schedule->loops[loop].out;
    }
}

static void advance(cursor *at, const job *work) {
    for (int loop = 0; loop < work->schedule->loop_count; loop++) {
        const om_copy_axis *axis = &work->schedule->loops[loop];
        if (++at->index[loop] < loop_length(work, loop)) {
            at->in += axis->in;
            at->out += axis->out;
            return;
        }
        at->in -= (at->index[loop] - 1) * axis->in;
        at->out -= (at->index[loop] - 1) * axis->out;
        at->index[loop] = 0;
    }
}

/* Returns the block's first position along the output's rows. */
static int64_t locate(om_block *block, const job *work, const cursor *at) {
    const om_schedule *schedule = work->schedule;
    const om_side *xs = &schedule->x, *ys = &schedule->y;
    const int64_t column = at->index[schedule->x_loop], row = at->index[schedule->y_loop];
    const int64_t x = cut_at(xs, work->x, column), y = cut_at(ys, work->y, row);
    const int64_t x_turns = x < xs->period ? 0 : x / xs->period;
    const int64_t y_turns = y < ys->period ? 0 : y / ys->period;
    *block = (om_block){
        .in = work->in + (at->in + x * xs->step + y_turns * ys->stride),
        .out = work->out + (at->out + y * ys->step + x_turns * xs->stride),
        .in_rows = ys->rows + (y - y_turns * ys->period),
        .out_rows = xs->rows + (x - x_turns * xs->period),
        .width = cut_at(xs, work->x, column + 1) - x,
        .height = cut_at(ys, work->y, row + 1) - y,
        .size = schedule->size,
        .in_step = xs->step,
        .out_step = ys->step,
        .stream = schedule->mode == OM_STORE_STREAMED,
    };
    return y;
}

typedef struct stage {
    _Alignas(OM_CACHE_LINE) char buffer[OM_STAGE_BYTES];
    int64_t pitch, rows[OM_MAX_BLOCK_SIDE];
} stage;

static void start_stage(stage *to, const om_schedule *schedule) {
    const om_side *y = &schedule->y;
    to->pitch = y->block * schedule->size;
    if (y->block < y->length) {
        to->pitch += om_ceil_div(OM_CACHE_LINE, schedule->size) * schedule->size;
        to->pitch = om_round_up(to->pitch, OM_CACHE_LINE);
    }
    for (int64_t row = 0; row < schedule->x.block; row++)
        to->rows[row] = row * to->pitch;
}

static void run_staged(const om_schedule *schedule, om_block *block, int64_t y, stage *through) {
    const int64_t size = block->size, bytes = block->height * size;
    const int64_t left = schedule->y.length - y - block->height;
    const bool move_ends = schedule->y.block * size < LONG_ROW_BYTES;
    const bool ends_on_line = schedule->rows_align_alike &&
                              om_steps_to_line(block->out + bytes, 1) == 0;
    if (move_ends && !ends_on_line)
        block->height += om_min(om_ceil_div(OM_CACHE_LINE, size), left);
    const om_staged_rows rows = {
        .buffer = through->buffer,
        .out = block->out,
        .out_rows = block->out_rows,
        .count = block->width,
        .pitch = through->pitch,
        .bytes = bytes,
        .held = block->height * size,
        .move_start = move_ends && y > 0,
        .move_end = move_ends && left > 0,
    };
    block->out = through->buffer;
    block->out_rows = through->rows;
    block->out_ahead = 0;
    schedule->kernel(block);
    schedule->moves->flush(&rows);
}

static void walk(const job *work, int64_t begin, int64_t end, stage *through) {
    const om_schedule *schedule = work->schedule;
    cursor at;
    om_block blocks[2];
    seek(&at, work, begin);
    int64_t next_y = locate(&blocks[begin & 1], work, &at);
    for (int64_t index = begin; index < end; index++) {
        om_block *block = &blocks[index & 1], *next = &blocks[~index & 1];
        const int64_t y = next_y;
        if (index + 1 < end) {
            advance(&at, work);
            next_y = locate(next, work, &at);
            block->in_ahead = next->in + next->in_rows[0] - (block->in + block->in_rows[0]);
            block->out_ahead = next->out + next->out_rows[0] - (block->out + block->out_rows[0]);
        }
        if (through)
            run_staged(schedule, block, y, through);
        else
            schedule->kernel(block);
    }
    if (schedule->mode != OM_STORE_CACHED)
        schedule->moves->fence();
}

static void walk_directly(void *context, int64_t begin, int64_t end) {
    walk(context, begin, end, NULL);
}

static void walk_staged(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    stage through;
    start_stage(&through, work->schedule);
    walk(work, begin, end, &through);
}

void om_run_schedule(const om_schedule *schedule, char *out, const char *in) {
    job work = {schedule, in, out, cut_side(&schedule->x, in), cut_side(&schedule->y, out)};
    int64_t blocks = 1;
    for (int loop = 0; loop < schedule->loop_count; loop++)
        blocks *= loop_length(&work, loop);
    const int64_t grain = blocks / om_max(schedule->bytes / BYTES_PER_THREAD, 1);
    om_parallel_for(blocks, grain, schedule->mode == OM_STORE_STAGED ? walk_staged : walk_directly,
                    &work);
}
