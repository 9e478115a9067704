/* From a job's lines to calls of its kernel. */
#include <string.h>

#include "core/system.h"
#include "scan/plan.h"

enum { MAX_SHIFTED_LANES = 1024, MIN_SHIFTED_ROWS = 16 };

scan_block om_scan_line(const scan_job *job, int64_t line) {
    const scan_problem *problem = &job->plan->problem;
    scan_block block = {.in = job->in,
                        .out = job->out,
                        .lines = {1, problem->dims[0].in, problem->dims[0].out},
                        .axis = problem->axis,
                        .lanes = job->plan->lanes,
                        .exclusive = problem->exclusive,
                        .stream = job->stream};
    for (const scan_dim *dim = problem->dims; line > 0; line /= dim->length, dim++) {
        block.in += line % dim->length * dim->in;
        block.out += line % dim->length * dim->out;
    }
    return block;
}

/* Whether the rows lie end to end and could be streamed, but for starting within a cache line. */
static bool gains_by_shifting(const scan_block *block) {
    const int64_t width = block->lanes.length;
    return block->stream && (uintptr_t)block->out % OM_CACHE_LINE != 0 && width % SCAN_STEP == 0 &&
           width <= MAX_SHIFTED_LANES && block->axis.length >= MIN_SHIFTED_ROWS &&
           om_scan_continues(block->lanes,
                             block->axis.out < 0 ? om_scan_reversed(block->axis) : block->axis);
}

static void rotate(scan_sum *to, const scan_sum *from, int64_t width, int64_t by) {
    memcpy(to, from + by, (size_t)(width - by) * sizeof *to);
    memcpy(to + width - by, from, (size_t)by * sizeof *to);
}

/* Lanes from `first` of one row, whose sums stand at `slot`. */
static void scan_part_row(const scan_job *job, scan_block block, int64_t row, int64_t first,
                          int64_t count, int64_t slot) {
    om_scan_cut(&block, &block.axis, row, 1);
    om_scan_cut(&block, &block.lanes, first, count);
    block.sums += slot;
    block.stream = false;
    job->kernel(&block);
}

/* Takes rows to start at the first cache line and run on into the next row. That leaves the left
 * part of the lowest row and the right part of the highest, and changes no lane's additions. */
static void scan_shifted(const scan_job *job, const scan_block *line) {
    _Alignas(OM_CACHE_LINE) scan_sum sums[MAX_SHIFTED_LANES];
    const int64_t width = line->lanes.length, last = line->axis.length - 1;
    const int64_t left = (int64_t)(-(uintptr_t)line->out % OM_CACHE_LINE) / line->lanes.out;
    const int64_t right = width - left;
    const bool rising = line->axis.out > 0;
    scan_block block = *line;
    block.sums = memset(sums, 0, (size_t)width * sizeof *sums);
    if (line->sums)
        rotate(sums, line->sums, width, left);

    scan_block middle = block;
    om_scan_cut(&middle, &middle.axis, rising ? 0 : 1, last);
    middle.in += left * line->lanes.in;
    middle.out += left * line->lanes.out;
    scan_part_row(job, block, 0, rising ? 0 : left, rising ? left : right, rising ? right : 0);
    job->kernel(&middle);
    scan_part_row(job, block, last, rising ? left : 0, rising ? right : left, rising ? 0 : right);

    if (line->sums)
        rotate(line->sums, sums, width, right);
}

/* Whether each sum has one term, in the same dtype. Large outputs are left to be streamed. */
static bool is_copy(const scan_job *job, const scan_block *block) {
    const scan_problem *problem = &job->plan->problem;
    return problem->axis.length == 1 && problem->in_dtype == problem->out_dtype &&
           !block->exclusive && !block->stream && !job->plan->along;
}

static void copy_lines(const scan_block *block) {
    for (int64_t k = 0; k < block->lines.length && block->out != block->in; k++)
        memcpy(block->out + k * block->lines.out, block->in + k * block->lines.in,
               (size_t)(block->lanes.length * block->lanes.in));
}

void om_scan_block(const scan_job *job, const scan_block *block) {
    if (job->plan->staged) {
        om_scan_staged(job, block);
    } else if (is_copy(job, block)) {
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
