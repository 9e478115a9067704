/* Kernels that shuffle nothing: elements one at a time, long runs, and streaming. */
#include "core/arith.h"
#include "lookahead.h"
#include "scalar.h"

INLINE void move_piece(char *to, const char *from, int piece) {
    if (piece < VEC_BYTES) {
        memcpy(to, from, (size_t)piece);
        return;
    }
    UNROLL
    for (int done = 0; done < piece; done += VEC_BYTES)
        vec_store(to + done, vec_load(from + done));
}

/* How an element is moved by pieces of a fixed size. */
typedef enum fit {
    EXACT,
    OVERLAPPED, /* two pieces, or as many cache lines as it takes */
    SPILLED,    /* one piece of twice the size, whose excess the next element overwrites */
} fit;

INLINE void move_element(char *to, const char *from, int64_t size, int piece, fit how) {
    if (how != OVERLAPPED) {
        move_piece(to, from, how == EXACT ? piece : 2 * piece);
        return;
    }
    move_piece(to, from, piece);
    for (int64_t done = piece; piece == OM_CACHE_LINE && done < size - piece; done += piece)
        move_piece(to + done, from + done, piece);
    move_piece(to + size - piece, from + size - piece, piece);
}

INLINE void move_row(om_block block, int64_t x, int64_t begin, int64_t end, int piece, fit how) {
    const char *from = block.in + x * block.in_step;
    char *to = block.out + block.out_rows[x];
    _Pragma("GCC unroll 4") for (int64_t y = begin; y < end; y++)
        move_element(to + y * block.out_step, from + block.in_rows[y], block.size, piece, how);
}

INLINE void move_matrix(om_block block, int piece) {
    const bool packed = block.in_step == block.size && block.out_step == block.size;
    for (int64_t x = 0; x < block.width; x++) {
        look_ahead(block.ahead, block.height * block.size);
        if (block.size == piece) {
            move_row(block, x, 0, block.height, piece, EXACT);
            continue;
        }
        const bool spill = piece <= 16 && packed && x + 1 < block.width && block.height > 0;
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

/* Whole cache lines go past the caches; the ragged ends cannot. */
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

/* Streams a row of elements that are each a cache line or more. */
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

static void stream_elements(const om_block *batch) {
    for (int64_t copy = 0; copy < batch->copies; copy++) {
        const om_block block = copy_of(batch, copy);
        for (int64_t x = 0; x < block.width; x++)
            stream_row(block.out + block.out_rows[x], block.in + x * block.in_step, &block);
    }
}

static void move_elements(const om_block *block) {
    if (block->stream && block->size >= OM_CACHE_LINE)
        stream_elements(block);
    else if (block->size >= 64)
        move_elements_by(block, 64);
    else if (block->size >= 32)
        move_elements_by(block, 32);
    else if (block->size >= 16)
        move_elements_by(block, 16);
    else if (block->size >= 8)
        move_elements_by(block, 8);
    else if (block->size >= 4)
        move_elements_by(block, 4);
    else if (block->size >= 2)
        move_elements_by(block, 2);
    else
        move_elements_by(block, 1);
}

static void move_runs(const om_block *batch) {
    const int64_t bytes = batch->height * batch->size;
    for (int64_t copy = 0; copy < batch->copies; copy++) {
        const om_block block = copy_of(batch, copy);
        for (int64_t x = 0; x < block.width; x++) {
            char *to = block.out + block.out_rows[x];
            const char *from = block.in + x * block.in_step;
            if (block.stream)
                stream_run(to, from, bytes, NULL);
            else
                memcpy(to, from, (size_t)bytes);
        }
    }
}

static void pack(const om_block *given, char *buffer, int64_t pitch) {
    const om_block block = *given;
    const int64_t bytes = block.width * block.size;
    for (int64_t y = 0; y < block.height; y++, buffer += pitch) {
        look_ahead(block.ahead, bytes);
        if (bytes < OM_CACHE_LINE)
            move_few(buffer, block.in + block.in_rows[y], bytes);
        else
            move_element(buffer, block.in + block.in_rows[y], bytes, OM_CACHE_LINE, OVERLAPPED);
    }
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

const om_move_kernels OM_PER_ISA(om_transpose_moves) = {move_elements, move_runs, pack, flush,
                                                        fence};
