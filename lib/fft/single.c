/* A pass over lines too few or too long to share vectors. A strided line is staged. A real line is
 * folded as in a recipe, though for an even length that takes no moving: it is read as complex. */
#include <math.h>
#include <string.h>

#include "core/arith.h"
#include "core/system.h"
#include "fft/overflow.h"
#include "fft/pass.h"
#include "fft/split.h"
#include "fft/threads.h"

enum { UNCACHED_ELEMENTS = 1 << 18 };

typedef struct fft_single {
    const fft_kernels *kernels;
    const fft_line *line;
    fft_folding folding; /* its fold is 0 for a complex line */
    int64_t staging_bytes, sequence_bytes;
} fft_single;

static bool is_contiguous(const fft_side *side) {
    return side->step == 2 && side->imag == 1;
}

static int64_t line_length(const fft_pass *pass, int fold) {
    return fold ? pass->length / fold : pass->length;
}

static double line_cost(const fft_builder *builder, const fft_pass *pass, int fold) {
    const int lanes = builder->kernels->lanes, pairs = fold ? (fold + 1) / 2 : 1;
    const int64_t m = line_length(pass, fold);
    if (fold % 2 && m < 2 * lanes)
        return INFINITY;
    double per_element = fold % 2 ? 1.5 + 8.0 / lanes : fold ? 4.0 / lanes : 0;
    for (const fft_side *side = pass->sides; side <= pass->sides + FFT_TO; side++)
        per_element += is_contiguous(side) ? 0 : om_abs(side->step) < 16 ? 1.5 : 6;
    /* Unlike a tile, a line does not fetch the next one while it is worked on. */
    if (pass->lines > 1 && pass->lines * m * pairs > UNCACHED_ELEMENTS)
        per_element += 24.0 / lanes;
    return pairs * (om_fft_line_cost(builder, m) + per_element * (double)m + 80);
}

static int best_fold(const fft_builder *builder, const fft_pass *pass, double *cost) {
    int best = pass->form == FFT_COMPLEX ? 0 : 2 - (int)(pass->length % 2);
    *cost = line_cost(builder, pass, best);
    for (int fold = 3; best % 2 && fold <= FFT_MAX_FOLD; fold += 2) {
        const double own = pass->length % fold ? INFINITY : line_cost(builder, pass, fold);
        if (own < *cost) {
            *cost = own;
            best = fold;
        }
    }
    return best;
}

double om_fft_single_cost(const fft_builder *builder, const fft_pass *pass) {
    double cost;
    best_fold(builder, pass, &cost);
    return (double)pass->lines * cost;
}

static bool plan_folding(fft_builder *builder, const fft_pass *pass, fft_folding *folding) {
    const int64_t count = folding->m / 2 + 1;
    void *table = om_fft_complex_table(builder, (folding->fold - 1) * count);
    fft_roots roots;
    if (!table || !om_fft_roots_init(&roots, pass->length))
        return false;
    const double turn = pass->form == FFT_TO_REAL ? 1 : -1, sign = pass->inverse ? -1 : 1;
    for (int leg = 1; leg < folding->fold; leg++) {
        for (int64_t k = 0; k < count; k++) {
            const fft_complex root = om_fft_root(&roots, leg * k);
            const fft_complex turned = {-turn * sign * root.im, turn * root.re};
            om_fft_set(table, builder->kernels->real_bytes, (leg - 1) * count + k,
                       folding->fold == 2 ? turned : root);
        }
    }
    om_fft_roots_free(&roots);
    folding->twiddles = table;
    return true;
}

