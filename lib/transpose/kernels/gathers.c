/* Closes the gaps in rows of the input. */
#include "core/arith.h"
#include "lookahead.h"
#include "pieces.h"
#include "scalar.h"
#include "weave.h"

/* One segment of output is picked out of `windows` consecutive segments of input, by one shuffle
 * each. The last window ends with the last element, so that nothing after the row is read. For
 * 4-byte elements that are 8 bytes apart:
 *
 *     [. a . b] [. c . d]  ->  [a b 0 0] | [0 0 c d]  =  [a b c d]
 *
 * `windows` is 0 where single moves are faster. */
typedef struct stepping {
    int64_t step;
    int windows;
    vu8 picks[SEGMENT_BYTES];
} stepping;

INLINE void find_picks(stepping *by, int64_t step, int size) {
    const bool close =
        VEC_HAS_BYTE_SHUFFLE && step > 0 && step <= SEGMENT_BYTES && step % size == 0;
    by->step = step;
    by->windows = close ? (int)step / size : 0;
    const vu8 within = byte_positions() & (uint8_t)(size - 1);
    const vu8 sources =
        (byte_positions() - within) * (uint8_t)by->windows + within + (uint8_t)(step - size);
    for (int window = 0; window < by->windows; window++)
        by->picks[window] = (sources & 15) | ((vu8)(sources >> 4 != (uint8_t)window) & 0x80);
}

/* Also reads the gap before the first element. */
INLINE vu8 gather_vector(const char *first, const stepping *by, int windows, int size) {
    const char *from = first + size - windows * size;
    vu8 gathered = {0};
    _Pragma("GCC unroll 8") for (int window = 0; window < windows; window++) {
        segment parts[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = seg_load(from + (part * windows + window) * SEGMENT_BYTES);
        gathered |= seg_shuffle(seg_join(parts), by->picks[window]);
    }
    return gathered;
}

/* The row's first element is moved alone, because nothing before it may be read. The last vector
 * moves back to end with the row. */
INLINE void gather_vectors(char *to, const char *from, int64_t count, const stepping *by,
                           int windows, int size) {
    const int lanes = VEC_BYTES / size;
    OM_ASSERT(count > lanes);
    memcpy(to, from, (size_t)size);
    for (int64_t k = 1, next = lanes;; k = om_min(next, count - lanes), next += lanes) {
        vec_store(to + k * size, gather_vector(from + k * windows * size, by, windows, size));
        if (k == count - lanes)
            return;
    }
}

INLINE void gather_row(char *to, const char *from, int64_t count, const stepping *by, int size) {
    const int64_t step = by->step;
    if (by->windows == 0 || count * size <= VEC_BYTES) {
        _Pragma("GCC unroll 4") for (int64_t k = 0; k < count; k++)
            memcpy(to + k * size, from + k * step, (size_t)size);
    } else if (by->windows == 2) {
        gather_vectors(to, from, count, by, 2, size);
    } else if (by->windows == 3) {
        gather_vectors(to, from, count, by, 3, size);
    } else if (by->windows == 4) {
        gather_vectors(to, from, count, by, 4, size);
    } else if (by->windows == 8 && size <= 2) {
        gather_vectors(to, from, count, by, 8, size);
    } else {
        gather_vectors(to, from, count, by, by->windows, size);
    }
}

/* A block's rows are too short for the hardware to prefetch, so each prefetches a later one. */
enum { PACKING_LEAD = 4 };

INLINE void pack_stepped(om_block block, char *buffer, int64_t pitch, int size) {
    stepping by;
    find_picks(&by, block.in_step, size);
    for (int64_t y = 0; y < block.height; y += block.joined_rows) {
        const int64_t count = om_min(block.joined_rows, block.height - y) * block.width;
        look_ahead(block.ahead, count * size);
        if (!block.ahead && by.windows > 0 && block.joined_rows == 1 &&
            y + PACKING_LEAD < block.height)
            for (int64_t done = 0; done < count * block.in_step; done += OM_CACHE_LINE)
                __builtin_prefetch(block.in + block.in_rows[y + PACKING_LEAD] + done);
        gather_row(buffer + y * pitch, block.in + block.in_rows[y], count, &by, size);
    }
}

INLINE void pack_contiguous(om_block block, char *buffer, int64_t pitch, int piece) {
    const int64_t rows = block.joined_rows, bytes = rows * block.width * block.size;
    int64_t y = 0;
    for (; y + rows <= block.height; y += rows, buffer += rows * pitch) {
        look_ahead(block.ahead, bytes);
        move_element(buffer, block.in + block.in_rows[y], bytes, piece, OVERLAPPED);
    }
    if (y < block.height)
        memcpy(buffer, block.in + block.in_rows[y], (size_t)((block.height - y) * pitch));
}

static void pack_rows(const om_block *block, char *buffer, int64_t pitch) {
    OM_ASSERT(block->in_step == block->size);
    OM_ASSERT(block->joined_rows == 1 || pitch == block->width * block->size);
    BY_LARGEST_PIECE(block->joined_rows * block->width * block->size, pack_contiguous, *block,
                     buffer, pitch);
}

INLINE void gather_runs(const om_block *batch, int size) {
    stepping by;
    find_picks(&by, batch->in_pitch, size);
    for (int64_t copy = 0; copy < batch->copies; copy++) {
        const om_block block = copy_of(batch, copy);
        for (int64_t x = 0; x < block.width; x++)
            gather_row(block.out + block.out_rows[x], block.in + x * block.in_step, block.height,
                       &by, size);
    }
}

#define DEFINE_GATHERS(size)                                                      \
    static void pack_##size(const om_block *block, char *buffer, int64_t pitch) { \
        if (block->in_step == (size))                                             \
            pack_rows(block, buffer, pitch);                                      \
        else                                                                      \
            pack_stepped(*block, buffer, pitch, size);                            \
    }                                                                             \
    static void runs_##size(const om_block *block) {                              \
        gather_runs(block, size);                                                 \
    }
DEFINE_GATHERS(1)
DEFINE_GATHERS(2)
DEFINE_GATHERS(4)

/* Larger elements close their gaps as fast by plain moves, so they are packed only without gaps. */
const om_gather_kernels OM_PER_ISA(om_transpose_gathers) = {
    .pack = {pack_1, pack_2, pack_4, pack_rows, pack_rows}, .runs = {runs_1, runs_2, runs_4}};
