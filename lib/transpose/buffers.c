#include "transpose/buffers.h"

#include "core/arith.h"
#include "core/assert.h"

void om_prepare_buffers(om_copy_buffers *through, const om_schedule *schedule) {
    for (int64_t row = 0; row < schedule->slice; row++)
        through->rows[row] = row * schedule->pitch;
    for (int64_t row = 0; schedule->by.pack && row < OM_MAX_PACKED_ROWS; row++)
        through->in_rows[row] = row * schedule->pack_pitch;
}

void om_prefetch_ragged_ends(const om_copy_task *of, const char *out, int64_t first,
                             int64_t count) {
    if (of->move_start && of->move_end)
        return;
    const int64_t *rows = of->block.out_rows + first;
    for (int64_t k = 0; k < count; k++) {
        const char *start = out + rows[k];
        while (!of->block.stream && k + 1 < count && rows[k + 1] == rows[k] + of->row_bytes)
            k++;
        const char *end = out + rows[k] + of->row_bytes;
        if (!of->move_start && (uintptr_t)start % OM_CACHE_LINE)
            __builtin_prefetch(start, 1, 1);
        if (!of->move_end && (uintptr_t)end % OM_CACHE_LINE)
            __builtin_prefetch(end, 1, 1);
    }
}

/* Moves the input rows from `y` on into the buffer, behind those before them. */
static void stage_rows(const om_schedule *schedule, const om_block *slice, int64_t y,
                       int64_t count) {
    om_block part = *slice;
    part.in_rows += y;
    part.out += y * part.size;
    part.height = count;
    if (count > 0)
        schedule->by.kernel(&part);
}

/* Rolling streams the middle of each row. The first and last lines are staged like short rows. */
static void roll_slice(const om_schedule *schedule, const om_block *slice, om_staged_rows rows,
                       int64_t lines) {
    const int64_t line = OM_CACHE_LINE / slice->size, rolled = lines * OM_CACHE_LINE;
    stage_rows(schedule, slice, 0, line);
    if (!rows.move_start) {
        om_staged_rows heads = rows;
        heads.bytes = 0;
        heads.move_end = true;
        schedule->by.moves->flush(&heads);
    }
    om_block middle = *slice;
    middle.out = rows.out;
    middle.out_rows = rows.out_rows + rows.count - slice->width;
    middle.height = (lines + 1) * line;
    schedule->by.roll(&middle, slice->out);
    if (rolled == rows.bytes)
        return;
    stage_rows(schedule, slice, middle.height, slice->height - middle.height);
    rows.buffer += rolled;
    rows.out += rolled;
    rows.bytes -= rolled;
    rows.held -= rolled;
    rows.move_start = true;
    schedule->by.moves->flush(&rows);
}

/* Passes the block through the buffer, a slice of output rows at a time. */
static void run_staged(const om_schedule *schedule, const om_copy_task *whole,
                       om_copy_buffers *through) {
    om_block slice = whole->block;
    slice.out = through->buffer;
    slice.out_rows = through->rows;
    slice.out_pitch = schedule->pitch;
    om_staged_rows rows = {
        .out = whole->block.out,
        .pitch = schedule->pitch,
        .bytes = whole->row_bytes,
        .held = slice.height * slice.size,
        .ahead = slice.ahead,
        .move_start = whole->move_start,
        .move_end = whole->move_end,
    };
    const int64_t lines =
        schedule->by.roll ? om_min(rows.bytes, rows.held - OM_CACHE_LINE) / OM_CACHE_LINE : 0;
    const int64_t width = whole->block.width,
                  tile = om_ceil_div(schedule->by.roll ? OM_CACHE_LINE : 16, slice.size);
    const int64_t last = om_max(width - om_min(tile, schedule->slice), 0);
    for (int64_t next = 0; next < width; next += schedule->slice) {
        const int64_t x = om_min(next, last); /* the last slice moves back, to fill a tile */
        slice.in = whole->block.in + x * slice.in_step;
        slice.width = om_min(schedule->slice, width - x);
        rows.buffer = through->buffer + (next - x) * rows.pitch;
        rows.out_rows = whole->block.out_rows + next;
        rows.count = slice.width - (next - x);
        om_prefetch_ragged_ends(whole, rows.out, next, rows.count);
        if (lines > 0) {
            OM_ASSERT(slice.width * rows.pitch + rows.held <= OM_STAGE_BYTES);
            roll_slice(schedule, &slice, rows, lines);
        } else {
            OM_ASSERT(rows.held <= rows.pitch && slice.width * rows.pitch <= OM_STAGE_BYTES);
            schedule->by.kernel(&slice);
            schedule->by.moves->flush(&rows);
        }
    }
}

/* Copies one matrix's input to the buffer, and points the block at the copy. */
static void pack(const om_schedule *schedule, om_block *block, om_copy_buffers *through) {
    OM_ASSERT(block->height * schedule->pack_pitch <= OM_PACK_ROOM);
    schedule->by.pack(block, through->input, schedule->pack_pitch);
    block->in = through->input;
    block->in_step = block->size;
    block->in_rows = through->in_rows;
    block->in_pitch = schedule->pack_pitch;
}

void om_run_buffered(const om_schedule *schedule, om_store_mode mode, const om_copy_task *batch,
                     om_copy_buffers *through) {
    for (int64_t copy = 0; copy < batch->block.copies; copy++) {
        om_copy_task one = *batch;
        one.block.copies = 1;
        one.block.in += copy * one.block.in_copy;
        one.block.out += copy * one.block.out_copy;
        if (schedule->by.pack)
            pack(schedule, &one.block, through);
        if (mode == OM_STORE_STAGED)
            run_staged(schedule, &one, through);
        else
            schedule->by.kernel(&one.block);
    }
}