bool om_fft_single_plan(fft_builder *builder, fft_pass *pass) {
    const int fold = best_fold(builder, pass, &pass->cost);
    const int64_t m = line_length(pass, fold), size = 2 * builder->kernels->real_bytes;
    const double scale = pass->form == FFT_FROM_REAL ? pass->scale / 2 : pass->scale;
    fft_single *single = om_fft_arena_alloc(builder->arena, 1, sizeof *single);
    const fft_line *line = om_fft_line_plan(builder, m, pass->inverse && fold % 2 == 0, scale);
    if (!single || !line)
        return false;
    const int64_t pitch = om_round_up(m + 1, OM_CACHE_LINE / size);
    *single = (fft_single){.kernels = builder->kernels,
                           .line = line,
                           .folding = {pass->form, fold, pass->inverse, m, pitch, NULL},
                           .sequence_bytes = fold % 2 ? (fold + 1) / 2 * pitch * size : 0};
    if (fold % 2 || !is_contiguous(&pass->sides[FFT_FROM]) || !is_contiguous(&pass->sides[FFT_TO]))
        single->staging_bytes =
            om_round_up((fold ? pass->length / 2 + 1 : m) * size, OM_CACHE_LINE);
    pass->single = single;
    pass->unit = 1;
    pass->scratch_bytes =
        single->staging_bytes + single->sequence_bytes + om_fft_line_scratch(line);
    return !fold || plan_folding(builder, pass, &single->folding);
}

const fft_line *om_fft_single_plain_line(const fft_pass *pass) {
    const bool is_plain = pass->single && pass->lines == 1 && pass->form == FFT_COMPLEX &&
                          !pass->single->staging_bytes;
    return is_plain ? pass->single->line : NULL;
}

/* One line's addresses. */
typedef struct line_job {
    const fft_pass *pass;
    const fft_single *single;
    char *at[FFT_SIDES], *staging, *sequences, *scratch;
    char *source, *target; /* contiguous: the line itself, or the staging area */
} line_job;

static void stage_in(const line_job *job, int side, char *to) {
    const fft_side *from = &job->pass->sides[side];
    job->single->kernels->copy(to, 2, 1, job->at[side], from->step, from->imag, from->reals);
}

static void untangle_range(void *context, int64_t begin, int64_t end) {
    const line_job *job = context;
    const fft_single *single = job->single;
    if (job->pass->form == FFT_FROM_REAL)
        single->kernels->untangle(&single->folding, job->target, job->target, begin, end);
    else
        single->kernels->untangle(&single->folding, job->target, job->source, begin + 1, end + 1);
}

static bool even_from_real(line_job *job) {
    const fft_single *single = job->single;
    const int64_t m = single->folding.m, size = 2 * single->kernels->real_bytes;
    if (!om_fft_line_run(single->line, job->target, job->source, job->scratch))
        return false;
    memcpy(job->target + m * size, job->target, (size_t)size);
    om_fft_watched_sweep(m / 2 + 1, FFT_SWEEP_GRAIN, untangle_range, job);
    return true;
}

static bool even_to_real(line_job *job) {
    const fft_single *single = job->single;
    const int real_bytes = single->kernels->real_bytes;
    const double first = om_fft_get_real(job->source, real_bytes, 0);
    const double last = om_fft_get_real(job->at[FFT_LAST], real_bytes, 0);
    om_fft_set(job->target, real_bytes, 0, (fft_complex){first + last, first - last});
    om_fft_watched_sweep(single->folding.m / 2, FFT_SWEEP_GRAIN, untangle_range, job);
    return om_fft_line_run(single->line, job->target, job->target, job->scratch);
}

static void fold_range(void *context, int64_t begin, int64_t end) {
    const line_job *job = context;
    char *bins = job->pass->form == FFT_FROM_REAL ? job->target : job->staging;
    job->single->kernels->fold(&job->single->folding, bins, job->sequences, begin, end);
}

static void fold_odd(line_job *job) {
    const fft_folding *folding = &job->single->folding;
    const int lanes = job->single->kernels->lanes;
    om_fft_watched_sweep((folding->m / 2 + 1) / lanes, FFT_SWEEP_GRAIN / lanes / folding->fold,
                         fold_range, job);
}

