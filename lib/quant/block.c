#include "quant/block.h"

#include "core/arith.h"
#include "quant/matrix.h"

static quant_matrix in_place(const quant_plan *plan, char *const *corner, int k) {
    const quant_axis *axes = plan->loop->axes;
    const int onward = plan->band > 1; /* the axis along which the next block lies */
    return (quant_matrix){corner[k], axes[1].stride[k], axes[0].stride[k], plan->lead,
                          plan->block_size[onward] * axes[onward].stride[k]};
}

/* Runs a kernel that writes straight to the output. Short rows are streamed only if they are
 * whole cache lines: waiting for the ordinary stores at their ends would be several times slower
 * than not streaming. */
static void write_rows(const quant_plan *plan, quant_kernel *kernel, quant_block *block) {
    const int64_t bytes = block->columns * plan->loop->size[QUANT_OUT];
    const uintptr_t edges = (uintptr_t)block->data[QUANT_OUT] | bytes | block->pitch[QUANT_OUT];
    if (plan->streamed && (bytes >= (plan->rows_ahead ? QUANT_PREFETCHED_ROW : QUANT_LONG_ROW) ||
                           edges % OM_CACHE_LINE == 0))
        block->store = QUANT_STORE_STREAMED;
    block->ahead[QUANT_OUT] = plan->rows_ahead * block->pitch[QUANT_OUT];
    kernel(plan->parameters, block);
}

/* Transposes a block of packed results, STRIP columns at a time, and expands each bit to a byte
 * of the output. A byte holds 8 rows, so transposing the bytes is enough:
 *
 *     packed[r / 8][c], bit r % 8   ->   strip[c][r / 8], bit r % 8   ->   out[c][r]
 */
static void unpack_block(const quant_plan *plan, const quant_block *bits, char *out) {
    enum { STRIP = 64 };
    _Alignas(OM_CACHE_LINE) char strip[(STRIP + 1) * QUANT_PACKED_ROWS / 8];
    const int64_t pitch = om_ceil_div(bits->rows, 8),
                  out_pitch = plan->loop->axes[0].stride[QUANT_OUT];
    const bool dense = out_pitch == bits->rows && out_pitch == 8 * pitch;
    for (int64_t first = 0; first < bits->columns; first += STRIP) {
        const int64_t count = om_min(STRIP, bits->columns - first);
        const quant_matrix from = {bits->data[QUANT_OUT] + first, 1, bits->pitch[QUANT_OUT],
                                   plan->streamed ? pitch : 0, STRIP};
        om_quant_copy_matrix(plan->moves, &(quant_matrix){strip, pitch, 1, 0, 0}, &from, count,
                             pitch, 1);
        quant_block rows = {.data = {out + first * out_pitch, strip, strip},
                            .pitch = {out_pitch, pitch},
                            .rows = dense ? 1 : count,
                            .columns = dense ? count * bits->rows : bits->rows};
        write_rows(plan, plan->moves->unpack, &rows);
    }
}

/* Points the block at input k's own rows, or at a copy in `scratch`. Returns the bytes of
 * scratch used. */
static inline int64_t present_input(const quant_plan *plan, char *const *corner, int k,
                                    char *scratch, quant_block *block) {
    const quant_matrix own = in_place(plan, corner, k);
    if (!plan->staged[k]) {
        block->data[k] = own.data;
        block->pitch[k] = own.row_stride;
        block->ahead[k] = !plan->packed || plan->streamed ? plan->rows_ahead * own.row_stride : 0;
        return 0;
    }
    const int64_t size = plan->loop->size[k], bytes = block->columns * size;
    block->data[k] = scratch;
    block->pitch[k] = bytes % QUANT_PADDED_PITCH ? bytes : bytes + OM_CACHE_LINE;
    om_quant_copy_matrix(plan->moves, &(quant_matrix){scratch, block->pitch[k], size, 0, 0}, &own,
                         block->rows, block->columns, size);
    return om_round_up(block->rows * block->pitch[k], OM_CACHE_LINE);
}

/* If no operand has gaps between its rows, makes them one long row. */
static void join_dense_rows(const quant_plan *plan, quant_block *block) {
    for (int k = 0; k < QUANT_OPERANDS; k++)
        if (block->pitch[k] != block->columns * plan->loop->size[k])
            return;
    block->columns *= block->rows;
    block->rows = 1;
}

/* Computes a block's results as bits. The interval kernels can do that themselves. Any other
 * kernel writes eight rows of bytes at a time, which the interval kernel packs by testing for
 * "equal to 1". */
static void pack_block(const quant_plan *plan, quant_block bits) {
    static const quant_parameters is_one = {.interval = {.first = 1, .width = 0}};
    enum { WIDTH = 2048 };
    bits.store = QUANT_STORE_PACKED;
    if (plan->loop->size[QUANT_B] == 0) {
        plan->kernel(plan->parameters, &bits);
        return;
    }
    _Alignas(OM_CACHE_LINE) char bytes[8 * WIDTH];
    for (int64_t row = 0; row < bits.rows; row += 8) {
        for (int64_t next = 0; next < bits.columns; next += WIDTH) {
            const int64_t first = om_min(next, bits.columns - QUANT_PACKED_SIDE);
            quant_block part = bits;
            part.rows = om_min(8, bits.rows - row);
            part.columns = om_min(WIDTH, bits.columns - first);
            part.store = QUANT_STORE_CACHED;
            for (int k = QUANT_A; k <= QUANT_B; k++)
                part.data[k] += row * bits.pitch[k] + first * plan->loop->size[k];
            part.data[QUANT_OUT] = bytes;
            part.pitch[QUANT_OUT] = WIDTH;
            plan->kernel(plan->parameters, &part);
            char *out = bits.data[QUANT_OUT] + row / 8 * bits.pitch[QUANT_OUT] + first;
            plan->bytes_in_interval(&is_one, &(quant_block){.data = {out, bytes, bytes},
                                                            .pitch = {0, WIDTH, 0},
                                                            .rows = part.rows,
                                                            .columns = part.columns,
                                                            .store = QUANT_STORE_PACKED});
        }
    }
}

void om_quant_run_block(const quant_plan *plan, char *const *corner, int64_t rows, int64_t columns,
                        char *scratch) {
    quant_block block = {.rows = rows, .columns = columns};
    char *unused = scratch + present_input(plan, corner, QUANT_A, scratch, &block);
    unused += present_input(plan, corner, QUANT_B, unused, &block);

    const int64_t size = plan->loop->size[QUANT_OUT];
    const quant_matrix own = in_place(plan, corner, QUANT_OUT),
                       staged = {unused, columns * size, size, 0, 0};
    block.data[QUANT_OUT] = plan->staged[QUANT_OUT] ? staged.data : own.data;
    block.pitch[QUANT_OUT] = plan->staged[QUANT_OUT] ? staged.row_stride : own.row_stride;
    if (plan->packed && columns >= QUANT_PACKED_SIDE) {
        pack_block(plan, block);
        unpack_block(plan, &block, own.data);
        return;
    }
    join_dense_rows(plan, &block);
    if (plan->staged[QUANT_OUT]) {
        plan->kernel(plan->parameters, &block);
        om_quant_copy_matrix(plan->moves, &own, &staged, rows, columns, size);
    } else {
        write_rows(plan, plan->kernel, &block);
    }
}
