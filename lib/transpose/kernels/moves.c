/* Kernels that shuffle nothing: elements one at a time, long runs, streaming and prefetching. */
#include "core/arith.h"
#include "lookahead.h"
#include "pieces.h"
#include "scalar.h"

enum { CLOSE_ROWS = 4 };

/* Moves on to the next group of rows. The last one may overlap the one before it. */
INLINE void next_rows(om_lookahead *ahead) {
    ahead->done = 0;
    if (ahead->row + OM_AHEAD_ROWS < ahead->height) {
        ahead->row = om_min(ahead->row + OM_AHEAD_ROWS, ahead->height - OM_AHEAD_ROWS);
    } else if (--ahead->copies > 0) {
        ahead->in += ahead->in_copy;
        ahead->row = 0;
    } else {
        ahead->pace = ahead->credit = 0;
    }
}

/* Prefetches the share of the next block that corresponds to `bytes` of this one. It goes along a
 * few rows at a time. Memory serves that order faster than one row at a time, and much faster than
 * the order of the tiles. */
__attribute__((noinline)) void OM_PER_ISA(om_look_ahead)(om_lookahead *ahead, int64_t bytes) {
    ahead->credit += bytes * ahead->pace;
    while (ahead->credit > 0) {
        const char *in = ahead->in + ahead->done;
        const int64_t *rows = ahead->rows + ahead->row;
        UNROLL
        for (int k = 0; k < OM_AHEAD_ROWS; k++)
            __builtin_prefetch(in + rows[k], 0, 1);
        ahead->credit -= OM_AHEAD_ROWS * OM_CACHE_LINE * OM_EVEN_PACE;
        ahead->done += OM_CACHE_LINE;
        if (__builtin_expect(ahead->done >= ahead->row_bytes, 0))
            next_rows(ahead);
    }
}

INLINE void move_row(om_block block, int64_t x, int64_t begin, int64_t end, int piece, fit how) {
    const char *from = block.in + x * block.in_step;
    char *to = block.out + block.out_rows[x];
    _Pragma("GCC unroll 4") for (int64_t y = begin; y < end; y++)
        move_element(to + y * block.out_step, from + block.in_rows[y], block.size, piece, how);
}

/* Writes several output rows together. They read the same cache lines of the input, which might be
 * evicted between one row and the next. */
INLINE void move_close_rows(om_block block, int64_t x, int rows, int size) {
    const char *from = block.in + x * block.in_step;
    char *to[CLOSE_ROWS];
    UNROLL
    for (int k = 0; k < rows; k++)
        to[k] = block.out + block.out_rows[x + k];
    look_ahead(block.ahead, rows * block.height * size);
    _Pragma("GCC unroll 2") for (int64_t y = 0; y < block.height; y++) {
        const char *row = from + block.in_rows[y];
        UNROLL
        for (int k = 0; k < rows; k++)
            move_piece(to[k] + y * block.out_step, row + k * block.in_step, size);
    }
}

INLINE void move_matrix(om_block block, int piece) {
    const bool packed = block.in_step == block.size && block.out_step == block.size;
    /* A spilled move reads on into the next element of the input's row, or the gap before it. */
    const bool may_spill = block.out_step == block.size && block.in_step >= block.size &&
                           block.in_step <= OM_CACHE_LINE;
    int64_t x = 0;
    if (piece <= 16 && block.size == piece && !packed &&
        om_abs(block.in_step) <= 2 * OM_CACHE_LINE) {
        for (; x + CLOSE_ROWS <= block.width; x += CLOSE_ROWS)
            move_close_rows(block, x, CLOSE_ROWS, piece);
        for (; x + 2 <= block.width; x += 2)
            move_close_rows(block, x, 2, piece);
    }
    for (; x < block.width; x++) {
        look_ahead(block.ahead, block.height * block.size);
        if (block.size == piece) {
            move_row(block, x, 0, block.height, piece, EXACT);
            continue;
        }
        const bool spill = piece <= 16 && may_spill && x + 1 < block.width && block.height > 0;
        const int64_t spilled = spill ? block.height - 1 : 0;
        move_row(block, x, 0, spilled, piece, SPILLED);
        move_row(block, x, spilled, block.height, piece, OVERLAPPED);
    }
}

INLINE void move_elements_by(const om_block *block, int piece) {
    for (int64_t copy = 0; copy < block->copies; copy++)
        move_matrix(copy_of(block, copy), piece);
}

/* Fewer bytes than a cache line. */
INLINE void move_few(char *to, const char *from, int64_t bytes) {
    if (VEC_BYTES == OM_CACHE_LINE)
        vec_store_first(to, vec_load_first(from, (size_t)bytes), (size_t)bytes);
    else
        memcpy(to, from, (size_t)bytes);
}

/* Whole cache lines get streaming stores, and the ragged ends get ordinary ones. */
INLINE void stream_run(char *to, const char *from, int64_t bytes, om_lookahead *ahead) {
    int64_t done = om_min(om_steps_to_line(to, 1), bytes);
    if (done)
        move_few(to, from, done);
    while (done + OM_CACHE_LINE <= bytes) {
        const int64_t burst = om_min((bytes - done) & -OM_CACHE_LINE, 16 * OM_CACHE_LINE);
        look_ahead(ahead, burst);
        for (const int64_t end = done + burst; done < end; done += VEC_BYTES)
            vec_stream(to + done, vec_load(from + done));
    }
    if (done < bytes)
        move_few(to + done, from + done, bytes - done);
}

