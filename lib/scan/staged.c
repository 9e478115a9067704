/* The method for any dtypes and strides. The elements are copied to a contiguous tile on the
 * stack, and widened to 64 bits if their dtypes have no kernel. The kernel scans the tile. */
#include "scan/staged.h"

#include <string.h>

#include "core/arith.h"
#include "core/element_size.h"
#include "cpu/caches.h"
#include "scan/repack.h"

enum {
    CROSSWISE_TILE_WIDTH = 32, /* channels per tile, if a tensor has to be transposed */
    MIN_DIRECT_RUN = 16,       /* shorter contiguous runs are packed before they are converted */
};

/* Describes one tensor's side of a block. Dims that continue one another are merged into the
 * last. */
static scan_tile tile_of(const scan_block *block, bool output, om_dtype dtype) {
    const scan_dim dims[3] = {block->lines, block->axis, block->channels};
    scan_tile t = {{1, 1, 1}, {0}, om_element_size(dtype)};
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
    const bool is_float = job->plan->pair == SCAN_F64;
    const scan_tile t = tile_of(block, false, dtype);
    if (!has_direct_runs(&t)) {
        om_scan_repack(&t, packed, block->in, true);
        job->converters->widen(wide, packed, t.length[0] * t.length[1] * t.length[2], dtype,
                               is_float);
        return;
    }
    for (int64_t i = 0; i < t.length[0]; i++)
        for (int64_t j = 0; j < t.length[1]; j++, wide += t.length[2])
            job->converters->widen(wide, block->in + i * t.stride[0] + j * t.stride[1], t.length[2],
                                   dtype, is_float);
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

/* The same elements, with the axis, the lines or both walked from the other end. */
static scan_block flipped(scan_block block, bool axis, bool lines) {
    scan_dim *const dims[2] = {axis ? &block.axis : NULL, lines ? &block.lines : NULL};
    for (int k = 0; k < 2; k++) {
        if (dims[k]) {
            block.in += (dims[k]->length - 1) * dims[k]->in;
            if (block.out)
                block.out += (dims[k]->length - 1) * dims[k]->out;
            *dims[k] = om_scan_reversed(*dims[k]);
        }
    }
    return block;
}

/* Whether the kernel's 64-bit sums are the output, and lie as the kernel needs them. */
static bool writes_directly(const scan_job *job, const scan_block *block) {
    const int64_t size = sizeof(scan_sum);
    if (!block->out || om_element_size(job->plan->problem.out_dtype) != size)
        return false;
    if (job->plan->kind != SCAN_ALONG)
        return block->channels.out == size;
    return block->axis.out == (block->axis.in < 0 ? -size : size);
}

/* The tile is in the order of memory, so that a reverse scan converts long runs too. */
static void scan_widened(const scan_job *job, const scan_block *block) {
    _Alignas(OM_CACHE_LINE) scan_sum wide[SCAN_TILE_ELEMENTS];
    _Alignas(OM_CACHE_LINE) char packed[sizeof wide];
    const bool axis_falls = block->axis.in < 0, lines_fall = block->lines.in < 0;
    const scan_block tensors = flipped(*block, axis_falls, lines_fall);
    scan_block dense = *block;
    dense.in = (const char *)wide;
    dense.out = block->out ? (char *)wide : NULL;
    dense.channels = dense_dim(block->channels.length, 1);
    dense.axis = dense_dim(block->axis.length, block->channels.length);
    dense.lines = dense_dim(block->lines.length, block->axis.length * block->channels.length);
    dense.stream = false;
    dense = flipped(dense, axis_falls, lines_fall);
    const bool direct = writes_directly(job, block);
    if (direct) {
        dense.out = block->out;
        dense.axis.out = block->axis.out;
        dense.lines.out = block->lines.out;
    }
    load_tile(job, &tensors, wide, packed);
    job->kernel(&dense);
    if (block->out && !direct)
        store_tile(job, &tensors, wide, packed);
}

/* The dtypes have a kernel, so only a tensor whose channels are not contiguous is copied. */
static void scan_repacked(const scan_job *job, const scan_block *block) {
    _Alignas(OM_CACHE_LINE) char terms[SCAN_TILE_ELEMENTS * sizeof(scan_sum)], sums[sizeof terms];
    const scan_tile in = tile_of(block, false, job->plan->problem.in_dtype);
    const scan_tile out = tile_of(block, true, job->plan->problem.out_dtype);
    scan_block dense = *block;
    dense.stream = false;
    if (block->channels.in != in.size) {
        om_scan_repack(&in, terms, block->in, true);
        dense.in = terms;
        dense.channels.in = in.size;
        dense.axis.in = dense.channels.length * dense.channels.in;
        dense.lines.in = dense.axis.length * dense.axis.in;
    }
    if (block->out && block->channels.out != out.size) {
        dense.out = sums;
        dense.channels.out = out.size;
        dense.axis.out = dense.channels.length * dense.channels.out;
        dense.lines.out = dense.axis.length * dense.axis.out;
    }
    job->kernel(&dense);
    if (dense.out != block->out)
        om_scan_repack(&out, block->out, sums, false);
}

/* Short lines go several to a tile. A long one carries its sums from tile to tile. */
static void scan_strip(const scan_job *job, const scan_block *strip) {
    const int64_t width = strip->channels.length, length = strip->axis.length;
    const int64_t rows = SCAN_TILE_ELEMENTS / width, lines = om_max(rows / length, 1);
    _Alignas(OM_CACHE_LINE) scan_sum sums[SCAN_TILE_ELEMENTS / 4];
    for (int64_t line = 0; line < strip->lines.length; line += lines) {
        scan_block group = *strip;
        om_scan_cut(&group, &group.lines, line, lines);
        if (rows < length && !group.sums)
            group.sums = memset(sums, 0, (size_t)width * sizeof *sums);
        for (int64_t row = 0; row < length; row += rows) {
            scan_block piece = group;
            om_scan_cut(&piece, &piece.axis, row, rows);
            (job->plan->widened ? scan_widened : scan_repacked)(job, &piece);
        }
    }
}

void om_scan_staged(const scan_job *job, const scan_block *block) {
    const bool crosswise = om_scan_crosswise(block->axis, block->channels);
    const int64_t width = crosswise ? CROSSWISE_TILE_WIDTH : SCAN_TILE_ELEMENTS / 4;
    for (int64_t channel = 0; channel < block->channels.length; channel += width) {
        scan_block strip = *block;
        om_scan_cut(&strip, &strip.channels, channel, width);
        strip.sums = block->sums ? block->sums + channel : NULL;
        scan_strip(job, &strip);
    }
}
