/* Any dtypes and strides: a tile is widened into a dense buffer, scanned there and narrowed out. */
#include <string.h>

#include "core/arith.h"
#include "core/system.h"
#include "scan/plan.h"
#include "scan/repack.h"

enum {
    TILE_ELEMENTS = 2048,
    CROSSWISE_TILE_WIDTH = 32, /* where one tensor runs along the axis and the other across it */
    MIN_DIRECT_RUN = 16,       /* shorter contiguous runs are packed together first */
};

/* Merges the dims that it can towards the last. */
static scan_tile tile_of(const scan_block *block, bool output, om_dtype dtype) {
    const scan_dim dims[3] = {block->lines, block->axis, block->lanes};
    scan_tile t = {{1, 1, 1}, {0}, (int64_t)om_dtype_size(dtype)};
    for (int k = 2, slot = 3; k >= 0; k--) {
        const int64_t stride = output ? dims[k].out : dims[k].in;
        if (dims[k].length == 1)
            continue;
        if (slot == 3 || stride != t.length[slot] * t.stride[slot])
            t.stride[--slot] = stride;
        t.length[slot] *= dims[k].length;
    }
    return t;
}

static bool has_direct_runs(const scan_tile *t) {
    return t->stride[2] == t->size && t->length[2] >= MIN_DIRECT_RUN;
}

static void load_tile(const scan_job *job, const scan_block *block, scan_sum *wide, char *packed) {
    const om_dtype dtype = job->plan->problem.in_dtype;
    const bool real = job->plan->pair == SCAN_F64;
    const scan_tile t = tile_of(block, false, dtype);
    if (!has_direct_runs(&t)) {
        om_scan_repack(&t, packed, block->in, true);
        job->converters->widen(wide, packed, t.length[0] * t.length[1] * t.length[2], dtype, real);
        return;
    }
    for (int64_t i = 0; i < t.length[0]; i++)
        for (int64_t j = 0; j < t.length[1]; j++, wide += t.length[2])
            job->converters->widen(wide, block->in + i * t.stride[0] + j * t.stride[1], t.length[2],
                                   dtype, real);
}

static void store_tile(const scan_job *job, const scan_block *block, const scan_sum *wide,
                       char *packed) {
    const om_dtype dtype = job->plan->problem.out_dtype;
    const scan_tile t = tile_of(block, true, dtype);
    if (!has_direct_runs(&t)) {
        job->converters->narrow(packed, wide, t.length[0] * t.length[1] * t.length[2], dtype);
        om_scan_repack(&t, block->out, packed, false);
        return;
    }
    for (int64_t i = 0; i < t.length[0]; i++)
        for (int64_t j = 0; j < t.length[1]; j++, wide += t.length[2])
            job->converters->narrow(block->out + i * t.stride[0] + j * t.stride[1], wide,
                                    t.length[2], dtype);
}

static scan_dim dense_dim(int64_t length, int64_t stride) {
    return (scan_dim){length, stride * (int64_t)sizeof(scan_sum),
                      stride * (int64_t)sizeof(scan_sum)};
}

static void scan_piece(const scan_job *job, const scan_block *block) {
    _Alignas(OM_CACHE_LINE) scan_sum wide[TILE_ELEMENTS];
    _Alignas(OM_CACHE_LINE) char packed[sizeof wide];
    scan_block dense = *block;
    dense.in = (const char *)wide;
    dense.out = block->out ? (char *)wide : NULL;
    dense.lanes = dense_dim(block->lanes.length, 1);
    dense.axis = dense_dim(block->axis.length, block->lanes.length);
    dense.lines = dense_dim(block->lines.length, block->axis.length * block->lanes.length);
    dense.stream = false;
    load_tile(job, block, wide, packed);
    job->kernel(&dense);
    if (block->out)
        store_tile(job, block, wide, packed);
}

/* Lines that fit go several to a tile; longer ones carry their sums from tile to tile. */
static void scan_strip(const scan_job *job, const scan_block *strip) {
    const int64_t width = strip->lanes.length, length = strip->axis.length;
    const int64_t rows = TILE_ELEMENTS / width, lines = om_max(rows / length, 1);
    _Alignas(OM_CACHE_LINE) scan_sum sums[TILE_ELEMENTS / 4];
    for (int64_t line = 0; line < strip->lines.length; line += lines) {
        scan_block group = *strip;
        om_scan_cut(&group, &group.lines, line, lines);
        if (rows < length && !group.sums)
            group.sums = memset(sums, 0, (size_t)width * sizeof *sums);
        for (int64_t row = 0; row < length; row += rows) {
            scan_block piece = group;
            om_scan_cut(&piece, &piece.axis, row, rows);
            scan_piece(job, &piece);
        }
    }
}

void om_scan_staged(const scan_job *job, const scan_block *block) {
    const bool crosswise =
        block->axis.length > 1 && (om_abs(block->axis.in) < om_abs(block->lanes.in) ||
                                   om_abs(block->axis.out) < om_abs(block->lanes.out));
    const int64_t width = crosswise ? CROSSWISE_TILE_WIDTH : TILE_ELEMENTS / 4;
    for (int64_t lane = 0; lane < block->lanes.length; lane += width) {
        scan_block strip = *block;
        om_scan_cut(&strip, &strip.lanes, lane, width);
        strip.sums = block->sums ? block->sums + lane : NULL;
        strip.totals = block->totals ? block->totals + lane : NULL;
        scan_strip(job, &strip);
    }
}