/* Streams a row of elements that are each a cache line or more. The line in which two elements meet
 * is put together in `seam`, so that it can be streamed whole. */
INLINE void stream_row(char *to, const char *from, const om_block *block) {
    const int64_t size = block->size;
    int64_t shared = 0; /* bytes of this element that went out with the one before */
    for (int64_t y = 0; y < block->height; y++, to += size) {
        const char *element = from + block->in_rows[y];
        const int64_t tail = y + 1 < block->height ? (uintptr_t)(to + size) % OM_CACHE_LINE : 0;
        char seam[2 * OM_CACHE_LINE];
        if (tail) {
            move_piece(seam, element + size - OM_CACHE_LINE, OM_CACHE_LINE);
            move_piece(seam + OM_CACHE_LINE, from + block->in_rows[y + 1], OM_CACHE_LINE);
        }
        stream_run(to + shared, element + shared, size - tail - shared, block->ahead);
        if (tail)
            stream_run(to + size - tail, seam + OM_CACHE_LINE - tail, OM_CACHE_LINE, block->ahead);
        shared = tail ? OM_CACHE_LINE - tail : 0;
    }
}

/* The same where each element is whole cache lines of the output. */
INLINE void stream_aligned_row(char *to, const char *from, om_block block) {
    for (int64_t y = 0; y < block.height; y++) {
        const char *line = from + block.in_rows[y];
        look_ahead(block.ahead, block.size);
        for (const char *end = to + block.size; to < end;
             to += OM_CACHE_LINE, line += OM_CACHE_LINE) {
            UNROLL
            for (int done = 0; done < OM_CACHE_LINE; done += VEC_BYTES)
                vec_stream(to + done, vec_load(line + done));
        }
    }
}

static void stream_elements(const om_block *batch) {
    OM_ASSERT(batch->height <= 1 || batch->out_step == batch->size);
    for (int64_t copy = 0; copy < batch->copies; copy++) {
        const om_block block = copy_of(batch, copy);
        for (int64_t x = 0; x < block.width; x++) {
            char *to = block.out + block.out_rows[x];
            if (((uintptr_t)to | block.size) % OM_CACHE_LINE == 0)
                stream_aligned_row(to, block.in + x * block.in_step, block);
            else
                stream_row(to, block.in + x * block.in_step, &block);
        }
    }
}

static void move_elements(const om_block *block) {
    if (block->stream && block->size >= OM_CACHE_LINE)
        stream_elements(block);
    else
        BY_LARGEST_PIECE(block->size, move_elements_by, block);
}

/* All but the first and last pieces are whole cache lines of the output. */
INLINE void copy_lines(char *to, const char *from, int64_t bytes) {
    const int64_t last = bytes - OM_CACHE_LINE;
    move_piece(to, from, OM_CACHE_LINE);
    for (int64_t done = om_steps_to_line(to, 1); done < last; done += OM_CACHE_LINE) {
        move_piece(to + done, from + done, OM_CACHE_LINE);
        __asm__ volatile(""); /* or the compiler may call memcpy */
    }
    move_piece(to + last, from + last, OM_CACHE_LINE);
}

INLINE void move_runs_by(const om_block *batch, bool calls_library) {
    const int64_t bytes = batch->height * batch->size;
    for (int64_t copy = 0; copy < batch->copies; copy++) {
        const om_block block = copy_of(batch, copy);
        for (int64_t x = 0; x < block.width; x++) {
            char *to = block.out + block.out_rows[x];
            const char *from = block.in + x * block.in_step;
            if (block.stream)
                stream_run(to, from, bytes, NULL);
            else if (calls_library || bytes < 2 * OM_CACHE_LINE)
                memcpy(to, from, (size_t)bytes);
            else
                copy_lines(to, from, bytes);
        }
    }
}

static void move_runs(const om_block *batch) {
    move_runs_by(batch, true);
}

static void move_runs_in_lines(const om_block *batch) {
    move_runs_by(batch, false);
}

static void flush(const om_staged_rows *given) {
    const om_staged_rows rows = *given;
    for (int64_t row = 0; row < rows.count; row++) {
        const char *from = rows.buffer + row * rows.pitch;
        char *to = rows.out + rows.out_rows[row];
        const int64_t start = rows.move_start ? om_steps_to_line(to, 1) : 0;
        int64_t end = rows.bytes;
        if (rows.move_end)
            end = om_min(end + om_steps_to_line(to + end, 1), rows.held);
        else if (!rows.move_start && rows.pitch == rows.bytes)
            for (; row + 1 < rows.count && rows.out + rows.out_rows[row + 1] == to + end; row++)
                end += rows.bytes;
        if (start < end)
            stream_run(to + start, from + start, end - start, rows.ahead);
    }
}

static void fence(void) {
    vec_stream_fence();
}

const om_move_kernels OM_PER_ISA(om_transpose_moves) = {.elements = move_elements,
                                                        .runs = move_runs,
                                                        .runs_in_lines = move_runs_in_lines,
                                                        .flush = flush,
                                                        .fence = fence};
