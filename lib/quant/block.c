#include "quant/block.h"

#include "core/arith.h"
#include "quant/stage.h"

/* How far prefetching leads, where rows are too short for the hardware's. */
static int64_t rows_ahead(const quant_job *job) {
    return job->moves->strip ? 8 : 16;
}

static quant_matrix in_place(const quant_job *job, char *const *corner, int k) {
    const quant_axis *axes = job->loop->axes;
    return (quant_matrix){corner[k], axes[1].step[k], axes[0].step[k],
                          job->looks_ahead ? job->pace[1] * axes[1].step[k] : 0};
}

/* Runs a kernel whose output rows are the caller's. Mixing ordinary stores into short streamed rows
 * would be several times slower than not streaming. */
static void write_rows(const quant_job *job, quant_kernel *kernel, quant_block *block) {
    const int64_t bytes = block->columns * job->loop->size[QUANT_OUT];
    const uintptr_t edges = (uintptr_t)block->data[QUANT_OUT] | bytes | block->pitch[QUANT_OUT];
    if (job->streamed && (bytes >= QUANT_LONG_ROW || edges % OM_CACHE_LINE == 0))
        block->store = QUANT_STORE_STREAMED;
    block->ahead[QUANT_OUT] = job->turned ? rows_ahead(job) * block->pitch[QUANT_OUT] : 0;
    kernel(job->parameters, block);
}

/* Turns the bits of a block, a strip at a time, and spreads them over the output's rows. */
static void unpack_block(const quant_job *job, const quant_block *bits, char *out) {
    enum { STRIP = 64 };
    _Alignas(OM_CACHE_LINE) char strip[(STRIP + 1) * QUANT_PACKED_ROWS / 8];
    const int64_t pitch = om_ceil_div(bits->rows, 8),
                  out_pitch = job->loop->axes[0].step[QUANT_OUT];
    const bool dense = out_pitch == bits->rows && out_pitch == 8 * pitch;
    for (int64_t first = 0; first < bits->columns; first += STRIP) {
        const int64_t count = om_min(STRIP, bits->columns - first);
        const quant_matrix from = {bits->data[QUANT_OUT] + first, 1, bits->pitch[QUANT_OUT], 0};
        om_quant_copy_matrix(job->moves, &(quant_matrix){strip, pitch, 1, 0}, &from, count, pitch,
                             1);
        quant_block rows = {.data = {out + first * out_pitch, strip, strip},
                            .pitch = {out_pitch, pitch},
                            .rows = dense ? 1 : count,
                            .columns = dense ? count * bits->rows : bits->rows};
        write_rows(job, job->moves->unpack, &rows);
    }
}

/* Points the block at an input's own rows, or at a copy. Returns the bytes of scratch taken. */
static inline int64_t present_input(const quant_job *job, char *const *corner, int k, char *scratch,
                                    quant_block *block) {
    const quant_matrix own = in_place(job, corner, k);
    if (!job->staged[k]) {
        block->data[k] = own.data;
        block->pitch[k] = own.row_step;
        block->ahead[k] =
            job->turned && (!job->packed || job->streamed) ? rows_ahead(job) * own.row_step : 0;
        return 0;
    }
    const int64_t size = job->loop->size[k], bytes = block->columns * size;
    block->data[k] = scratch;
    block->pitch[k] = bytes % QUANT_PADDED_PITCH ? bytes : bytes + OM_CACHE_LINE;
    om_quant_copy_matrix(job->moves, &(quant_matrix){scratch, block->pitch[k], size, 0}, &own,
                         block->rows, block->columns, size);
    return om_round_up(block->rows * block->pitch[k], OM_CACHE_LINE);
}

static void join_dense_rows(const quant_job *job, quant_block *block) {
    for (int k = 0; k < QUANT_OPERANDS; k++)
        if (block->pitch[k] != block->columns * job->loop->size[k])
            return;
    block->columns *= block->rows;
    block->rows = 1;
}

/* Scalar comparisons pack their own results. Others write eight rows of bytes at a time, which the
 * test for "equal to 1" then packs. */