/* The last sequence of an odd fold has no partner. */
static bool odd_from_real(line_job *job) {
    const fft_kernels *kernels = job->single->kernels;
    const int64_t fold = job->single->folding.fold, m = job->single->folding.m;
    const int64_t stride = job->pass->sides[FFT_FROM].imag, size = 2 * kernels->real_bytes;
    for (int64_t pair = 0; 2 * pair < fold; pair++) {
        char *sequence = job->sequences + pair * job->single->folding.pitch * size;
        const char *first = job->at[FFT_FROM] + pair * stride * size;
        if (2 * pair + 1 < fold) {
            kernels->copy(sequence, 2, 1, first, fold * stride, stride, 2 * m);
        } else {
            memset(sequence, 0, (size_t)(m * size));
            kernels->copy(sequence, 4, 2, first, 2 * fold * stride, fold * stride, m);
        }
        if (!om_fft_line_run(job->single->line, sequence, sequence, job->scratch))
            return false;
        memcpy(sequence + m * size, sequence, (size_t)size);
    }
    fold_odd(job);
    return true;
}

static bool odd_to_real(line_job *job) {
    const fft_kernels *kernels = job->single->kernels;
    const int64_t fold = job->single->folding.fold, m = job->single->folding.m;
    const int64_t stride = job->pass->sides[FFT_TO].imag, size = 2 * kernels->real_bytes;
    stage_in(job, FFT_FROM, job->staging);
    stage_in(job, FFT_LAST, job->staging + job->pass->length / 2 * size);
    om_fft_set_real(job->staging, kernels->real_bytes, 1, 0);
    fold_odd(job);
    for (int64_t pair = 0; 2 * pair < fold; pair++) {
        char *sequence = job->sequences + pair * job->single->folding.pitch * size;
        char *first = job->at[FFT_TO] + pair * stride * size;
        if (!om_fft_line_run(job->single->line, sequence, sequence, job->scratch))
            return false;
        if (2 * pair + 1 < fold)
            kernels->copy(first, fold * stride, stride, sequence, 2, 1, 2 * m);
        else
            kernels->copy(first, 2 * fold * stride, fold * stride, sequence, 4, 2, m);
    }
    return true;
}

static bool run_line(line_job *job) {
    const fft_pass *pass = job->pass;
    const fft_kernels *kernels = job->single->kernels;
    const fft_side *to = &pass->sides[FFT_TO];
    const bool is_odd = job->single->folding.fold % 2;
    if (is_odd && pass->form == FFT_TO_REAL)
        return odd_to_real(job);
    job->source = is_contiguous(&pass->sides[FFT_FROM]) ? job->at[FFT_FROM] : job->staging;
    job->target = is_contiguous(to) ? job->at[FFT_TO] : job->staging;
    if (!is_odd && job->source == job->staging)
        stage_in(job, FFT_FROM, job->staging);
    const bool done = pass->form == FFT_COMPLEX   ? om_fft_line_run(job->single->line, job->target,
                                                                    job->source, job->scratch)
                      : pass->form == FFT_TO_REAL ? even_to_real(job)
                      : is_odd                    ? odd_from_real(job)
                                                  : even_from_real(job);
    if (!done)
        return false;
    const int64_t reals = pass->form == FFT_FROM_REAL ? pass->length / 2 * 2 + 2 : to->reals;
    if (job->target == job->staging)
        kernels->copy(job->at[FFT_TO], to->step, to->imag, job->staging, 2, 1, reals);
    const int64_t mirrored = (to->reals - reals) / 2, step_bytes = to->step * kernels->real_bytes;
    if (mirrored)
        kernels->conjugate(job->at[FFT_TO] + reals / 2 * step_bytes, to->step,
                           job->at[FFT_TO] + mirrored * step_bytes, -to->step, mirrored, false);
    return true;
}

bool om_fft_single_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                       int64_t end, char *scratch) {
    const fft_single *single = pass->single;
    line_job job = {.pass = pass,
                    .single = single,
                    .staging = scratch,
                    .sequences = scratch + single->staging_bytes,
                    .scratch = scratch + single->staging_bytes + single->sequence_bytes};
    const int sides = pass->form == FFT_TO_REAL ? FFT_SIDES : FFT_LAST;
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    for (;; om_fft_advance(&cursor, pass, 1)) {
        for (int side = 0; side < sides; side++)
            job.at[side] = buffers[pass->sides[side].buffer] +
                           cursor.starts[side] * single->kernels->real_bytes;
        if (!run_line(&job))
            return false;
        if (++begin == end)
            return true;
    }
}
