/* Visits a schedule's blocks, on as many threads as the work is worth. */
#include "transpose/run.h"

#include "core/arith.h"
#include "core/parallel.h"
#include "cpu/tuning.h"
#include "transpose/buffers.h"

/* Prefetching is left out if rows are so short that it would fetch each line this many times. */
enum { MOST_EXCESS = 3 };

/* Where a side is cut into `count` blocks. Each cut lies `back` elements before a multiple of the
 * block size, so that it falls on the start of a cache line. */
typedef struct cuts {
    int64_t count, back;
} cuts;

typedef struct job {
    const om_schedule *schedule;
    const char *in;
    char *out;
    cuts x, y;
    om_store_mode mode;
} job;

/* The position of one block in the loops. */
typedef struct cursor {
    int64_t index[OM_MAX_LOOPS];
    int64_t in, out;
} cursor;

static cuts cut_side(const om_side *side, const char *start) {
    if (side->length <= side->block)
        return (cuts){1, 0};
    int64_t back = 0;
    if (side->cut_freely && side->step > 0 && side->block * side->step % OM_CACHE_LINE == 0)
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

static cursor seek(const job *work, int64_t block) {
    cursor at = {0};
    for (int loop = 0; block > 0; loop++) {
        at.index[loop] = block % loop_length(work, loop);
        block /= loop_length(work, loop);
        at.in += at.index[loop] * work->schedule->loops[loop].in;
        at.out += at.index[loop] * work->schedule->loops[loop].out;
    }
    return at;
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

/* Where two blocks share a cache line of a short staged row, the first block writes all of it. */
static void share_lines(om_copy_task *to, const om_schedule *schedule, int64_t y) {
    om_block *block = &to->block;
    const int64_t left = schedule->y.length - y - block->height;
    to->move_start = y > 0;
    to->move_end = left > 0;
    if (!schedule->traits.aligns_alike || om_steps_to_line(block->out + to->row_bytes, 1) > 0)
        block->height += om_min(om_ceil_div(OM_CACHE_LINE, block->size), left);
}

static void locate(om_copy_task *to, const job *work, const cursor *at) {
    const om_schedule *schedule = work->schedule;
    const om_side *xs = &schedule->x, *ys = &schedule->y;
    const int64_t column = at->index[schedule->x_loop], row = at->index[schedule->y_loop];
    const int64_t x = cut_at(xs, work->x, column), y = cut_at(ys, work->y, row);
    const int64_t x_turns = x < xs->period ? 0 : x / xs->period;
    const int64_t y_turns = y < ys->period ? 0 : y / ys->period;
    om_block *block = &to->block;
    *block = schedule->block;
    block->in = work->in + (at->in + x * xs->step + y_turns * ys->stride);
    block->out = work->out + (at->out + y * ys->step + x_turns * xs->stride);
    block->in_rows += y - y_turns * ys->period;
    block->out_rows += x - x_turns * xs->period;
    block->width = cut_at(xs, work->x, column + 1) - x;
    block->height = cut_at(ys, work->y, row + 1) - y;
    block->copies = om_min(block->copies, schedule->batch_length -
                                              at->index[schedule->batch_loop] * block->copies);
    block->stream = work->mode == OM_STORE_STREAMED;
    to->row_bytes = block->height * block->size;
    to->move_start = to->move_end = false;
    if (work->mode == OM_STORE_STAGED &&
        (schedule->by.roll || ys->block * block->size < OM_LONG_ROW_BYTES))
        share_lines(to, schedule, y);
}

/* Makes a group of rows out of fewer, by cutting each into pieces. */
static void cut_rows(om_lookahead *ahead) {
    const int64_t pieces = OM_AHEAD_ROWS / ahead->height;
    ahead->row_bytes = om_round_up(om_ceil_div(ahead->row_bytes, pieces), OM_CACHE_LINE);
    for (int64_t k = 0, row = 0, start = 0; k < OM_AHEAD_ROWS; k++) {
        ahead->pieces[k] = ahead->rows[row] + start;
        if (++row == ahead->height)
            row = 0, start = om_min(start + ahead->row_bytes, (pieces - 1) * ahead->row_bytes);
    }
    ahead->rows = ahead->pieces;
    ahead->height = OM_AHEAD_ROWS;
}

/* Spreads the prefetching of `next` evenly over `now`, whose data is moved `passes` times. Returns
 * `ahead`, or null if there is to be none. */
static om_lookahead *look_at(om_lookahead *ahead, const om_schedule *schedule, const om_block *next,
                             const om_block *now, int passes) {
    const int64_t runs = schedule->input_runs;
    const int64_t rows = runs > 0 && runs < next->height ? runs : om_max(next->height, 1);
    const int64_t row_bytes = next->width * next->in_step * om_ceil_div(next->height, rows);
    const bool whole_lines =
        ((uintptr_t)next->in | next->in_rows[rows > 1] | row_bytes) % OM_CACHE_LINE == 0;
    *ahead = (om_lookahead){
        .in = next->in,
        .rows = next->in_rows,
        .height = rows,
        .copies = next->copies,
        .in_copy = next->in_copy,
        .row_bytes =
            whole_lines ? row_bytes : om_round_up(row_bytes + OM_CACHE_LINE / 2, OM_CACHE_LINE),
    };
    if (rows < OM_AHEAD_ROWS)
        cut_rows(ahead);
    const int64_t fetched =
        next->copies * om_round_up(ahead->height, OM_AHEAD_ROWS) * ahead->row_bytes;
    const int64_t moved = om_max(passes * now->copies * now->width * now->height * now->size, 1);
    ahead->pace = om_ceil_div(fetched * OM_EVEN_PACE, moved);
    const int64_t needed = next->copies * next->width * next->in_step * next->height;
    return fetched <= MOST_EXCESS * needed ? ahead : NULL;
}

static void walk(const job *work, int64_t begin, int64_t end, om_copy_buffers *through) {
    const om_schedule *schedule = work->schedule;
    cursor at = seek(work, begin);
    om_copy_task tasks[2];
    locate(&tasks[begin & 1], work, &at);
    for (int64_t index = begin; index < end; index++) {
        om_copy_task *now = &tasks[index & 1], *next = &tasks[~index & 1];
        om_lookahead ahead;
        if (index + 1 < end) {
            advance(&at, work);
            locate(next, work, &at);
            if (schedule->prefetch == OM_PREFETCH_TILES) {
                now->block.lead = next->block.in + next->block.in_rows[0] -
                                  (now->block.in + now->block.in_rows[0]);
            } else if (schedule->prefetch == OM_PREFETCH_ROWS) {
                now->block.ahead =
                    look_at(&ahead, schedule, &next->block, &now->block,
                            1 + (work->mode == OM_STORE_STAGED) + (schedule->by.pack != NULL));
            }
            /* A merge writes one run, and its table does not list all its rows. */
            if (next->block.stream && schedule->traits.method != OM_BY_MERGES)
                for (int64_t copy = 0; copy < next->block.copies; copy++)
                    om_prefetch_ragged_ends(next, next->block.out + copy * next->block.out_copy, 0,
                                            next->block.width);
        }
        if (through)
            om_run_buffered(schedule, work->mode, now, through);
        else
            schedule->by.kernel(&now->block);
    }
    if (work->mode != OM_STORE_CACHED)
        schedule->by.moves->fence();
}

static void walk_directly(void *context, int64_t begin, int64_t end) {
    walk(context, begin, end, NULL);
}

static void walk_buffered(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    om_copy_buffers through;
    om_prepare_buffers(&through, work->schedule);
    walk(work, begin, end, &through);
}

void om_run_blocks(const om_schedule *schedule, char *out, const char *in) {
    job work = {.schedule = schedule,
                .in = in,
                .out = out,
                .x = cut_side(&schedule->x, in),
                .y = cut_side(&schedule->y, out),
                .mode = om_store_mode_for(schedule, out)};
    int64_t blocks = 1;
    for (int loop = 0; loop < schedule->loop_count; loop++)
        blocks *= loop_length(&work, loop);
    const int64_t grain =
        blocks / om_max(schedule->traits.bytes / om_grain(OM_GRAIN_TRANSPOSE_BYTES), 1);
    om_parallel_for(
        blocks, schedule->one_thread ? blocks : grain,
        work.mode == OM_STORE_STAGED || schedule->by.pack ? walk_buffered : walk_directly, &work);
}