static void pack_block(const quant_job *job, quant_block bits) {
    static const quant_parameters is_one = {.interval = {1, 0}};
    enum { WIDTH = 2048 };
    bits.store = QUANT_STORE_PACKED;
    if (job->loop->size[QUANT_B] == 0) {
        job->kernel(job->parameters, &bits);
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
                part.data[k] += row * bits.pitch[k] + first * job->loop->size[k];
            part.data[QUANT_OUT] = bytes;
            part.pitch[QUANT_OUT] = WIDTH;
            job->kernel(job->parameters, &part);
            char *out = bits.data[QUANT_OUT] + row / 8 * bits.pitch[QUANT_OUT] + first;
            job->bytes_in_interval(&is_one, &(quant_block){{out, bytes, bytes},
                                                           {0, WIDTH, 0},
                                                           part.rows,
                                                           part.columns,
                                                           .store = QUANT_STORE_PACKED});
        }
    }
}

static void run_staged_block(const quant_job *job, char *const *corner, int64_t rows,
                             int64_t columns, char *scratch) {
    quant_block block = {.rows = rows, .columns = columns};
    char *unused = scratch + present_input(job, corner, QUANT_A, scratch, &block);
    unused += present_input(job, corner, QUANT_B, unused, &block);

    const int64_t size = job->loop->size[QUANT_OUT];
    const quant_matrix own = in_place(job, corner, QUANT_OUT),
                       staged = {unused, columns * size, size, 0};
    block.data[QUANT_OUT] = job->staged[QUANT_OUT] ? staged.data : own.data;
    block.pitch[QUANT_OUT] = job->staged[QUANT_OUT] ? staged.row_step : own.row_step;
    if (job->packed && columns >= QUANT_PACKED_SIDE) {
        pack_block(job, block);
        unpack_block(job, &block, own.data);
        return;
    }
    join_dense_rows(job, &block);
    if (job->staged[QUANT_OUT]) {
        job->kernel(job->parameters, &block);
        om_quant_copy_matrix(job->moves, &own, &staged, rows, columns, size);
    } else {
        write_rows(job, job->kernel, &block);
    }
}

/* Folds the transposed input into the scratch. Each strip then goes through the first cache. */
static void run_folded_block(const quant_job *job, char *const *corner, int64_t rows,
                             int64_t columns, char *folds) {
    _Alignas(OM_CACHE_LINE) char strip[QUANT_TALLEST_STRIP * (QUANT_STRIP_COLUMNS + OM_CACHE_LINE)];
    const int64_t height = job->moves->strip, strip_bytes = height * om_round_up(columns, height);
    const quant_matrix own = in_place(job, corner, job->folded);
    job->moves->fold(
        &(quant_turning){folds, own.data, strip_bytes, own.column_step, columns, rows, own.ahead});
    const int64_t pitch = om_round_up(columns, 2 * OM_CACHE_LINE) + OM_CACHE_LINE;
    for (int64_t first = 0; first < rows; first += height) {
        const char *from = folds + first / height * strip_bytes;
        job->moves->unfold(&(quant_turning){strip, from, pitch, .rows = columns});
        quant_block block = {.rows = om_min(height, rows - first), .columns = columns};
        for (int k = 0; k < QUANT_OPERANDS; k++) {
            block.pitch[k] = job->loop->axes[1].step[k];
            block.data[k] = corner[k] + first * block.pitch[k];
            block.ahead[k] = rows_ahead(job) * block.pitch[k];
        }
        /* The last strip overlaps the one before. */
        block.data[job->folded] = strip + (height - block.rows) * pitch;
        block.pitch[job->folded] = pitch;
        block.ahead[job->folded] = 0;
        write_rows(job, job->kernel, &block);
    }
}

void om_quant_run_block(const quant_job *job, char *const *corner, int64_t rows, int64_t columns,
                        char *scratch) {
    if (job->folded && om_min(rows, columns) >= job->moves->strip)
        run_folded_block(job, corner, rows, columns, scratch);
    else
        run_staged_block(job, corner, rows, columns, scratch);
}
