#include "norm/pieces.h"

#include <math.h>

#include "core/arith.h"
#include "core/element_size.h"
#include "core/parallel.h"
#include "cpu/tuning.h"
#include "norm/fixed.h"

typedef struct totals {
    double sum, squares;
    float maximum;
} totals;

static const totals NOTHING = {.maximum = -INFINITY};

/* A part is a series of pieces that one thread adds up, so threads cannot change the order. */
typedef struct row_job {
    const norm_group *group;
    norm_pass pass;
    const norm_statistics *statistics;
    int64_t pieces, pieces_per_part;
    totals parts[NORM_MOST_PARTS];
} row_job;

static void add(totals *to, totals more) {
    to->sum += more.sum;
    to->squares += more.squares;
    to->maximum = more.maximum > to->maximum ? more.maximum : to->maximum;
}

/* The last piece takes the remainder too. */
static totals sweep_piece(const row_job *job, int64_t index) {
    const int64_t at = index * NORM_PIECE_LENGTH;
    const int64_t size = om_element_size(job->group->dtype);
    norm_lines piece = job->group->lines;
    piece.length = index == job->pieces - 1 ? piece.length - at : NORM_PIECE_LENGTH;
    piece.out += at * size;
    piece.x += at * size;
    piece.kept += at * (int64_t)sizeof(float);
    if (piece.weights.weight)
        piece.weights.weight += at * om_element_size(piece.weights.dtype);
    if (piece.weights.bias)
        piece.weights.bias += at * om_element_size(piece.weights.dtype);
    norm_statistics own;
    own.shift[0] = job->statistics->shift[0];
    own.offset[0] = job->statistics->offset[0];
    own.scale[0] = job->statistics->scale[0];
    own.sum[0] = own.squares[0] = 0;
    job->group->sweep[job->pass](&piece, &own);
    return (totals){own.sum[0], own.squares[0], own.shift[0]};
}

static void sweep_parts(void *context, int64_t begin, int64_t end) {
    row_job *job = context;
    for (int64_t part = begin; part < end; part++) {
        const int64_t stop = om_min((part + 1) * job->pieces_per_part, job->pieces);
        totals found = NOTHING;
        for (int64_t index = part * job->pieces_per_part; index < stop; index++)
            add(&found, sweep_piece(job, index));
        job->parts[part] = found;
    }
}

void om_norm_sweep_in_pieces(const norm_group *group, norm_pass pass, norm_statistics *statistics) {
    row_job job;
    job.group = group;
    job.pass = pass;
    job.statistics = statistics;
    job.pieces = group->row_length / NORM_PIECE_LENGTH;
    job.pieces_per_part = om_ceil_div(job.pieces, NORM_MOST_PARTS);
    const int64_t parts = om_ceil_div(job.pieces, job.pieces_per_part);
    om_parallel_for(
        parts,
        om_ceil_div(om_grain(OM_GRAIN_NORM_ELEMENTS), job.pieces_per_part * NORM_PIECE_LENGTH),
        sweep_parts, &job);
    totals all = NOTHING;
    for (int64_t part = 0; part < parts; part++)
        add(&all, job.parts[part]);
    if (pass == NORM_PASS_MAXIMUM)
        statistics->shift[0] = all.maximum;
    if (norm_gives_sum(pass))
        statistics->sum[0] = (float)all.sum;
    if (norm_gives_squares(pass))
        statistics->squares[0] = (float)all.squares;
}
