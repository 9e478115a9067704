/* Hands a block to the kernel: directly, through tiles (staged.c), shifted for streaming, or as
 * a plain copy. */
#include "scan/block.h"

#include <string.h>

#include "cpu/caches.h"
#include "cpu/tuning.h"
#include "scan/staged.h"

enum { MAX_SHIFTED_CHANNELS = 1024, MIN_SHIFTED_ROWS = 16 };

scan_block om_scan_line(const scan_job *job, int64_t line) {
    const scan_problem *problem = &job->plan->problem;
    scan_block block = {.in = job->in,
                        .out = job->out,
                        .lines = {1, problem->dims[0].in, problem->dims[0].out},
                        .axis = problem->axis,
                        .channels = job->plan->channels,
                        .exclusive = problem->exclusive,
                        .stream = job->stream,
                        .one_page_at_a_time =
                            job->stream && om_get_tuning()->streams_one_page_at_a_time};
    for (const scan_dim *dim = problem->dims; line > 0; line /= dim->length, dim++) {
        block.in += line % dim->length * dim->in;
        block.out += line % dim->length * dim->out;
    }
    return block;
}

/* Whether the rows lie end to end and could be streamed, except that they do not start at a
 * cache line. */
static bool gains_by_shifting(const scan_block *block) {
    const int64_t width = block->channels.length;
    return block->stream && (uintptr_t)block->out % OM_CACHE_LINE != 0 && width % SCAN_STEP == 0 &&
           width <= MAX_SHIFTED_CHANNELS && block->axis.length >= MIN_SHIFTED_ROWS &&
           om_scan_continues(block->channels,
                             block->axis.out < 0 ? om_scan_reversed(block->axis) : block->axis);
}

static void rotate(scan_sum *to, const scan_sum *from, int64_t width, int64_t by) {
    memcpy(to, from + by, (size_t)(width - by) * sizeof *to);
    memcpy(to + width - by, from, (size_t)by * sizeof *to);
}

/* Scans `count` channels of one row, from channel `first`. Their sums start at sums[slot]. */
static void scan_part_row(const scan_job *job, scan_block block, int64_t row, int64_t first,
                          int64_t count, int64_t slot) {
    om_scan_cut(&block, &block.axis, row, 1);
    om_scan_cut(&block, &block.channels, first, count);
    block.sums += slot;
    block.stream = false;
    job->kernel(&block);
}

/* Treats the rows as starting at the first cache line boundary, `left` channels in, and running
 * on into the next row. The kernel can stream those rows, and two pieces are left over:
 *
 *     memory      | L0 | R0 | L1 | R1 | L2 | R2 |      L: `left` channels;  R: `right` channels
 *     the kernel    L0 | R0   L1 | R1   L2 | R2
 *
 * The array of sums is rotated to match, to R then L. Each channel still adds the same terms in
 * the same order. */
static void scan_shifted(const scan_job *job, const scan_block *line) {
    _Alignas(OM_CACHE_LINE) scan_sum sums[MAX_SHIFTED_CHANNELS];
    const int64_t width = line->channels.length, last = line->axis.length - 1;
    const int64_t left = (int64_t)(-(uintptr_t)line->out % OM_CACHE_LINE) / line->channels.out;
    const int64_t right = width - left;
    const bool rising = line->axis.out > 0;
    scan_block block = *line;
    block.sums = memset(sums, 0, (size_t)width * sizeof *sums);
    if (line->sums)
        rotate(sums, line->sums, width, left);

    scan_block middle = block;
    om_scan_cut(&middle, &middle.axis, rising ? 0 : 1, last);
    middle.in += left * line->channels.in;
    middle.out += left * line->channels.out;
    scan_part_row(job, block, 0, rising ? 0 : left, rising ? left : right, rising ? right : 0);
    job->kernel(&middle);
    scan_part_row(job, block, last, rising ? left : 0, rising ? right : left, rising ? 0 : right);

    if (line->sums)
        rotate(line->sums, sums, width, right);
}

static void copy_lines(const scan_block *block) {
    for (int64_t k = 0; k < block->lines.length && block->out != block->in; k++)
        memcpy(block->out + k * block->lines.out, block->in + k * block->lines.in,
               (size_t)(block->channels.length * block->channels.in));
}

/* The lines that do not fill the lanes go to the plan's other kernel. */
static void scan_transposed(const scan_job *job, const scan_block *block) {
    scan_block part = *block;
    part.lines.length &= -job->plan->lines_at_once;
    if (part.lines.length > 0)
        job->transposed(&part);
    if (part.lines.length < block->lines.length) {
        const int64_t done = part.lines.length;
        part.lines.length = block->lines.length;
        om_scan_cut(&part, &part.lines, done, block->lines.length);
        job->kernel(&part);
    }
}

void om_scan_block(const scan_job *job, const scan_block *block) {
    if (job->plan->staged) {
        om_scan_staged(job, block);
    } else if (job->transposed) {
        scan_transposed(job, block);
    } else if (job->copies) {
        copy_lines(block);
    } else if (gains_by_shifting(block) && block->lines.out % OM_CACHE_LINE == 0) {
        for (int64_t k = 0; k < block->lines.length; k++) {
            scan_block line = *block;
            om_scan_cut(&line, &line.lines, k, 1);
            scan_shifted(job, &line);
        }
    } else {
        job->kernel(block);
    }
}
